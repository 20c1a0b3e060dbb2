"""Builds the batch for each training step.

A batch depends only on the seed and the step's number, so a run can resume at any step.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from pareidolab.formats.boxes import Floats
from pareidolab.formats.images import Pixels, read_image
from pareidolab.machine_observer.datasets.photo import Photo
from pareidolab.machine_observer.observers.retinaface.anchors import anchors
from pareidolab.machine_observer.training.augment import background_view, training_view, warped
from pareidolab.machine_observer.training.loss import match_anchors
from pareidolab.machine_observer.training.recipes import Recipe

Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Batches(Dataset[Batch]):
    """The batches of one training run, mixed as in Hamilton et al. (2024).

    The images are a shuffled stream of the `rehearsal` set, which keeps the model from forgetting human faces. Most of
    them are replaced by images from the `targets`, each of which is chosen with the probability in `shares`.
    """

    targets: Sequence[Sequence[Photo]]
    shares: Sequence[float]
    rehearsal: Sequence[Photo]
    recipe: Recipe
    rank: int = 0
    world_size: int = 1

    def __len__(self) -> int:
        recipe = self.recipe
        images = sum(map(len, self.targets)) if recipe.epochs_of == "targets" else len(self.rehearsal)
        return recipe.steps or recipe.epochs * math.ceil(images / recipe.batch_size)

    def __getitem__(self, step: int) -> Batch:
        recipe = self.recipe
        views = [self._view(step, slot) for slot in range(self.rank, recipe.batch_size, self.world_size)]
        priors = anchors(recipe.crop_px, recipe.crop_px)
        positive, wanted = zip(*(match_anchors(faces, priors) for _, faces in views), strict=True)
        arrays = {
            "images": np.stack([image for image, _ in views]),
            "positive": np.stack(positive),
            "wanted": np.concatenate(wanted),
        }
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def draw(self, step: int, slot: int) -> tuple[Photo, bool, np.random.Generator]:
        """Returns the photograph for one slot of a batch, whether it is from a target set, and a generator for its
        view.
        """
        rng = np.random.default_rng([self.recipe.seed, step, slot])
        if self.rehearsal and rng.random() >= self.recipe.replaced_share:
            epoch, position = divmod(step * self.recipe.batch_size + slot, len(self.rehearsal))
            order = np.random.default_rng([self.recipe.seed, epoch]).permutation(len(self.rehearsal))
            return self.rehearsal[int(order[position])], False, rng
        target = self.targets[int(rng.choice(len(self.targets), p=self.shares))]
        return target[int(rng.integers(len(target)))], True, rng

    def _view(self, step: int, slot: int) -> tuple[Pixels, Floats]:
        photo, is_target, rng = self.draw(step, slot)
        landmarks = np.full((len(photo.boxes), 10), np.nan) if photo.landmarks is None else photo.landmarks
        faces = np.hstack([photo.boxes, landmarks.reshape(-1, 10)], dtype=np.float32)
        pixels, side_px = read_image(photo.path), self.recipe.crop_px
        as_background = rng.random() < self.recipe.background_share
        background = background_view(pixels, photo.boxes, side_px, rng) if as_background else None
        if background is None:
            image, faces = training_view(pixels, faces, side_px, rng)
            if self.recipe.warp:
                image, faces = warped(image, faces, rng)
        else:
            image, faces = background, faces[:0]
        if is_target and self.recipe.corruption:
            from pareidolab.machine_observer.training.corruptions import corrupted

            image, faces = corrupted(image, faces, self.recipe.corruption, rng)
        return image, faces
