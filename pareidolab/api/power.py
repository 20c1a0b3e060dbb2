"""Simulated studies with a planted effect, put through the analysis that real ones get."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field

from pareidolab.analysis.stats.contrasts import ALPHA, Test
from pareidolab.api.simulated_study import COHORT, Cohort, SimulatedStudy, stimuli_to_be_drawn
from pareidolab.api.simulated_templates import TEMPLATE, NoisePairs, template_weight
from pareidolab.api.simulated_tests import measure_of, simulated_tests
from pareidolab.console import listing
from pareidolab.design import Design, cells_of, level_name
from pareidolab.errors import UserError
from pareidolab.experiment.simulated.crossed import USUAL_PEAK, SimulatedPeople, axis_with_a_peak
from pareidolab.formats.columns import Row
from pareidolab.formats.manifest import PRACTICE_GROUP, Stimulus
from pareidolab.formats.tables.writing import check_replaceable, write_table
from pareidolab.settings.common import Section
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.reading import with_options
from pareidolab.study import PathLike, StudyFolder, settings_near
from pareidolab.work.progress import progress, working

DEFAULT_SIZES = [4, 7, 10, 14, 20]
# Starting more processes takes as long as about this many simulations.
WORTH_PROCESSES = 100
USUAL_RATIO = 1.3
USUAL_VARIATION = 0.5
MEASURE_NAMES = {"d_prime": "d′", "log_threshold": "log threshold", "scale_value": "scale value"}


class PowerSettings(Section):
    model_config = ConfigDict(strict=False)

    shift: float = Field(default=1.0, ge=-4, le=4)
    effect: dict[str, Any] = Field(default={})
    participants: list[Annotated[int, Field(ge=3, le=500)]] = Field(default=DEFAULT_SIZES, min_length=1)
    peak_width: float = Field(default=USUAL_PEAK, ge=0.01, le=1e4)
    participant_variation: float = Field(default=USUAL_VARIATION, ge=0, le=5)
    picture_variation: float = Field(default=USUAL_VARIATION, ge=0, le=5)
    own_images: bool = False
    simulations: int = Field(default=200, ge=10, le=100_000)
    seed: int = Field(default=0, ge=0)


@dataclass(frozen=True, repr=False)
class Power:
    """What `power` returns.

    Attributes:
        table: A row for each sample size, with the `power` and its 95% confidence interval. `people_per_group` is the
            number that you gave, and `total_participants` is the size of the whole study. For an `effect`,
            `mean_estimate` is the size of the mean difference that the simulated studies found, without its sign.
        settings: The arguments that were used, including the defaults.
        remarks: The sentences that are printed below the table.
    """

    table: pd.DataFrame
    settings: dict[str, Any]
    remarks: tuple[str, ...] = ()

    def __repr__(self) -> str:
        effect, studies = next(iter(self.settings["effect"]), ""), self.settings["simulations"]
        sought = f"the effect of {effect}" if effect else f"a shift of {self.settings['shift']:g} octaves"
        lines = [f"Simulated power to find {sought} at p < .05 ({studies} studies for each sample size):"]
        for row in self.table.itertuples():
            interval = f"95% interval {row.ci_low:.0%} to {row.ci_high:.0%}"
            lines.append(f"  {_sample(row.people_per_group, row.total_participants)}: {row.power:4.0%}  ({interval})")
        return "\n".join([*lines, *self.remarks])


@working("Simulating")
def power(
    study: PathLike = Path(),
    *,
    shift: float | None = None,
    effect: Mapping[str, object] | None = None,
    participants: int | Iterable[int] | None = None,
    people: int | Iterable[int] | None = None,
    peak_width: float | None = None,
    participant_variation: float | None = None,
    picture_variation: float | None = None,
    own_images: bool = False,
    simulations: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
) -> Power:
    """Estimates statistical power, which is the chance of finding an effect, by simulating many studies.

    Args:
        study: The study's folder. If it has no study.toml, the design of Hamilton et al. (2024) is used.
        shift: The distance between the peaks of two groups' curves, in octaves. Without an `effect`, it is 1.
        effect: A factor and a ratio, as in `{"symmetric": 1.3}`. The ratio multiplies the participants' readiness to
            see faces at the factor's last level, compared with its first level. In an adaptive study, or a forced
            choice between a face and noise, it multiplies their sensitivity instead. In reverse correlation, write
            `{"template": 1.3}` for the odds that the more face-like image of a pair is picked.
        participants: The number of participants, or a list of such numbers. For a shift, or an effect that compares
            groups, it is the number in each of those groups. For any other effect, it is the total.
        people: Another name for `participants`.
        peak_width: The filter width midway between the two peaks, in cycles per image. The default is 16.
        participant_variation: The SD of the effect between participants, as a multiple of its mean. The default is 0.5.
        picture_variation: The SD of the effect between pictures, as a multiple of its mean. The default is 0.5.
        own_images: Whether the groups see different images.
        simulations: The number of simulated studies for each size. The default is 200.
        seed: The random seed of the simulation.
        out: A CSV file in which to save the table.

    Example:
        >>> table = power(shift=2, participants=6, simulations=10).table
        >>> bool(table["power"][0] > 0.5)
        True
    """
    # In a study that power does not apply to, the paper's design must not silently take its place.
    settings = found.crossed if (found := StudyFolder.find(Path(study))) else settings_near(Path(study))
    stimuli = _stimuli_of(Path(study), settings)
    if effect and shift is not None:
        raise UserError("Give a shift or an effect, and not both.")
    if effect and len(effect) > 1:
        raise UserError(f"Power is found for one effect at a time, but you named {listing(effect)}. Choose one.")
    if shift is None and (settings.design.adaptive or settings.design.response.shows_pairs):
        effect = effect or {_usual_effect(settings): USUAL_RATIO}
    variation = {"participant_variation": participant_variation, "picture_variation": picture_variation}
    if not effect and any(value is not None for value in variation.values()):
        raise UserError("The variation between participants or pictures is that of an effect. Name one with --effect.")
    sizes = _sizes(participants, people)
    given = {"shift": shift, "participants": sizes, "peak_width": peak_width, "simulations": simulations, "seed": seed}
    asked = with_options(PowerSettings(own_images=own_images), effect=effect, **given, **variation)
    if effect:
        _require_a_test(settings.design, next(iter(effect)))
    else:
        _require_a_curve(settings.design)
    if out:
        check_replaceable(Path(out), "people_per_group,")
    pairs = NoisePairs.of(settings) if TEMPLATE in asked.effect else None
    rows = [_power_with(size, settings, asked, stimuli, pairs) for size in sorted(set(asked.participants))]
    if out:
        write_table(Path(out), list(rows[0]), rows)
    table = pd.DataFrame(rows)
    return Power(table, asked.model_dump() | {"people": asked.participants}, tuple(_remarks(table, settings, asked)))


def _sizes(participants: int | Iterable[int] | None, people: int | Iterable[int] | None) -> list[int] | None:
    if participants is not None and people is not None:
        raise UserError("participants and people are two names for the same argument. Give only participants.")
    given = people if participants is None else participants
    return None if given is None else [int(size) for size in (given if isinstance(given, Iterable) else [given])]


def _sample(size: int, total: int) -> str:
    if size == total:
        return f"{size} participants in total"
    return f"{size} participants in each of {total // size} groups ({total} in total)"


def _remarks(table: pd.DataFrame, settings: CrossedSettings, asked: PowerSettings) -> Iterator[str]:
    """Yields the sentences that say what was simulated, and which test the power is for."""
    effect, design = next(iter(asked.effect), ""), settings.design
    if effect == TEMPLATE:
        yield f"The odds of picking the more face-like image of a typical pair were {_ratio(asked):g} to 1."
        yield "The power is the chance that the classification image of all participants has a significant pixel."
        return
    if effect:
        is_of_sensitivity = _needs_sensitivity(design) or measure_of(design, effect) == "d_prime"
        multiplied = "sensitivity" if is_of_sensitivity else "readiness to see faces"
        yield f"The effect multiplied the participants' {multiplied} by {_ratio(asked):g}."
        if not math.isnan(size := np.average(table["mean_estimate"], weights=table["people_per_group"])):
            yield f"That made a difference of {size:.2g} in the {table['measure'][0]}."
        yield (
            f"The effect varied between participants (SD = {asked.participant_variation:g} × the mean effect) and "
            f"between pictures (SD = {asked.picture_variation:g} × the mean effect)."
        )
    if set(effect.split(":")) not in [set(planned.split(":")) for planned in settings.analysis.planned]:
        yield "This is the power of an uncorrected test. It holds if you list the effect under planned in study.toml."


def _needs_sensitivity(design: Design) -> bool:
    """Says whether an effect must be on d′. Neither a threshold nor a forced choice depends on the readiness."""
    return bool(design.signal and (design.adaptive or design.response.guess_rate))


def _stimuli_of(folder: Path, settings: CrossedSettings) -> list[Stimulus]:
    """Returns the lab's own images, or else the images that the study would generate."""
    if not settings.stimuli.is_imported:
        settings.require_bearable()
        return stimuli_to_be_drawn(settings)
    listed = StudyFolder.open(folder).current_stimuli()
    stimuli = [stimulus for stimulus in listed if stimulus.conditions["seed_group"] != PRACTICE_GROUP]
    settings.require_bearable(len(stimuli))
    return stimuli


