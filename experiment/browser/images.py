"""The image files that are sent to browsers, in online/images/. They have the checked pixels and no metadata."""

import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from pareidolab.console import progress
from pareidolab.files import write_atomically
from pareidolab.formats.images import Pixels, pixel_sha256, upright_size
from pareidolab.formats.manifest import Stimulus
from pareidolab.seeds import seeded_by
from pareidolab.stimuli.masks import scrambled


class Images:
    """A folder of images that are named by the checksum of their pixels. With masks, each image also has one mask."""

    def __init__(self, folder: Path, with_masks: bool) -> None:
        self.folder, self.with_masks = folder, with_masks

    def path(self, sha256: str, of_mask: bool = False) -> Path:
        return self.folder / (f"{sha256}-mask.png" if of_mask else f"{sha256}.png")

    def shape(self, sha256: str) -> tuple[int, int]:
        width, height = upright_size(self.path(sha256))
        return height, width

    def longest_side(self, stimuli: Sequence[Stimulus]) -> int:
        return max(max(self.shape(stimulus.sha256)) for stimulus in stimuli)

    def add_stimuli(self, stimuli: Sequence[Stimulus], folder: Path) -> None:
        """Checks every image in `folder` against its hash, and copies those that are not here yet."""
        # Of several files with the same pixels, only one is copied.
        lacking = {stimulus.sha256: stimulus for stimulus in stimuli if not self._has(stimulus.sha256)}

        def check_and_copy(stimulus: Stimulus) -> None:
            pixels = stimulus.read(folder)
            if lacking.get(stimulus.sha256) is stimulus:
                self.add(pixels)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(progress(pool.map(check_and_copy, stimuli), "Images for the web", len(stimuli), shown=bool(lacking)))

    def add(self, pixels: Pixels) -> str:
        """Saves the image and its mask unless they exist, and returns the image's checksum."""
        sha256 = pixel_sha256(pixels)
        if not self._has(sha256):
            _save(self.path(sha256), pixels)
            if self.with_masks:
                _save(self.path(sha256, of_mask=True), scrambled(pixels, seeded_by("mask", sha256)))
        return sha256

    def _has(self, sha256: str) -> bool:
        return self.path(sha256).exists() and self.path(sha256, self.with_masks).exists()


def _save(path: Path, pixels: Pixels) -> None:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    write_atomically(path, file.getvalue())
