"""Least-squares fits of the Gaussian model and its rivals to a mean count curve."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from pareidolab.analysis.papers.hamilton.gaussian_model import TEMPLATE_AMPLITUDE, log_acceptance
from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.panel import Resampled, Values, interval

FEWEST_WIDTHS = 5
FIT_DRAWS = 400
STARTS_PER_AXIS = 24
STARTS_REFINED = 4


@dataclass(frozen=True)
class CurveModel:
    """counts = gain × exp(log_shape − its maximum over the tested widths). Parameters are positive."""

    name: str
    log_shape: Callable[..., Values]
    bounds: dict[str, tuple[float, float]]


GAUSSIAN = CurveModel(
    "gaussian_model", log_acceptance, {"template_over_tolerance": (0.3, 3000), "noise_over_tolerance": (1e-3, 30)}
)
LOG_GAUSSIAN = CurveModel(
    "log_gaussian",
    lambda widths, centre, spread: -0.5 * (np.log2(widths / centre) / spread) ** 2,
    {"centre_width": (0.01, 1e4), "spread_octaves": (0.2, 50)},
)
FLAT = CurveModel("flat", np.zeros_like, {})


@dataclass(frozen=True)
class Fit:
    model: CurveModel
    tested_widths: Values
    parameters: dict[str, float]
    gain: float
    squared_error: float

    def predict(self, widths: Values) -> Values:
        log_shape = self.model.log_shape(np.append(widths, self.tested_widths), *self.parameters.values())
        relative = log_shape[: len(widths)] - log_shape[len(widths) :].max()
        counts: Values = self.gain * np.exp(np.minimum(relative, 50))
        return counts

    def estimates(self) -> dict[str, float]:
        values = self.parameters | {"gain": self.gain}
        if self.model is GAUSSIAN:
            values["tolerance_if_template_is_100"] = TEMPLATE_AMPLITUDE / values["template_over_tolerance"]
        return values

    @property
    def at_bound(self) -> bool:
        return any(np.isclose(self.parameters[name], ends, rtol=0.01).any() for name, ends in self.model.bounds.items())


def fit_curve(model: CurveModel, widths: Values, counts: Values, start: Fit | None = None) -> Fit:
    """Refines the best few points of a grid over the bounds, or else `start`. The gain is solved exactly."""

    def scaled(log_parameters: Sequence[float]) -> tuple[float, Values]:
        log_shape = model.log_shape(widths, *np.exp(log_parameters))
        shape = np.exp(log_shape - log_shape.max())
        gain = float(shape @ counts / (shape @ shape))
        return gain, gain * shape - counts

    def cost(log_parameters: Sequence[float]) -> float:
        return float(np.sum(scaled(log_parameters)[1] ** 2))

    best: Sequence[float] = []
    if model.bounds:
        bounds = np.log(list(model.bounds.values()))
        # An interval needs fewer digits than an estimate, and there are hundreds of draws.
        tolerance = 1e-4 if start else 1e-8
        if start:
            starts = [tuple(np.clip(np.log(list(start.parameters.values())), *bounds.T))]
        else:
            grid = product(*(np.linspace(low, high, STARTS_PER_AXIS + 2)[1:-1] for low, high in bounds))
            starts = sorted(grid, key=cost)[:STARTS_REFINED]
        best = min(
            (least_squares(lambda x: scaled(x)[1], x, bounds=bounds.T, max_nfev=100, ftol=tolerance).x for x in starts),
            key=cost,
        )
    return Fit(model, widths, dict(zip(model.bounds, map(math.exp, best), strict=True)), scaled(best)[0], cost(best))


def cross_validated_error(model: CurveModel, widths: Values, counts: Values) -> float:
    """The RMS error in predicting each width's count from a fit to the other widths."""
    errors = [
        fit_curve(model, np.delete(widths, i), np.delete(counts, i)).predict(widths[[i]])[0] - counts[i]
        for i in range(len(widths))
    ]
    return float(np.sqrt(np.mean(np.square(errors))))


def fit_tables(curve: Resampled) -> dict[str, pd.DataFrame]:
    """Parameters with bootstrap intervals, the comparison of the three models, and their curves."""
    widths, counts = curve.levels, curve.observed
    if len(widths) < FEWEST_WIDTHS:
        raise Unsupported(f"it needs {FEWEST_WIDTHS} or more filter widths.")
    if np.ptp(counts) < 1e-9:
        raise Unsupported("the mean count is the same at every width.")
    fine = np.geomspace(widths[0], widths[-1], 161)
    parameters, comparison, curves = [], [], []
    for model in (GAUSSIAN, LOG_GAUSSIAN, FLAT):
        fit = fit_curve(model, widths, counts)
        draws = pd.DataFrame(fit_curve(model, widths, draw, fit).estimates() for draw in curve.draws[:FIT_DRAWS])
        for name, estimate in fit.estimates().items():
            low, high = interval(draws[name].to_numpy()) if curve.df.min() >= 1 else (math.nan, math.nan)
            parameters.append(
                {"model": model.name, "parameter": name, "estimate": estimate, "ci_low": low, "ci_high": high}
            )
        comparison.append(
            {
                "model": model.name,
                "r_squared": round(1 - fit.squared_error / np.sum((counts - counts.mean()) ** 2), 12),
                "cv_rmse": cross_validated_error(model, widths, counts),
                "note": "a parameter is at its bound, so the data do not fix it" if fit.at_bound else "",
            }
        )
        curves.append(pd.DataFrame({"model": model.name, "filter_width": fine, "count": fit.predict(fine)}))
    return {
        "fit_parameters": pd.DataFrame(parameters),
        "fit_comparison": pd.DataFrame(comparison),
        "fit_curves": pd.concat(curves, ignore_index=True),
    }
