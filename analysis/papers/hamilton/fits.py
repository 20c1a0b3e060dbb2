"""Least-squares fits of the Gaussian model and its rivals to a mean count curve. Many curves are fitted at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from pareidolab.analysis.papers.hamilton.gaussian_model import TEMPLATE_AMPLITUDE, acceptance_terms
from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.panel import Values, interval
from pareidolab.analysis.stats.peaks.resampled import Resampled

FEWEST_WIDTHS = 5
FIT_DRAWS = 400
STARTS_PER_AXIS = 24
STARTS_REFINED = 4
MOST_FOLDS = 12
STEPS = 60
NOISE_BOUNDS = (1e-3, 30)

# From the logs of the parameters (fits, parameters) to the log of the shape (fits, widths).
LogShape = Callable[[Values], Values]


@dataclass(frozen=True)
class CurveModel:
    """counts = gain × exp(log shape − its maximum over the tested widths). Parameters are positive."""

    name: str
    at_widths: Callable[[Values], LogShape]
    bounds: dict[str, tuple[float, float]]


def _gaussian_model(widths: Values) -> LogShape:
    # Summing the modes is slow and depends on one parameter only, so it is tabulated.
    log_noise = np.log(np.geomspace(*NOISE_BOUNDS, 120))
    terms = CubicSpline(log_noise, [acceptance_terms(widths, noise) for noise in np.exp(log_noise)])

    def log_shape(logs: Values) -> Values:
        of_noise, of_template = terms(logs[:, 1]).swapaxes(0, 1)
        return np.asarray(-0.5 * (of_noise + np.exp(2 * logs[:, :1]) * of_template))

    return log_shape


def _log_gaussian(widths: Values) -> LogShape:
    return lambda logs: -0.5 * (np.log2(widths / np.exp(logs[:, :1])) / np.exp(logs[:, 1:])) ** 2


GAUSSIAN = CurveModel(
    "gaussian_model", _gaussian_model, {"template_over_tolerance": (0.3, 3000), "noise_over_tolerance": NOISE_BOUNDS}
)
LOG_GAUSSIAN = CurveModel("log_gaussian", _log_gaussian, {"centre_width": (0.01, 1e4), "spread_octaves": (0.2, 50)})
FLAT = CurveModel("flat", lambda widths: lambda logs: np.zeros((len(logs), len(widths))), {})


class Fitter:
    """`counts` and `used` are (fits, widths), where `used` is 0 for a width that a fit must not see."""

    def __init__(self, model: CurveModel, widths: Values) -> None:
        self.model, self.log_shape = model, model.at_widths(widths)
        self.lower, self.upper = np.log(list(model.bounds.values())).reshape(-1, 2).T

    def predict(self, logs: Values, counts: Values, used: Values) -> tuple[Values, Values]:
        """The gains, which are solved exactly, and the curves."""
        log_shape = self.log_shape(logs)
        highest = np.where(used, log_shape, -np.inf).max(axis=1, keepdims=True)
        shape = np.exp(np.minimum(log_shape - highest, 50))
        gains = np.sum(used * shape * counts, axis=1) / np.sum(used * shape**2, axis=1)
        return gains, gains[:, None] * shape

    def _errors(self, logs: Values, counts: Values, used: Values) -> Values:
        return used * (self.predict(logs, counts, used)[1] - counts)

    def refined(self, logs: Values, counts: Values, used: Values) -> Values:
        """By Levenberg and Marquardt's steps, kept within the bounds."""
        identity, damping = np.eye(logs.shape[1]), np.full(len(logs), 1e-2)
        errors = self._errors(logs, counts, used)
        for _ in range(STEPS if self.model.bounds else 0):
            slopes = np.stack([self._errors(logs + 1e-6 * way, counts, used) - errors for way in identity], 2) / 1e-6
            normal = slopes.swapaxes(1, 2) @ slopes
            damped = normal + damping[:, None, None] * identity * (normal + 1e-12)
            step = np.linalg.solve(damped + 1e-18 * identity, slopes.swapaxes(1, 2) @ errors[..., None])[..., 0]
            tried = np.clip(logs - np.clip(step, -1, 1), self.lower, self.upper)
            tried_errors = self._errors(tried, counts, used)
            better = (np.sum(tried_errors**2, axis=1) < np.sum(errors**2, axis=1))[:, None]
            logs, errors = np.where(better, tried, logs), np.where(better, tried_errors, errors)
            damping = np.clip(damping * np.where(better[:, 0], 0.25, 6), 1e-9, 1e9)
        return logs

    def best(self, counts: Values, used: Values) -> Values:
        """For one curve (widths,) and each row of `used`, from the best few points of a grid over the bounds."""
        axes = [
            np.linspace(low, high, STARTS_PER_AXIS + 2)[1:-1] for low, high in zip(self.lower, self.upper, strict=True)
        ]
        grid = np.array(list(product(*axes)))
        costs = [np.sum(self._errors(grid, counts, row[None]) ** 2, axis=1) for row in used]
        starts = grid[np.argsort(costs, axis=1)[:, :STARTS_REFINED]]
        repeated = used.repeat(starts.shape[1], axis=0)
        ends = self.refined(np.concatenate(starts), counts, repeated)
        final = np.sum(self._errors(ends, counts, repeated) ** 2, axis=1).reshape(len(used), -1)
        return np.asarray(ends.reshape(starts.shape)[np.arange(len(used)), final.argmin(axis=1)])

    def estimates(self, logs: Values, counts: Values) -> pd.DataFrame:
        table = pd.DataFrame(np.exp(logs), columns=list(self.model.bounds))
        table["gain"] = self.predict(logs, counts, np.ones(counts.shape[-1]))[0]
        if self.model is GAUSSIAN:
            table["tolerance_if_template_is_100"] = TEMPLATE_AMPLITUDE / table["template_over_tolerance"]
        return table

    def cross_validated_error(self, counts: Values) -> float:
        """The RMS error in predicting left-out widths: one at a time or, of many, every twelfth."""
        folds = min(len(counts), MOST_FOLDS)
        used = (np.arange(len(counts)) % folds != np.arange(folds)[:, None]).astype(float)
        predicted = self.predict(self.best(counts, used), counts, used)[1]
        return float(np.sqrt(np.mean((predicted - counts)[used == 0] ** 2)))


