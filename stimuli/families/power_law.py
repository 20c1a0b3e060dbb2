"""Noise whose amplitude falls as 1 / f^exponent. Its power falls with twice that exponent."""

from collections.abc import Collection
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from pareidolab.design import Level, Varies
from pareidolab.stimuli.families.noise import NoiseFamily
from pareidolab.stimuli.families.spectra import Luminance, isotropic_field

EXPONENT = Varies("linear", "", "The noise's amplitude falls as 1 / frequency to this power.", tag="e")


class PowerLawNoise(NoiseFamily):
    generator = "power-law-1"
    default_factors: ClassVar[dict[str, list[Level]]] = {"exponent": [1.0, 2.0, 3.0]}

    kind: str = "power-law"
    exponent: Annotated[float, EXPONENT] = Field(default=1.0, ge=0, le=5)

    def field(self, rng: np.random.Generator) -> Luminance:
        return isotropic_field(lambda f: f**-self.exponent, self.size_px, rng)

    def spectrum(self, varied: Collection[str]) -> str:
        exponent = "exponent" if "exponent" in varied else f"{self.exponent:g}"
        return f"filtered to an amplitude spectrum of 1/f^{exponent}"
