"""Mean scores in each cell: of people, of their groups and of models."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from pareidolab.analysis.figures import curves as draw
from pareidolab.analysis.figures.colours import group_colours, person_colours
from pareidolab.analysis.reading.acquisition import Acquisition
from pareidolab.analysis.reading.answers import CHECKED_GROUPINGS, Answers
from pareidolab.analysis.report.wording import as_words, fixed, group_label, series
from pareidolab.analysis.results import Heading, Plot, Results, TableView
from pareidolab.analysis.stats.curves import averaged_within_people, mean_curve, model_curves
from pareidolab.design import Factor

Captioned = tuple[draw.Drawer, str]


def _over_people(curves: pd.DataFrame) -> str:
    if curves["n"].max() < 3:
        return "with too few people for an interval"
    return "with 95% t intervals over people" + ", where there are three or more" * bool(curves["n"].min() < 3)


def add_curves(results: Results, data: Answers, acquisition: Acquisition) -> None:
    cells = data.cell_columns
    results.append("person_means", data.means)
    results.append("curve", mean_curve(data.means, "response", ["observer", *cells], data.bounds))
    results.append("curve", model_curves(data.machines, [factor.name for factor in data.machine_factors], data.bounds))
    results.append(
        "run_curves",
        mean_curve(
            data.runs, "response", ["observer", "participant", *(f.name for f in data.machine_factors)], data.bounds
        ),
    )
    first = ["observer", *dict.fromkeys([*cells, *(f.name for f in data.machine_factors if len(data.machines))])]
    results.tables["curve"] = results.tables["curve"][[*first, "mean", "ci_low", "ci_high", "n", "sd"]]
    results.append("rt_curve", mean_curve(data.means.dropna(subset="rt"), "rt", ["observer", *cells]))
    numbers = [field.name for field in data.design.asked if not field.levels]
    for grouping in [
        name for name in data.per_person if name in data.groupings or name not in (*data.covariates, *numbers)
    ]:
        means = data.means if grouping == "fov" else data.means[data.means["observer"] == data.main_group]
        curves = mean_curve(means[means[grouping] != ""], "response", [grouping, *cells], data.bounds)
        curves = curves.rename(columns={"group": "group_within", grouping: "group"}).assign(between=grouping)
        results.append("group_curves", curves[["between", *curves.columns.drop("between")]])
    units = series(
        ["people"] * bool(len(data.people))
        + ["a model's images" + " or runs" * bool(len(data.runs))] * bool(len(data.machines)),
        "or",
    )
    caption = f"Mean {data.design.response.words.plural} with 95% t intervals. n counts {units}."
    results.show(TableView("curve", caption, "People" if len(data.people) else "Models", is_open=False))
    if data.across:
        _add_main_figure(results, data, acquisition)
    _add_figures_of_people(results, data)


def say_means(results: Results, data: Answers) -> None:
    """Where there is only one cell."""
    if data.across and len(data.across.levels) > 1:
        return
    for row in results.tables["curve"].drop_duplicates("observer", keep=False).itertuples():
        interval = f" (95% CI {fixed(row.ci_low)} to {fixed(row.ci_high)})" * (row.n > 1)
        results.answer.append(
            f"The mean {data.design.response.words.noun} of {group_label(row.observer)} was "
            f"{fixed(row.mean)}{interval}."
        )


def add_panels(
    results: Results,
    name: str,
    title: str,
    panels: Sequence[Captioned],
    heading: Heading = "People",
    people: bool = True,
) -> None:
    if panels:
        letters = [f"({chr(ord('a') + index)}) " if len(panels) > 1 else "" for index in range(len(panels))]
        caption = " ".join([title, *(letter + text for letter, (_, text) in zip(letters, panels, strict=True))])
        figure = partial(draw.side_by_side, [drawer for drawer, _ in panels])
        results.plots.append(Plot(name, caption.strip(), figure, heading, people))


def _add_main_figure(results: Results, data: Answers, acquisition: Acquisition) -> None:
    across, words = data.across, data.design.response.words
    assert across is not None
    panels: list[Captioned] = []
    if data.main_group:
        means = data.means[data.means["observer"] == data.main_group]
        who = group_label(data.main_group).capitalize()
        for condition in data.conditions:
            curves = averaged_within_people(means, "response", [condition.name, across.name], data.bounds)
            lines = draw.Lines(curves, across, condition.name, group_colours(curves[condition.name]), words.axis)
            averaged = ", averaged over the other factors" * (len(data.conditions) > 1)
            panels.append(
                (
                    partial(lines.draw, title=condition.title),
                    f"{who} by {condition.label}{averaged}, {_over_people(curves)}.",
                )
            )
        if not data.conditions:
            curve = averaged_within_people(means, "response", ["observer", across.name], data.bounds)
            lines = draw.Lines(curve, across, "observer", acquisition.colours, words.axis)
            panels.append(
                (partial(lines.draw, title="People"), f"The mean of each person's own means, {_over_people(curve)}.")
            )
    along = across if across.of == "stimulus" else next(iter(data.machine_factors), None)
    if len(data.machines) and along:
        panels += _model_panels(data, acquisition, along)
    title = f"Mean {words.plural} at each {across.label}."
    add_panels(results, "curves", title, panels, "People" if data.main_group else "Models", bool(data.main_group))


def _model_panels(data: Answers, acquisition: Acquisition, along: Factor) -> list[Captioned]:
    """Each model's runs have a panel to themselves, since one odd run can dwarf every other curve."""
    curves = model_curves(data.machines, [along.name], data.bounds)
    runs = mean_curve(data.runs, "response", ["observer", "participant", along.name], data.bounds)
    is_on_the_scale = (data.machines["response"] % 1 == 0).all() or data.machines["scores"].any()
    label = data.design.response.words.model_axis if is_on_the_scale else "Model's output"
    floors = acquisition.answers_to_blanks()
    panels: list[Captioned] = []
    for runs_of, own in curves.groupby(curves["observer"].where(curves["observer"].isin(runs["observer"]), "")):
        lines = draw.Lines(own, along, "observer", acquisition.colours, label, floors, members=runs)
        models = series([acquisition.quoted(name) for name in sorted(set(own["observer"]))])
        over = "training runs, which are the thin lines" if runs_of else "images"
        title = "Training runs" if runs_of else "Models"
        panels.append((partial(lines.draw, title=title), f"{models}, with 95% t intervals over {over}."))
    return panels