def _usual_effect(settings: CrossedSettings) -> str:
    """Returns the effect that a study of thresholds or pairs is about: the first planned one, or else a factor."""
    design = settings.design
    if design.response.kind_of_pairs == "plus-and-minus":
        return TEMPLATE
    planned = [effect for effect in settings.analysis.planned if not effect.startswith("rt:")]
    factors = [
        factor.name for factor in (*design.factors, *design.asked) if len(factor.levels) > 1 and not factor.is_signal
    ]
    if not planned and not factors:
        raise UserError("This study has no conditions or groups to compare, and so no effect to find.")
    return [*planned, *factors][0]


def _require_a_test(design: Design, effect: str) -> None:
    """Refuses an effect that this design's report does not test, or that the simulation cannot plant."""
    names, pairs = set(effect.split(":")), design.response.kind_of_pairs
    if design.response.is_categorical or design.response.is_typed:
        raise UserError(
            f"Power is found for the first question, but answers of the kind {design.response.kind} have no mean to "
            "test. To plan such a study, find the power of a yes-no question about the option that matters most."
        )
    if (pairs == "plus-and-minus") != (effect == TEMPLATE):
        raise UserError(
            f"--effect {effect}: a study of reverse correlation has one effect, the participants' template, and no "
            f"other study has that effect. Write it as in --effect {TEMPLATE}={USUAL_RATIO}"
        )
    if pairs == "sampled" and not names & {
        factor.name for factor in design.stimulus_factors if factor.role == "within"
    }:
        raise UserError(
            f"--effect {effect}: picks show only differences between images, so name a factor of the images. To "
            "compare groups, name its interaction with the group, as in group:category."
        )
    if design.adaptive and (design.signal is None or design.adaptive.vary != design.signal.name):
        raise UserError(
            f"Simulated participants have a threshold only for face_contrast, and not for {design.adaptive.vary}, so "
            "the power of this study cannot be simulated."
        )
    if design.adaptive and names == {design.adaptive.vary}:
        raise UserError(
            f"--effect {effect}: the thresholds are compared between conditions or groups. Name one of those."
        )


