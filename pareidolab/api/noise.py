"""Makes a single noise image, without a study."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pareidolab.design import Design, Level, as_conditions
from pareidolab.errors import UserError
from pareidolab.formats.images import Pixels, pixel_sha256
from pareidolab.formats.png import as_png
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.family import DEFAULT_FAMILY, family_named
from pareidolab.settings.reading import settings_of


@dataclass(frozen=True, repr=False, eq=False)
class NoiseImage:
    """An image that `noise` made. NumPy, matplotlib and `observe` accept it wherever they accept an array.

    Attributes:
        pixels: The 8-bit pixel values.
        name: The name that this image would have in a study.
        settings: The arguments with which `noise` makes this image again.
        conditions: Its seed group and its level of each factor.
        design: The design of a study that would show it.
    """

    pixels: Pixels
    name: str
    settings: dict[str, Any]
    conditions: dict[str, str | float]
    design: Design

    @property
    def sha256(self) -> str:
        """The checksum of the pixels, as a study's manifest and sessions record it."""
        return pixel_sha256(self.pixels)

    @property
    def shape(self) -> tuple[int, ...]:
        """The height and width of the image, in pixels."""
        return self.pixels.shape

    def save(self, path: str | Path) -> None:
        """Writes the image to a new file. It never overwrites a file.

        Args:
            path: The file to write. Its suffix, such as .png, decides the format.
        """
        if Path(path).exists():
            raise UserError(f"{path} already exists. Choose another name.")
        Image.fromarray(self.pixels).save(path)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.pixels, dtype=dtype) if copy else np.asarray(self.pixels, dtype=dtype)

    def __repr__(self) -> str:
        return f"noise({', '.join(f'{name}={value!r}' for name, value in self.settings.items())})"

    def _repr_png_(self) -> bytes:
        return as_png(self.pixels)


def noise(
    level: Level | None = None, /, *, kind: str = DEFAULT_FAMILY, seed_group: str = "A", index: int = 1, **settings: Any
) -> NoiseImage:
    """Returns one noise image. It has the same pixels as a study's image with the same settings, seed group and index.

    Args:
        level: The value of the family's main setting. That is the filter's width for "gaussian" and the centre
            frequency for "band-pass", both in cycles per image, and the exponent for "power-law".
        kind: The stimulus family, as `kind` under [stimuli] in study.toml names it. Of a pair, the plus image is
            returned.
        seed_group: The name of the seed group. Each group has different random images.
        index: The number of the image within its seed group, counted from 1.
        **settings: Any other settings of [stimuli], such as `size_px`, `seed`, `rms_contrast` or `transform`.

    Example:
        >>> noise(16, size_px=64, seed=1).shape
        (64, 64)
    """
    family = family_named(kind)
    values = {name: value.item() if isinstance(value, np.generic) else value for name, value in settings.items()}
    # A fractal dimension takes the place of the exponent.
    main_factors = ["fractal_dimension"] if "fractal_dimension" in values else list(family.default_factors)
    if level is not None:
        if not main_factors or main_factors[0] in values:
            raise UserError(f"Give each setting of {kind} once, by its name.")
        values[main_factors[0]] = level.item() if isinstance(level, np.generic) else level
    factors = {name: [values.pop(name, family.model_fields[name].default)] for name in main_factors}
    trial = {"response": "pick", "pairs": "plus-and-minus"} if family.makes_pairs else {}
    study = settings_of({"format_version": 2, "stimuli": values | {"kind": kind}, "factors": factors, "trial": trial})
    assert isinstance(study, CrossedSettings)
    (cell,) = study.design.stimulus_cells()
    drawn = study.stimuli.at(cell)
    made_with = drawn.model_dump(
        exclude={"seed_groups", "images_per_cell", "match", *drawn.idle_settings()}, exclude_none=True
    )
    return NoiseImage(
        study.stimuli.picture(cell, seed_group, index).pixels,
        study.stimuli.name_of(cell, seed_group, index),
        made_with | {"seed_group": seed_group, "index": index},
        {"seed_group": seed_group} | as_conditions(cell),
        study.design,
    )
