"""An adaptive planner. Run as a script, it is the `pareidolab` command with this planner in place of the usual one."""

from dataclasses import replace

from pareidolab.experiment.planners import crossed

WIDTHS = [2, 8, 32]


def next_width(width, response):
    """One step finer after an even answer, and one step coarser after an odd answer. It wraps around at the ends."""
    step = -1 if int(response) % 2 else 1
    return WIDTHS[(WIDTHS.index(int(float(width))) + step) % len(WIDTHS)]


class StaircasePlanner(crossed.CrossedPlanner):
    def plan(self, schedule, participant, stimuli=()):
        def adapt(scheduled, answers):
            width = next_width(answers[-1]["filter_width"], answers[-1]["response"]) if answers else WIDTHS[0]
            images = [stimulus.trial_columns() for stimulus in stimuli]
            image = next(
                image
                for image in images
                if float(image["filter_width"]) == width and image["seed_group"] == schedule[0]["seed_group"]
            )
            return replace(scheduled, planned=scheduled.planned | image)

        return replace(super().plan(schedule, participant, stimuli), adapt=adapt)


if __name__ == "__main__":
    from pareidolab.commands import main

    crossed.CrossedPlanner = StaircasePlanner
    main.app()