def _require_a_curve(design: Design) -> None:
    axis = axis_with_a_peak(design)
    if axis is None or len(axis.levels) < 2 or design.adaptive or design.response.shows_pairs:
        names = [
            factor.name for factor in (*design.factors, *design.asked) if len(factor.levels) > 1 or factor.is_numeric
        ]
        raise UserError(
            f"This study has no curve that could shift. Name an effect of {listing(names, 20)}, as in "
            f"--effect {names[-1]}={USUAL_RATIO}"
            if names
            else "This study has no factor and no question under [participants], so there is no effect to find."
        )


def _ratio(asked: PowerSettings) -> float:
    """Returns the effect's ratio as a number. The model checks it."""
    (ratio,) = SimulatedPeople(effects=asked.effect).effects.values()
    return ratio


def _cohorts(design: Design, asked: PowerSettings) -> list[Cohort]:
    """Returns each group of a simulated study: its columns, and the model of its participants."""
    if not asked.effect:
        peaks = {name: asked.peak_width * 2 ** (side * asked.shift) for name, side in (("a", -0.5), ("b", 0.5))}
        return [({COHORT: name}, SimulatedPeople(peak)) for name, peak in peaks.items()]
    effect = next(iter(asked.effect))
    if effect == TEMPLATE:
        weight = template_weight(_ratio(asked))
        return [({}, SimulatedPeople(template_weight=weight, participant_variation=asked.participant_variation))]
    names = effect.split(":")
    if design.signal and _needs_sensitivity(design):
        effect = ":".join(dict.fromkeys([*names, design.signal.name]))
    model = SimulatedPeople(
        asked.peak_width,
        effects={effect: _ratio(asked)},
        participant_variation=asked.participant_variation,
        picture_variation=asked.picture_variation,
    )
    between = [
        factor for factor in (*design.factors, *design.asked) if factor.name in names and factor.role == "between"
    ]
    cells = cells_of([factor for factor in between if factor.levels])
    return [({name: level_name(level) for name, level in cell.items()}, model) for cell in cells]