def fit_tables(curve: Resampled) -> dict[str, pd.DataFrame]:
    """Parameters with bootstrap intervals, the comparison of the three models, and their curves."""
    widths, counts, draws = curve.levels, curve.observed, curve.draws[:FIT_DRAWS]
    if len(widths) < FEWEST_WIDTHS:
        raise Unsupported(f"it needs {FEWEST_WIDTHS} or more filter widths.")
    if np.ptp(counts) < 1e-9:
        raise Unsupported("the mean count is the same at every width.")
    fine, every = np.geomspace(widths[0], widths[-1], 161), np.ones((1, len(widths)))
    parameters, comparison, curves = [], [], []
    for model in (GAUSSIAN, LOG_GAUSSIAN, FLAT):
        fitter = Fitter(model, widths)
        logs = fitter.best(counts, every)
        drawn = fitter.estimates(fitter.refined(logs.repeat(len(draws), axis=0), draws, every), draws)
        for name, estimate in fitter.estimates(logs, counts).iloc[0].items():
            low, high = interval(drawn[name].to_numpy()) if curve.is_replicated else (math.nan, math.nan)
            parameters.append(
                {"model": model.name, "parameter": name, "estimate": estimate, "ci_low": low, "ci_high": high}
            )
        gains, fitted = fitter.predict(logs, counts, every)
        at_bound = np.isclose(logs, [fitter.lower, fitter.upper], atol=0.01).any()
        comparison.append(
            {
                "model": model.name,
                "r_squared": round(1 - np.sum((fitted - counts) ** 2) / np.sum((counts - counts.mean()) ** 2), 12),
                "cv_rmse": fitter.cross_validated_error(counts),
                "note": "a parameter is at its bound, so the data do not fix it" if at_bound else "",
            }
        )
        relative = model.at_widths(fine)(logs)[0] - fitter.log_shape(logs).max()
        smooth = gains[0] * np.exp(np.minimum(relative, 50))
        curves.append(pd.DataFrame({"model": model.name, "filter_width": fine, "count": smooth}))
    return {
        "fit_parameters": pd.DataFrame(parameters),
        "fit_comparison": pd.DataFrame(comparison),
        "fit_curves": pd.concat(curves, ignore_index=True),
    }
