"""One image, with no study around it."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pareidolab.design import Design, Level, as_conditions
from pareidolab.errors import UserError
from pareidolab.formats.images import Pixels, pixel_sha256
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.family import DEFAULT_FAMILY, family_named
from pareidolab.settings.reading import settings_of


@dataclass(frozen=True, repr=False, eq=False)
class NoiseImage:
    """NumPy, matplotlib and `observe` take it as they take its `pixels`."""

    pixels: Pixels
    name: str
    settings: dict[str, Any]
    conditions: dict[str, str | float]
    design: Design

    @property
    def sha256(self) -> str:
        return pixel_sha256(self.pixels)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape

    def save(self, path: str | Path) -> None:
        if Path(path).exists():
            raise UserError(f"{path} already exists. Choose another name.")
        Image.fromarray(self.pixels).save(path)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.pixels, dtype=dtype) if copy else np.asarray(self.pixels, dtype=dtype)

    def __repr__(self) -> str:
        return f"noise({', '.join(f'{name}={value!r}' for name, value in self.settings.items())})"

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        Image.fromarray(self.pixels).save(file, "png", compress_level=1)
        return file.getvalue()


def noise(
    level: Level | None = None, /, *, kind: str = DEFAULT_FAMILY, seed_group: str = "A", index: int = 1, **settings: Any
) -> NoiseImage:
    """An image of a family, with any of its [stimuli] settings. `level` is that of the family's usual factor.

    It has the pixels of a study's image with the same seed, seed group, index and level.

    >>> noise(16, size_px=64, seed=1).shape
    (64, 64)
    """
    family = family_named(kind)
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in settings.items()}
    usual = list(family.default_factors)
    if level is not None:
        if not usual or usual[0] in plain:
            raise UserError(f"Give each setting of {kind} once, by its name.")
        plain[usual[0]] = level.item() if isinstance(level, np.generic) else level
    factors = {name: [plain.pop(name, family.model_fields[name].default)] for name in usual}
    study = settings_of({"format_version": 2, "stimuli": plain | {"kind": kind}, "factors": factors})
    assert isinstance(study, CrossedSettings)
    (cell,) = study.design.stimulus_cells()
    drawn = study.stimuli.at(cell)
    made_with = drawn.model_dump(exclude={"seed_groups", "images_per_cell", *drawn.idle_settings()})
    return NoiseImage(
        study.stimuli.picture(cell, seed_group, index).pixels,
        study.stimuli.name_of(cell, seed_group, index),
        made_with | {"seed_group": seed_group, "index": index},
        {"seed_group": seed_group} | as_conditions(cell),
        study.design,
    )
