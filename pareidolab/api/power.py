"""Simulated studies of two groups, put through the analysis that real ones get."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field
from scipy.stats import binomtest

from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.effects import Term, centroid_scores
from pareidolab.analysis.stats.peaks.bumps import ALPHA
from pareidolab.api.simulated_study import simulate_study
from pareidolab.console import progress
from pareidolab.experiment.simulated.counts import USUAL_PEAK, CountingPeople
from pareidolab.formats.tables import check_replaceable, write_table
from pareidolab.settings.common import Section
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.reading import with_options
from pareidolab.study import PathLike, settings_near

DEFAULT_SIZES = [4, 7, 10, 14, 20]


class PowerSettings(Section):
    model_config = ConfigDict(strict=False)

    shift: float = Field(default=1.0, ge=-4, le=4)
    people: list[Annotated[int, Field(ge=3, le=500)]] = Field(default=DEFAULT_SIZES, min_length=1)
    peak_width: float = Field(default=USUAL_PEAK, ge=0.01, le=1e4)
    own_images: bool = False
    simulations: int = Field(default=200, ge=10, le=100_000)
    seed: int = Field(default=0, ge=0)


@dataclass(frozen=True, repr=False)
class Power:
    table: pd.DataFrame
    settings: dict[str, Any]

    def __repr__(self) -> str:
        shift, studies = self.settings["shift"], self.settings["simulations"]
        lines = [f"Simulated power to find a shift of {shift:g} octaves at p < .05 ({studies} studies for each size):"]
        for row in self.table.itertuples():
            interval = f"95% interval {row.ci_low:.0%} to {row.ci_high:.0%}"
            lines.append(f"{row.people_per_group:4} people per group: {row.power:4.0%}  ({interval})")
        return "\n".join(lines)


def power(
    study: PathLike = Path(),
    *,
    shift: float | None = None,
    people: int | Iterable[int] | None = None,
    peak_width: float | None = None,
    own_images: bool = False,
    simulations: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
) -> Power:
    """The chance of finding that two groups' curves are `shift` octaves apart, for each number of `people` in a group.

    It uses the study's design or, outside a study, the paper's.
    """
    sizes = None if people is None else [int(n) for n in (people if isinstance(people, Iterable) else [people])]
    given = {"shift": shift, "people": sizes, "peak_width": peak_width, "simulations": simulations, "seed": seed}
    asked = with_options(PowerSettings(own_images=own_images), **given)
    if out:
        check_replaceable(Path(out), "people_per_group,")
    rows = _power_rows(settings_near(Path(study)), asked)
    if out:
        write_table(Path(out), list(rows[0]), rows)
    return Power(pd.DataFrame(rows), asked.model_dump())


def _power_rows(settings: CrossedSettings, asked: PowerSettings) -> list[dict[str, Any]]:
    """For each group size, the share of studies whose centroid test rejects, with Wilson's 95% interval."""
    groups = {
        name: CountingPeople(asked.peak_width * 2 ** (side * asked.shift)) for name, side in (("a", -0.5), ("b", 0.5))
    }
    rows, simulations = [], asked.simulations
    for size in sorted(set(asked.people)):
        rng, found = np.random.default_rng([asked.seed, size]), 0
        for _ in progress(range(simulations), f"{size} people per group", simulations):
            data = simulate_study(settings, groups, size, rng, asked.own_images)
            found += _finds_a_shift(data)
        low, high = binomtest(found, simulations).proportion_ci(method="wilson")
        result = {"power": found / simulations, "ci_low": low, "ci_high": high, "simulated_studies": simulations}
        rows.append({"people_per_group": size, "shift_octaves": asked.shift, **result})
    return rows


def _finds_a_shift(data: Answers) -> bool:
    assert data.axis is not None
    panel = data.panel_of(data.complete)
    try:
        return Term(("group",)).test(centroid_scores(panel, data.axis, []), data.about(panel.names))[0].p < ALPHA
    except Unsupported:
        return False
