"""Checks a study's [factors] and [participants], and turns them into the design's factors."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from pydantic import ValidationError

from pareidolab.design import RESERVED_NAMES, Factor, Level
from pareidolab.settings.common import Section
from pareidolab.settings.family import FAMILIES, OF_THE_SET, Family, distinct, family_named, varies
from pareidolab.settings.trial import TRIAL_FACTORS, DesignSettings, TrialSettings

MOST_LEVELS = 100
MOST_CELLS = 1000
MOST_BLOCKS = 12
NAME = re.compile(r"[^\W\d_]\w{0,39}")


def checked_levels(family: Family, trial: TrialSettings, name: str, levels: object) -> list[Level]:
    section: Family | TrialSettings = trial if name in TRIAL_FACTORS else family
    settings = [*(setting for setting in type(family).model_fields if setting not in OF_THE_SET), *TRIAL_FACTORS]
    is_own = family.is_imported and section is family
    if is_own:
        check_name(name)
    elif name not in settings:
        raise ValueError(f"{name} cannot be a factor here. Choose from {', '.join(settings)}")
    elif name in section.model_fields_set:
        where = "trial" if section is trial else "stimuli"
        raise ValueError(f"{name} is also set under [{where}], where it would have no effect. Remove it there")
    if not isinstance(levels, list) or not 1 <= len(levels) <= MOST_LEVELS:
        raise ValueError(f"{name} needs a list of 1 to {MOST_LEVELS} levels, as in {name} = [1, 2]")
    try:
        return distinct(levels if is_own else [getattr(section.at({name: level}), name) for level in levels])
    except ValidationError as error:
        first = error.errors()[0]
        level = first["input"][name] if isinstance(first["input"], dict) else first["input"]
        raise ValueError(
            f"{name} has the level {level!r}, but {first['msg'].removeprefix('Value error, ').lower()}"
        ) from None
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None


def check_name(name: str) -> None:
    if not NAME.fullmatch(name) or name != name.casefold():
        raise ValueError(f"'{name}' cannot name a column. Use small letters, digits and _")
    if name in RESERVED_NAMES:
        raise ValueError(f"{name} is the name of one of our own columns. Choose another")


def check_together(
    family: Family, trial: TrialSettings, factors: Mapping[str, list[Level]], design: DesignSettings
) -> None:
    """Every cell must be possible, and every setting must matter in some cell."""
    if (cells := math.prod(map(len, factors.values()))) > MOST_CELLS:
        raise ValueError(f"the factors cross into {cells:,} cells, and the limit is {MOST_CELLS:,}")
    for key, names in (("blocked", design.blocked), ("between", design.between)):
        if unknown := [name for name in distinct(names) if name not in factors]:
            raise ValueError(f"design.{key} names {unknown[0]}, which is not under [factors]")
    if both := set(design.blocked) & set(design.between):
        raise ValueError(f"{min(both)} cannot be both blocked and between people")
    if math.prod(len(factors[name]) for name in design.blocked) > MOST_BLOCKS:
        raise ValueError(f"design.blocked makes more than the limit of {MOST_BLOCKS} blocks")
    orders = math.prod(len(factors[name]) for name in design.blocked)
    if (groups := orders * len(family.seed_groups) * math.prod(len(factors[n]) for n in design.between)) > MOST_CELLS:
        raise ValueError(f"people would be divided among {groups:,} groups, and the limit is {MOST_CELLS:,}")
    of_trials = [name for name in factors if name in TRIAL_FACTORS]
    of_images = [] if family.is_imported else [name for name in factors if name not in TRIAL_FACTORS]
    _check_cells(trial, "trial", {name: factors[name] for name in of_trials})
    _check_cells(family, "stimuli", {name: factors[name] for name in of_images})


def _check_cells(section: Family | TrialSettings, title: str, factors: Mapping[str, list[Level]]) -> None:
    try:
        cells = [section.at(dict(zip(factors, levels, strict=True))) for levels in product(*factors.values())]
    except ValidationError as error:
        raise ValueError(
            f"in one cell of the factors, {error.errors()[0]['msg'].removeprefix('Value error, ')}"
        ) from None
    for name in sorted({*section.model_fields_set, *factors}):
        reasons = [cell.idle_settings().get(name) for cell in cells if name != "mask_s" or getattr(cell, name)]
        if reasons and all(reasons):
            raise ValueError(f"{title}.{name} would have no effect {reasons[0]}. Remove it, or change that")


def factor_of(family: Family, name: str, levels: Sequence[Level], design: DesignSettings) -> Factor:
    role: Any = "between" if name in design.between else "within"
    if family.is_imported and name not in TRIAL_FACTORS:
        factor = guessed_factor(name, levels)
    else:
        stated = varies(TrialSettings if name in TRIAL_FACTORS else type(family), name)
        factor = Factor(name=name, scale=stated.scale, unit=stated.unit, description=stated.description)
    # "Until the answer" is longer than any time, and not shorter.
    scale = "category" if name in ("exposure_s", "deadline_s", "size_deg") and 0 in levels else factor.scale
    changes = {"role": role, "blocked": name in design.blocked, "of": "trial" if name in TRIAL_FACTORS else "stimulus"}
    return factor.model_copy(update=changes | {"levels": tuple(levels), "scale": scale})


def guessed_factor(name: str, levels: Sequence[Level]) -> Factor:
    """For a lab's own column. Its name may be one of our settings, whose unit and scale are known."""
    if not all(isinstance(level, int | float) and not isinstance(level, bool) for level in levels):
        return Factor(name=name, of="trial")
    sections: list[type[Section]] = [TrialSettings, *map(family_named, FAMILIES)]
    for section in sections:
        if name in section.model_fields:
            stated, of = varies(section, name), "trial" if section is TrialSettings else "stimulus"
            return Factor.model_validate({"name": name, "scale": stated.scale, "unit": stated.unit, "of": of})
    return Factor(name=name, scale="linear", of="trial")


def field_of(name: str, asked: str | list[str]) -> Factor:
    """What is asked of each participant: a number, any text, or one of a list."""
    check_name(name)
    if asked not in ("number", "text") and (not isinstance(asked, list) or len(distinct(asked)) < 2 or not all(asked)):
        raise ValueError(f'{name} is "number", "text" or a list of two or more choices')
    levels = tuple(asked) if isinstance(asked, list) else ()
    description = "As entered at the start of the session."
    return Factor(
        name=name,
        levels=levels,
        scale="linear" if asked == "number" else "category",
        role="between",
        description=description,
    )
