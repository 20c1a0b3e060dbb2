"""The settings and steps that all kinds of noise share: contrast, symmetry, two tones and a hidden face."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from pareidolab.design import Varies
from pareidolab.formats.boxes import EDGES
from pareidolab.settings.family import Family, Picture
from pareidolab.stimuli.families.hidden_face import SCHEMATIC, face_pattern
from pareidolab.stimuli.families.spectra import Luminance

CONTRAST_SETTINGS = ("mean", "rms_contrast")
FACE_SETTINGS = ("face", "face_size", "face_place")
MID_GREY = 127.5


class NoiseFamily(Family):
    """The base class of the noise families. A subclass provides `field` and `spectrum`."""

    scaling: Literal["minmax", "rms"] = "rms"
    mean: float = Field(default=128.0, gt=0, lt=255)
    rms_contrast: Annotated[float, Varies("linear", "", "SD / mean of the noise's pixels.", "c")] = Field(
        default=0.2, gt=0, le=1
    )
    two_tone: bool = False
    symmetric: bool = False
    face_contrast: Annotated[float, Varies("linear", "", "RMS contrast of the hidden face; 0 is none.", "face")] = (
        Field(default=0.0, ge=0, le=1)
    )
    face: str = SCHEMATIC
    face_size: float = Field(default=0.5, ge=0.05, le=1)
    face_place: Literal["centre", "random"] = "centre"
    # A study.toml without this setting must keep giving the pixels that it always gave.
    face_profile: Literal["convert", "ignore"] = "ignore"

    @model_validator(mode="before")
    @classmethod
    def _a_contrast_asks_for_rms(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Makes "rms" the default scaling if a mean or a contrast is given."""
        if values.keys() & CONTRAST_SETTINGS:
            return {"scaling": "rms"} | values
        return values

    def field(self, rng: np.random.Generator) -> Luminance:
        """Returns the unscaled noise, with the shape (size_px, size_px). Its mean and SD do not matter."""
        raise NotImplementedError

    def spectrum(self, varied: Collection[str]) -> str:
        """Returns the words that follow "white Gaussian noise of N × N pixels" in the Method."""
        raise NotImplementedError

    def idle_settings(self) -> dict[str, str]:
        idle: dict[str, str] = {}
        if self.scaling == "minmax":
            idle |= dict.fromkeys(CONTRAST_SETTINGS, 'under scaling = "minmax"')
        if not self.face_contrast:
            idle |= dict.fromkeys(FACE_SETTINGS, "while face_contrast is 0")
        return idle

    def draw(self, rng: np.random.Generator) -> Picture:
        field = self.field(rng)
        if self.symmetric:
            field = field + field[:, ::-1]
        if self.scaling == "minmax":
            luminance = field - field.min()
            luminance *= 255 / luminance.max()
        else:
            luminance = self.mean + (field - field.mean()) * (self.mean * self.rms_contrast / field.std())
        notes = self._hide_face(luminance, rng) if self.face_contrast else {}
        if self.two_tone:
            mean, contrast = (MID_GREY, 1.0) if self.scaling == "minmax" else (self.mean, self.rms_contrast)
            luminance = mean * np.where(luminance > np.median(luminance), 1 + contrast, 1 - contrast)
        np.rint(luminance, out=luminance)
        if self.scaling == "minmax" and not self.face_contrast:
            return Picture(luminance.astype(np.uint8), {"clipped_share": 0.0})
        notes["clipped_share"] = float(np.mean((luminance < 0) | (luminance > 255)))
        return Picture(np.clip(luminance, 0, 255).astype(np.uint8), notes)

    def _hide_face(self, luminance: Luminance, rng: np.random.Generator) -> dict[str, str | float]:
        """Adds the face to `luminance` in place, and returns the edges of its box for the manifest."""
        side = max(4, round(self.face_size * self.size_px))
        room = self.size_px - side
        # These are three uniform numbers. They come from raw bits, which NumPy keeps the same in every version.
        which, *shares = (rng.bit_generator.random_raw(3) >> np.uint64(11)) / 2**53
        if self.face_place == "random":
            left, top = (int(share * (room + 1)) for share in shares)
        else:
            left = top = room // 2
        mean = MID_GREY if self.scaling == "minmax" else self.mean
        pattern = face_pattern(self.face, self.folder, side, which, self.face_profile == "convert")
        luminance[top : top + side, left : left + side] += mean * self.face_contrast * pattern
        return {f"face_{edge}": value for edge, value in zip(EDGES, (left, top, left + side, top + side), strict=True)}

    def describe(self, varied: Collection[str] = ()) -> str:
        def stated(name: str, words: str) -> str:
            return f"the {words} of its condition" if name in varied else f"{words} {getattr(self, name):g}"

        size = "" if "size_px" in varied else f" of {self.size_px} × {self.size_px} pixels"
        if "scaling" in varied:
            scaling = "as its condition required"
        elif self.scaling == "rms":
            scaling = f"to {stated('mean', 'mean')} and {stated('rms_contrast', 'RMS contrast')}"
        else:
            scaling = "from its minimum to its maximum"
        sentences = [f"Each image was white Gaussian noise{size} {self.spectrum(varied)}, scaled to 8 bits {scaling}."]
        if self.face_contrast or "face_contrast" in varied:
            sentences.append(self._describe_face(varied))
        for name, words in (("symmetric", "made mirror-symmetric"), ("two_tone", "cut at their median into two tones")):
            if name in varied or getattr(self, name):
                sentences.append(f"{'Some' if name in varied else 'All'} were {words}.")
        return " ".join(sentences)

    def _describe_face(self, varied: Collection[str]) -> str:
        """Returns a sentence for the Method. It never names the face's file, whose path can be private."""
        face = "a schematic face" if self.face == SCHEMATIC else "a face from the study's own pictures"
        face = "the face of their condition" if "face" in varied else face
        details = {
            "face_place": " at its centre" if self.face_place == "centre" else " at a random place",
            "face_size": f", {self.face_size:.0%} of the image high",
            "face_contrast": f", at an RMS contrast of {self.face_contrast:g}",
        }
        constant = "".join(words for name, words in details.items() if name not in varied)
        return f"{'Some' if 'face_contrast' in varied else 'All'} had {face} added{constant}."
