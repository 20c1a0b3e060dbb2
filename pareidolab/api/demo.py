"""Runs a whole study, with simulated participants and real models."""

from collections.abc import Callable
from pathlib import Path

from pareidolab.api.study import Study
from pareidolab.console import plural
from pareidolab.errors import UserError
from pareidolab.folders import require_empty
from pareidolab.paradigms import DEFAULT_PARADIGM, paradigm_named


def run_demo(
    folder: Path, paradigm: str = DEFAULT_PARADIGM, source: Path | None = None, say: Callable[[str], None] = print
) -> Path:
    """Runs every step of a study in a new folder, and returns the report's path.

    `say` is called with a description of each step, which includes the command that does the same.
    """
    chosen = paradigm_named(paradigm)
    if chosen.needs_photographs and source is None:
        raise UserError(f"The {paradigm} demo needs a face set, named with --from.")
    require_empty(folder, "Name a new folder for the demo.")
    say("> pareidolab init")
    study = Study.create(folder, paradigm)
    say("\n> pareidolab stimuli")
    say(repr(study.make_stimuli(source)))
    effects = {} if source else chosen.demo_effects
    say("\n> pareidolab simulate" + "".join(f" --effect {name}={ratio:g}" for name, ratio in effects.items()))
    say(f"Wrote {plural(len(study.simulate(effects=effects or None)), 'simulated session')}.")
    for model in chosen.demo_models:
        say(f"\n> machine-observer --model {model}")
        try:
            say(repr(study.observe(model)))
        except UserError as error:
            say(f"{error}\nThe demo leaves out {model}, and carries on.")
    say("\n> analyze")
    report = study.analyze()
    say("\n".join(report.summary()))
    return report.save()
