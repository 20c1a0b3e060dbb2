"""The stimulus family for a lab's images, which are imported from files and not drawn."""

from collections.abc import Collection
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, field_validator

from pareidolab.errors import UserError
from pareidolab.settings.family import Family, GroupName, Picture, distinct
from pareidolab.settings.trial import TRIAL_FACTORS


class ImportedImages(Family):
    """The [stimuli] settings of a study with imported images. Every participant sees all of the images.

    An image is reduced if its longer side is above `size_px`. `per_image` names the factors that are settings of
    [trial] and that conditions.csv gives for each image. Any other factor that is a setting of [trial] is crossed with
    the images, so that every image is shown at every level.
    """

    is_imported = True

    kind: str = "images"
    seed_groups: list[GroupName] = Field(default=["A"], min_length=1)
    per_image: Annotated[list[str], AfterValidator(distinct)] = Field(default=[])

    @field_validator("seed_groups")
    @classmethod
    def _one_group(cls, groups: list[str]) -> list[str]:
        if len(groups) > 1:
            raise ValueError("every participant sees all of your own images, so there is only one group. Remove it")
        return groups

    @field_validator("per_image")
    @classmethod
    def _settings_of_a_trial(cls, names: list[str]) -> list[str]:
        unknown = [name for name in names if name not in TRIAL_FACTORS]
        if unknown:
            raise ValueError(f"{unknown[0]} cannot be set for each image. Choose from {', '.join(TRIAL_FACTORS)}")
        return names

    def settings_per_image(self) -> list[str]:
        return self.per_image

    def idle_settings(self) -> dict[str, str]:
        return {"images_per_cell": "with your own images, which are all used"}

    def draw(self, rng: np.random.Generator) -> Picture:
        raise UserError(
            "This study shows your own images, so none can be drawn. `pareidolab stimuli --from DIR` imports them."
        )

    def describe(self, varied: Collection[str] = ()) -> str:
        return f"The images were the study's own, each in its own shape, and at most {self.size_px} pixels long."