def _power_with(
    size: int, settings: CrossedSettings, asked: PowerSettings, stimuli: list[Stimulus], pairs: NoisePairs | None
) -> Row:
    """Returns the share of simulated studies of this size whose test is significant, with Wilson's 95% interval."""
    cohorts, rng = _cohorts(settings.design, asked), np.random.default_rng([asked.seed, size])
    study = SimulatedStudy(settings, stimuli, cohorts, size, rng, asked.own_images and len(cohorts) > 1)
    effect, total = next(iter(asked.effect), ""), size * len(cohorts)
    if pairs:
        matches = pairs.matches_of([stimulus.name for stimulus in stimuli])
        outcomes: Iterable[Test] = (pairs.test(study.answers(rng, matches), rng) for _ in range(asked.simulations))
    else:
        is_large = asked.simulations * len(asked.participants) >= WORTH_PROCESSES
        outcomes = simulated_tests(study, effect, asked.simulations, rng, in_processes=is_large)
    tests = list(progress(outcomes, _sample(size, total), asked.simulations))
    found = sum(test.p <= ALPHA for test in tests)
    low, high = _wilson_interval(found, len(tests))
    result = {"power": found / len(tests), "ci_low": low, "ci_high": high, "simulated_studies": len(tests)}
    if not effect:
        return {"people_per_group": size, "shift_octaves": asked.shift, **result, "total_participants": total}
    planted = {"groups": len(cohorts), "effect": effect, "ratio": _ratio(asked)}
    measure = measure_of(settings.design, effect)
    name = MEASURE_NAMES.get(measure, f"mean {settings.design.response.words.noun}")
    estimate = abs(pd.Series([test.estimate for test in tests]).mean())
    measured = {"measure": "classification image" if pairs else name, "mean_estimate": estimate}
    return {"people_per_group": size, **planted, **measured, **result, "total_participants": total}


def _wilson_interval(found: int, studies: int) -> tuple[float, float]:
    """Returns the 95% interval of a proportion. SciPy has it too, but its import takes half a second."""
    z = NormalDist().inv_cdf(0.975)
    centre, margin = found + z**2 / 2, z * math.sqrt(found * (studies - found) / studies + z**2 / 4)
    return max(0.0, (centre - margin) / (studies + z**2)), min(1.0, (centre + margin) / (studies + z**2))