def groups_panel(results: Results, data: Answers, grouping: str) -> list[Captioned]:
    """Empty unless there are groups to compare."""
    means = data.means if grouping == "fov" else data.means[data.means["observer"] == data.main_group]
    means = means[means[grouping] != ""]
    if means[grouping].nunique() < 2:
        return []
    across = data.across or Factor(name=grouping)
    curves = averaged_within_people(means, "response", list(dict.fromkeys([grouping, across.name])), data.bounds)
    lines = draw.Lines(curves, across, grouping, group_colours(curves[grouping]), data.design.response.words.axis)
    return [
        (
            partial(lines.draw, title=as_words(grouping).capitalize()),
            f"By {as_words(grouping)}, {_over_people(curves)}.",
        )
    ]


def _add_figures_of_people(results: Results, data: Answers) -> None:
    across, words = data.across, data.design.response.words
    asked = [name for name in data.compared if name not in CHECKED_GROUPINGS]
    for number, grouping in enumerate(asked, start=1):
        add_panels(results, f"between_{number}", f"Mean {words.plural}.", groups_panel(results, data, grouping))
    if across is None or not data.main_group:
        return
    means = data.means[data.means["observer"] == data.main_group]
    times: list[Captioned] = []
    if means["rt"].notna().any():
        curve = averaged_within_people(means, "rt", ["observer", across.name])
        lines = draw.Lines(curve, across, "observer", group_colours(curve["observer"]), "Response time (s)")
        times.append((partial(lines.draw, title="Response time"), f"Mean response time, {_over_people(curve)}."))
    add_panels(results, "seed_groups_and_rt", "", groups_panel(results, data, "seed_group") + times)
    own = means.groupby(["participant", across.name], as_index=False)["response"].mean()
    each = (
        partial(
            draw.each_person,
            means=own,
            factor=across,
            label=words.axis,
            colours=person_colours(data.means["participant"]),
        ),
        f"Each person's mean {words.noun}.",
    )
    add_panels(results, "people_and_gender", "", [each, *groups_panel(results, data, "gender")])
