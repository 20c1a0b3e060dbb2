"""The settings of a training run, which are called its recipe."""

from typing import Literal

from pydantic import Field

from pareidolab.errors import UserError
from pareidolab.settings.common import Section


class Recipe(Section):
    """The settings for fine-tuning RetinaFace. The defaults are the "small" recipe, which made the shipped models."""

    # The length is `steps` if given, or else `epochs` over the target sets or over the rehearsal set.
    steps: int | None = Field(default=None, ge=1)
    epochs: int = Field(default=4, ge=1)
    epochs_of: Literal["targets", "rehearsal"] = "targets"
    batch_size: int = Field(default=8, ge=1)
    crop_px: int = Field(default=320, ge=64, le=2048)
    learning_rate: float = Field(default=1e-3, gt=0)
    weight_decay: float = 5e-4
    schedule: Literal["constant", "cosine"] = "cosine"
    # With a rehearsal set, the chance that one of its images is replaced from the target sets.
    replaced_share: float = 0.9
    # The first layers hold little that is about faces, and cost a quarter of each step.
    freeze_early: bool = True
    # Views without a face, with hard negatives taken from them, teach the model that plain regions have no face.
    background_share: float = 0.1
    fewest_negatives: int = 64
    warp: bool = True
    # The final weights are start + kept_change × (trained − start). Below 1, the model forgets less.
    kept_change: float = Field(default=0.6, gt=0, le=1)
    hold_out_validation: bool = True
    corruption: str | None = None
    seed: int = Field(default=0, ge=0)


class DinoRecipe(Section):
    """The settings for training dino.

    Every photograph is viewed whole. The fraction `extra_views` of them also gives a crop, and an equal number gives a
    face-free patch.
    """

    steps: int | None = Field(default=None, ge=1)
    epochs: int = Field(default=4, ge=1)
    batch_size: int = Field(default=8, ge=1)
    learning_rate: float = Field(default=2e-3, gt=0)
    weight_decay: float = 0.05
    extra_views: float = 0.25
    seed: int = Field(default=0, ge=0)


def named_recipe(name: str, backbone: str = "mobilenet") -> Recipe:
    """Returns the "small" recipe, or the "paper" recipe of Hamilton et al. (2024)."""
    if name == "small":
        return Recipe()
    if name != "paper":
        raise UserError(f"There is no recipe '{name}'. Choose small or paper.")
    batch_size, crop_px = (24, 840) if backbone == "resnet50" else (32, 640)
    return Recipe(
        epochs=10,
        epochs_of="rehearsal",
        batch_size=batch_size,
        crop_px=crop_px,
        learning_rate=1e-4,
        schedule="constant",
        freeze_early=False,
        background_share=0.0,
        fewest_negatives=0,
        warp=False,
        kept_change=1.0,
        hold_out_validation=False,
    )
