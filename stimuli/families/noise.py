"""What all kinds of noise share: contrast, symmetry, two tones, and a hidden face."""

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
        return {"scaling": "rms"} | values if values.keys() & CONTRAST_SETTINGS else values

    def field(self, rng: np.random.Generator) -> Luminance:
        """Of shape (size_px, size_px), in any unit."""
        raise NotImplementedError

    def spectrum(self, varied: Collection[str]) -> str:
        """What follows "white Gaussian noise of N × N pixels" in the Method."""
        raise NotImplementedError

    def idle_settings(self) -> dict[str, str]:
        idle = dict.fromkeys(CONTRAST_SETTINGS, 'under scaling = "minmax"') if self.scaling == "minmax" else {}
        return idle | ({} if self.face_contrast else dict.fromkeys(FACE_SETTINGS, "while face_contrast is 0"))

    def draw(self, rng: np.random.Generator) -> Picture:
        field = self.field(rng)
        if self.symmetric:
            field = field + field[:, ::-1]
        if self.scaling == "minmax":
            levels = field - field.min()
            levels *= 255 / levels.max()
        else:
            levels = self.mean + (field - field.mean()) * (self.mean * self.rms_contrast / field.std())
        notes = self._hide_face(levels, rng) if self.face_contrast else {}
        if self.two_tone:
            mean, swing = (MID_GREY, 1.0) if self.scaling == "minmax" else (self.mean, self.rms_contrast)
            levels = mean * np.where(levels > np.median(levels), 1 + swing, 1 - swing)
        np.rint(levels, out=levels)
        if self.scaling == "minmax" and not self.face_contrast:
            return Picture(levels.astype(np.uint8), {"clipped_share": 0.0})
        notes["clipped_share"] = float(np.mean((levels < 0) | (levels > 255)))
        return Picture(np.clip(levels, 0, 255).astype(np.uint8), notes)

    def _hide_face(self, levels: Luminance, rng: np.random.Generator) -> dict[str, str | float]:
        """Adds it to `levels`, and returns its box."""
        side = max(4, round(self.face_size * self.size_px))
        room = self.size_px - side
        # Raw bits, as for the noise.
        which, *shares = (rng.bit_generator.random_raw(3) >> np.uint64(11)) / 2**53
        left, top = (int(share * (room + 1)) if self.face_place == "random" else room // 2 for share in shares)
        mean = MID_GREY if self.scaling == "minmax" else self.mean
        pattern = face_pattern(self.face, self.folder, side, which, self.face_profile == "convert")
        levels[top : top + side, left : left + side] += mean * self.face_contrast * pattern
        return {f"face_{edge}": value for edge, value in zip(EDGES, (left, top, left + side, top + side), strict=True)}

    def describe(self, varied: Collection[str] = ()) -> str:
        def stated(name: str, words: str) -> str:
            return f"the {words} of its condition" if name in varied else f"{words} {getattr(self, name):g}"

        size = "" if "size_px" in varied else f" of {self.size_px} × {self.size_px} pixels"
        scaling = "from its minimum to its maximum"
        if self.scaling == "rms":
            scaling = f"to {stated('mean', 'mean')} and {stated('rms_contrast', 'RMS contrast')}"
        scaling = "as its condition required" if "scaling" in varied else scaling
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
