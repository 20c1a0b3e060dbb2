"""Tests the classification image of a simulated study of reverse correlation, whose template is the schematic face."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.classification import SIDE_PX, from_picks, reduced
from pareidolab.analysis.stats.contrasts import Test
from pareidolab.experiment.simulated.crossed import Values
from pareidolab.experiment.simulated.template_matching import TemplateMatcher
from pareidolab.settings.crossed import CrossedSettings

TEMPLATE = "template"
SHUFFLES = 199


def template_weight(odds: float) -> float:
    """Returns the weight at which the better match of a typical pair is picked with these odds."""
    return float(special.ndtri(odds / (1 + odds))) / math.sqrt(2)


@dataclass(frozen=True)
class NoisePairs:
    """The study's pairs, by the name of the plus image: their `noise`, and how well each `matches` the template."""

    noise: pd.DataFrame
    matches: "pd.Series[float]"

    @classmethod
    def of(cls, settings: CrossedSettings) -> "NoisePairs":
        family, counts, noise, leads = settings.stimuli, settings.counts, {}, {}
        for group, cell in product(family.seed_groups, settings.design.stimulus_cells()):
            for index in range(1, sum(counts.images_in(phase, cell) for phase in counts.phases) + 1):
                pixels = {name: picture.pixels for name, picture in family.pictures(cell, group, index).items()}
                (name, plus), (_, minus) = pixels.items()
                difference = (128 + (plus.astype(float) - minus) / 2).astype(np.uint8)
                noise[name] = reduced(difference, SIDE_PX, square=True).ravel().astype(np.float32)
                leads[name] = TemplateMatcher(pixels.__getitem__).lead(*pixels)
        matches = pd.Series(leads)
        return cls(pd.DataFrame.from_dict(noise, orient="index"), matches / math.sqrt(np.mean(matches**2)))

    def matches_of(self, names: list[str]) -> Values:
        return np.asarray(self.matches.reindex(names, fill_value=0), dtype=float)

    def test(self, data: Answers, rng: np.random.Generator) -> Test:
        """Tests the classification image of all participants together."""
        votes = (2 * data.people["response"] - 1).groupby(data.people["stimulus"]).agg(["sum", "size"])
        noise = self.noise.loc[votes.index].to_numpy()
        try:
            return Test(p=from_picks(noise, votes["sum"].to_numpy(), votes["size"].to_numpy(), rng, SHUFFLES).p)
        except Unsupported:
            return Test()
