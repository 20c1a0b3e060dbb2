"""A lab's own images, which are imported and not drawn."""

from collections.abc import Collection
from typing import Annotated

import numpy as np
from pydantic import Field

from pareidolab.errors import UserError
from pareidolab.settings.family import Family, GroupName, Picture


class OwnImages(Family):
    """`size_px` is the most that an image's longer side keeps. Everyone sees all of the images."""

    is_imported = True

    kind: str = "images"
    seed_groups: Annotated[list[GroupName], Field(min_length=1, max_length=1)] = Field(default=["A"])

    def idle_settings(self) -> dict[str, str]:
        return {"images_per_cell": "with your own images, which are all used"}

    def draw(self, rng: np.random.Generator) -> Picture:
        raise UserError(
            "This study shows your own images, so none can be drawn. `pareidolab stimuli --from DIR` imports them."
        )

    def describe(self, varied: Collection[str] = ()) -> str:
        return f"The images were the study's own, each in its own shape, and at most {self.size_px} pixels long."
