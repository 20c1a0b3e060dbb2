"""Some people's trials, with the questions that can be put to them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.stats import detection, effects
from pareidolab.analysis.stats.contrasts import Test
from pareidolab.analysis.stats.effects import Term, subsets
from pareidolab.analysis.stats.panel import Panel
from pareidolab.analysis.stats.variance import Scores
from pareidolab.design import level_name


@dataclass(frozen=True)
class Sample:
    """Some people's trials, ready to be tested."""

    data: Answers
    panel: Panel
    people: pd.DataFrame

    @classmethod
    def of(cls, data: Answers, trials: pd.DataFrame) -> "Sample":
        # Scores from the bottom of their scale, so that a centroid has no negative weights.
        panel = data.panel_of(trials.assign(response=trials["response"] - data.lowest))
        return cls(data, panel, data.about(panel.names))

    @property
    def varied(self) -> list[str]:
        return [name for name in self.panel.cells if self.panel.cells[name].nunique() > 1]

    def questions(self, term: Term) -> Iterator[tuple[tuple[str, ...], str]]:
        """Each set of within factors that goes with the term, with the measure to test."""
        axis = self.data.axis
        along = axis.name if axis and self.panel.cells[axis.name].nunique() > 2 else None
        for names in subsets(self.varied, smallest=0 if term.names else 1, largest=3 - len(term.names)):
            if along not in names:
                yield names, "level"
                if along:
                    yield names, "centroid"
            elif term.names:
                yield names, "shape"
            else:
                yield names, "level"
                if names == (along,):
                    yield names, "slope"
        if signal := self.data.signal:
            with_a_face = self.panel.cells[self.panel.cells[signal.name] > 0]
            others = [name for name in self.varied if name != signal.name and with_a_face[name].nunique() > 1]
            for names in subsets(others, largest=2 - len(term.groups[1:])):
                yield from ((names, measure) for measure in detection.MEASURES)

    def scores(self, names: Sequence[str], measure: str) -> Scores:
        if measure in detection.MEASURES and self.data.signal:
            return detection.detection_scores(self.panel, self.data.signal.name, names, measure)
        if measure in ("level", "shape"):
            return (effects.level_scores if measure == "level" else effects.shape_scores)(self.panel, names)
        assert self.data.axis is not None
        if measure == "slope":
            return effects.slope_scores(self.panel, self.data.axis)
        return effects.centroid_scores(self.panel, self.data.axis, names)

    def row(self, term: Term, names: Sequence[str], measure: str, scores: Scores) -> dict[str, object]:
        test, people = term.test(scores, self.people)
        cells, signal = self.panel.cells, self.data.signal
        cells = cells[cells[signal.name] > 0] if signal and measure in detection.MEASURES else cells
        pairs = [_levels(self.people[name]) for name in term.groups] + [_levels(cells[n]) for n in names]
        is_difference = test.df1 == 1 and measure != "slope" and not math.isnan(test.estimate)
        contrast = [f"{second} − {first}" for first, second in pairs] if is_difference else []
        effect = ":".join([*term.names, *names]) or (self.data.signal.name if self.data.signal else "")
        held = f" | {' '.join(term.beside_covariates)}" * bool(term.groups and term.beside_covariates)
        about = {"effect": effect + held, "measure": measure}
        return about | asdict(test) | {"n": people, "contrast": "; ".join(contrast), "bf01": self._bf01(term, test)}

    def _bf01(self, term: Term, test: Test) -> float:
        """The evidence for no difference between two groups, under the default Cauchy prior (Rouder et al. 2009)."""
        if len(term.groups) != 1 or term.beside_covariates or math.isnan(test.estimate) or math.isnan(test.F):
            return math.nan
        from pingouin import bayesfactor_ttest

        first, second = sorted(self.people[term.groups[0]].replace("", None).value_counts())
        return 1 / float(bayesfactor_ttest(math.sqrt(test.F), int(first), int(second)))


def _levels(values: "pd.Series[object]") -> list[str]:
    return [level_name(level) for level in sorted(set(values) - {""})]
