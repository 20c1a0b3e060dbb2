"""Simulated studies with a planted effect, put through the analysis that real ones get."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field
from scipy.stats import binomtest

from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.sections.effects.findings import Question
from pareidolab.analysis.sections.effects.outcomes import Outcomes
from pareidolab.analysis.stats.contrasts import ALPHA, Test
from pareidolab.analysis.stats.effects import Term
from pareidolab.api.simulated_study import COHORT, simulate_study
from pareidolab.console import listing, progress
from pareidolab.design import Design, cells_of, level_name
from pareidolab.errors import UserError
from pareidolab.experiment.simulated.crossed import USUAL_PEAK, SimulatedPeople, axis_with_a_peak
from pareidolab.formats.columns import PICTURE, Row
from pareidolab.formats.manifest import PRACTICE_GROUP
from pareidolab.formats.tables.writing import check_replaceable, write_table
from pareidolab.settings.common import Section
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.reading import with_options
from pareidolab.study import PathLike, StudyFolder, settings_near

DEFAULT_SIZES = [4, 7, 10, 14, 20]
USUAL_RATIO = 1.3
USUAL_VARIATION = 0.5


class PowerSettings(Section):
    model_config = ConfigDict(strict=False)

    shift: float = Field(default=1.0, ge=-4, le=4)
    effect: dict[str, Any] = Field(default={})
    people: list[Annotated[int, Field(ge=3, le=500)]] = Field(default=DEFAULT_SIZES, min_length=1)
    peak_width: float = Field(default=USUAL_PEAK, ge=0.01, le=1e4)
    participant_variation: float = Field(default=USUAL_VARIATION, ge=0, le=5)
    picture_variation: float = Field(default=USUAL_VARIATION, ge=0, le=5)
    own_images: bool = False
    simulations: int = Field(default=200, ge=10, le=100_000)
    seed: int = Field(default=0, ge=0)


@dataclass(frozen=True, repr=False)
class Power:
    table: pd.DataFrame
    settings: dict[str, Any]

    def __repr__(self) -> str:
        first, studies = self.table.iloc[0], self.settings["simulations"]
        sought = f"a shift of {self.settings['shift']:g} octaves"
        if self.settings["effect"]:
            size = np.average(self.table["mean_estimate"], weights=self.table["people_per_group"])
            amounts = (
                "" if math.isnan(size) else f", which makes an effect of {abs(size):.2g} in the {first['measure']},"
            )
            sought = f"a ratio of {first['ratio']:g} for {first['effect']}{amounts}"
        lines = [f"Simulated power to find {sought} at p < .05 ({studies} studies for each size):"]
        who = "people per group" if first.get("groups", 2) > 1 else "people"
        for row in self.table.itertuples():
            interval = f"95% interval {row.ci_low:.0%} to {row.ci_high:.0%}"
            lines.append(f"{row.people_per_group:4} {who}: {row.power:4.0%}  ({interval})")
        if self.settings["effect"]:
            lines.append(
                f"The effect's SD was {self.settings['participant_variation']:g} times its mean between participants, "
                f"and {self.settings['picture_variation']:g} times its mean between pictures."
            )
        lines.append("This is the power of an uncorrected test, so name the effect under planned in study.toml.")
        return "\n".join(lines)


def power(
    study: PathLike = Path(),
    *,
    shift: float | None = None,
    effect: Mapping[str, object] | None = None,
    people: int | Iterable[int] | None = None,
    peak_width: float | None = None,
    participant_variation: float | None = None,
    picture_variation: float | None = None,
    own_images: bool = False,
    simulations: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
) -> Power:
    """Returns the chance of finding an effect, for each number of `people` in a group.

    By default, the effect is that the curves of two groups are `shift` octaves apart. With `effect`, as in {"fov":
    1.3}, it is that ratio between the factor's levels. Such an effect is not equally strong for every participant or
    picture: `participant_variation` and `picture_variation` are its SDs, as multiples of its mean (0.5). The simulated
    studies have the study's design, or the paper's design if there is no study.
    """
    settings = settings_near(Path(study))
    if effect and shift is not None:
        raise UserError("Give a shift or an effect, and not both.")
    if effect and len(effect) > 1:
        raise UserError(f"Power is found for one effect at a time, but you named {listing(effect)}. Choose one.")
    variation = {"participant_variation": participant_variation, "picture_variation": picture_variation}
    if not effect and any(value is not None for value in variation.values()):
        raise UserError("The variation between participants or pictures is that of an effect. Name one with --effect.")
    sizes = None if people is None else [int(n) for n in (people if isinstance(people, Iterable) else [people])]
    given = {"shift": shift, "people": sizes, "peak_width": peak_width, "simulations": simulations, "seed": seed}
    asked = with_options(PowerSettings(own_images=own_images), effect=effect, **given, **variation)
    if not effect:
        _require_a_curve(settings.design)
    if out:
        check_replaceable(Path(out), "people_per_group,")
    listed = []
    if settings.stimuli.is_imported:
        listed = [
            {PICTURE.name: stimulus.picture, **stimulus.conditions}
            for stimulus in StudyFolder.open(Path(study)).current_stimuli()
            if stimulus.conditions["seed_group"] != PRACTICE_GROUP
        ]
    settings.require_bearable(len(listed) or None)
    rows = [_power_with(size, settings, asked, listed) for size in sorted(set(asked.people))]
    if out:
        write_table(Path(out), list(rows[0]), rows)
    return Power(pd.DataFrame(rows), asked.model_dump())


def _require_a_curve(design: Design) -> None:
    axis = axis_with_a_peak(design)
    if axis is None or len(axis.levels) < 2:
        names = [
            factor.name for factor in (*design.factors, *design.asked) if len(factor.levels) > 1 or factor.is_numeric
        ]
        raise UserError(
            f"This study has no curve that could shift. Name an effect of {listing(names, 20)}, as in "
            f"--effect {names[-1]}={USUAL_RATIO}"
            if names
            else "This study has no factor or field, and so no effect to find."
        )


def _cohorts(design: Design, asked: PowerSettings) -> list[tuple[Row, SimulatedPeople]]:
    """Returns each group of a simulated study: its columns, and the model of its participants."""
    if not asked.effect:
        peaks = {name: asked.peak_width * 2 ** (side * asked.shift) for name, side in (("a", -0.5), ("b", 0.5))}
        return [({COHORT: name}, SimulatedPeople(peak)) for name, peak in peaks.items()]
    model = SimulatedPeople(
        asked.peak_width,
        effects=asked.effect,
        participant_variation=asked.participant_variation,
        picture_variation=asked.picture_variation,
    )
    names = next(iter(asked.effect)).split(":")
    between = [
        factor for factor in (*design.factors, *design.asked) if factor.name in names and factor.role == "between"
    ]
    cells = cells_of([factor for factor in between if factor.levels])
    return [({name: level_name(level) for name, level in cell.items()}, model) for cell in cells]


def _power_with(size: int, settings: CrossedSettings, asked: PowerSettings, listed: list[Any]) -> Row:
    """Returns the share of simulated studies of this size whose test is significant, with Wilson's 95% interval."""
    cohorts, rng = _cohorts(settings.design, asked), np.random.default_rng([asked.seed, size])
    effect, tests = next(iter(asked.effect), ""), []
    for _ in progress(range(asked.simulations), f"{size} people per group", asked.simulations):
        try:
            tests.append(_test(simulate_study(settings, cohorts, size, rng, asked.own_images, listed), effect))
        except Unsupported:
            tests.append(Test())
    found = sum(test.p < ALPHA for test in tests)
    low, high = binomtest(found, len(tests)).proportion_ci(method="wilson")
    result = {"power": found / len(tests), "ci_low": low, "ci_high": high, "simulated_studies": len(tests)}
    if not effect:
        return {"people_per_group": size, "shift_octaves": asked.shift, **result}
    planted = {"groups": len(cohorts), "effect": effect, "ratio": cohorts[0][1].effects[effect]}
    measure = "d′" if _is_of_d_prime(settings.design, effect) else f"mean {settings.design.response.words.noun}"
    estimate = pd.Series([test.estimate for test in tests]).mean()
    return {"people_per_group": size, **planted, "measure": measure, "mean_estimate": estimate, **result}


def _is_of_d_prime(design: Design, effect: str) -> bool:
    return design.response.is_binary and design.signal is not None and design.signal.name in effect.split(":")


def _test(data: Answers, effect: str) -> Test:
    """Returns the test that `analyze` would make of this effect, or else of a shift between the cohorts."""
    if data.complete.empty:
        raise Unsupported("nobody has every cell.")
    outcomes, names = Outcomes(data, data.complete), effect.split(":")
    if not effect:
        return outcomes.find(Question("centroid", term=Term((COHORT,)))).test
    groups = tuple(name for name in data.groupings if name in names)
    term = Term(groups, next((name for name in names if name in data.covariates), ""), tuple(data.groupings))
    within = [factor for factor in data.within if factor.name in names]
    if _is_of_d_prime(data.design, effect):
        return outcomes.find(
            Question("d_prime", tuple(factor.name for factor in within if not factor.is_signal), term)
        ).test
    return outcomes.find(Question("level", tuple(factor.name for factor in within), term)).test
