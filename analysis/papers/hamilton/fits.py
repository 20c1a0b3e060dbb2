"""Fits the Gaussian model and two simpler curves to the mean count at each filter width, by least squares.

The bootstrap and the cross-validation need hundreds of fits, so all fits are computed together as rows of arrays.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from pareidolab.analysis.papers.hamilton.gaussian_model import TEMPLATE_AMPLITUDE, acceptance_terms
from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.peaks.bootstrapped import BootstrappedCurve
from pareidolab.analysis.stats.score_matrix import Values, interval
from pareidolab.formats.columns import Row

FEWEST_WIDTHS = 5
FIT_DRAWS = 400
STARTS_PER_AXIS = 24
STARTS_REFINED = 4
MOST_FOLDS = 12
STEPS = 60
NOISE_BOUNDS = (1e-3, 30)
# This prevents an overflow where the shape is far higher than at any of the fitted widths.
LARGEST_EXPONENT = 50

# A function that takes the logs of the parameters (fits, parameters), and returns the log of the shape (fits, widths).
LogShape = Callable[[Values], Values]


@dataclass(frozen=True)
class CurveModel:
    """A model of the form: count = gain × exp(log shape − the maximum of the log shape over the tested widths).

    `at_widths` returns the model's log shape at given filter widths. `bounds` gives the lowest and highest value of
    each parameter. All parameters are positive, and they are fitted as logs.
    """

    name: str
    at_widths: Callable[[Values], LogShape]
    bounds: dict[str, tuple[float, float]]


def _gaussian_model(widths: Values) -> LogShape:
    """Returns the log shape of the paper's Gaussian model, whose parameters are A/g and S/g."""
    # Summing over the modes is slow, and the sums depend only on S/g. So they are computed once and interpolated.
    log_noise = np.log(np.geomspace(*NOISE_BOUNDS, 120))
    terms = CubicSpline(log_noise, [acceptance_terms(widths, noise) for noise in np.exp(log_noise)])

    def log_shape(log_parameters: Values) -> Values:
        noise_term, template_term = terms(log_parameters[:, 1]).swapaxes(0, 1)
        template_squared = np.exp(2 * log_parameters[:, :1])
        return np.asarray(-0.5 * (noise_term + template_squared * template_term))

    return log_shape


def _log_gaussian(widths: Values) -> LogShape:
    """Returns the log shape of a Gaussian over log width, which is −(log2(width / centre) / SD)² / 2."""

    def log_shape(log_parameters: Values) -> Values:
        centre, sd_octaves = np.exp(log_parameters[:, :1]), np.exp(log_parameters[:, 1:])
        return np.asarray(-0.5 * (np.log2(widths / centre) / sd_octaves) ** 2)

    return log_shape


def _flat(widths: Values) -> LogShape:
    """Returns the log shape of a horizontal line, which has no parameters."""
    return lambda log_parameters: np.zeros((len(log_parameters), len(widths)))


GAUSSIAN = CurveModel(
    "gaussian_model", _gaussian_model, {"template_over_tolerance": (0.3, 3000), "noise_over_tolerance": NOISE_BOUNDS}
)
LOG_GAUSSIAN = CurveModel("log_gaussian", _log_gaussian, {"centre_width": (0.01, 1e4), "spread_octaves": (0.2, 50)})
FLAT = CurveModel("flat", _flat, {})


class Fitter:
    """Fits one model to counts at fixed filter widths.

    In all methods, `log_parameters` is (fits, parameters), and `counts` and `used` are (fits, widths). `used` is 1 for
    a width that a fit includes, and 0 for a width that is left out for cross-validation.
    """

    def __init__(self, model: CurveModel, widths: Values) -> None:
        self.model = model
        self.log_shape = model.at_widths(widths)
        self.lower, self.upper = np.log(list(model.bounds.values())).reshape(-1, 2).T

    def predict(self, log_parameters: Values, counts: Values, used: Values) -> tuple[Values, Values]:
        """Returns each fit's gain and its predicted counts. The best gain is sum(shape × counts) / sum(shape²)."""
        log_shape = self.log_shape(log_parameters)
        highest = np.where(used, log_shape, -np.inf).max(axis=1, keepdims=True)
        shape = np.exp(np.minimum(log_shape - highest, LARGEST_EXPONENT))
        gains = np.sum(used * shape * counts, axis=1) / np.sum(used * shape**2, axis=1)
        return gains, gains[:, None] * shape

    def _residuals(self, log_parameters: Values, counts: Values, used: Values) -> Values:
        _, predicted = self.predict(log_parameters, counts, used)
        return used * (predicted - counts)

    def _squared_error(self, log_parameters: Values, counts: Values, used: Values) -> Values:
        return np.asarray(np.sum(self._residuals(log_parameters, counts, used) ** 2, axis=1))

    def refined(self, log_parameters: Values, counts: Values, used: Values) -> Values:
        """Returns the log parameters after improving them by the Levenberg-Marquardt method, within their bounds.

        Each step solves (J'J + damping × diag(J'J)) step = J'r, where r holds the residuals and J is their Jacobian
        (Marquardt 1963). A step that lowers the error is kept and lowers the damping. Any other step raises it.
        """
        if not self.model.bounds:
            return log_parameters
        identity = np.eye(log_parameters.shape[1])
        damping = np.full(len(log_parameters), 1e-2)
        residuals = self._residuals(log_parameters, counts, used)
        for _ in range(STEPS):
            nudged = [self._residuals(log_parameters + 1e-6 * direction, counts, used) for direction in identity]
            jacobian = (np.stack(nudged, axis=2) - residuals[..., None]) / 1e-6
            curvature = jacobian.swapaxes(1, 2) @ jacobian
            gradient = jacobian.swapaxes(1, 2) @ residuals[..., None]
            damped = curvature + damping[:, None, None] * identity * (curvature + 1e-12)
            step = np.linalg.solve(damped + 1e-18 * identity, gradient)[..., 0]
            tried = np.clip(log_parameters - np.clip(step, -1, 1), self.lower, self.upper)
            tried_residuals = self._residuals(tried, counts, used)
            is_better = np.sum(tried_residuals**2, axis=1) < np.sum(residuals**2, axis=1)
            log_parameters = np.where(is_better[:, None], tried, log_parameters)
            residuals = np.where(is_better[:, None], tried_residuals, residuals)
            damping = np.clip(damping * np.where(is_better, 0.25, 6), 1e-9, 1e9)
        return log_parameters

    def best(self, counts: Values, used: Values) -> Values:
        """Returns the best log parameters for a single curve of `counts` (widths,), once for each row of `used`.

        To avoid local minima, each fit starts from the best few points of a grid that spans the bounds.
        """
        grid = self._starting_grid()
        grid_errors = [self._squared_error(grid, counts, row[None]) for row in used]
        starts = grid[np.argsort(grid_errors, axis=1)[:, :STARTS_REFINED]]  # (fits, starts, parameters)
        used_by_start = used.repeat(starts.shape[1], axis=0)
        refined = self.refined(np.concatenate(starts), counts, used_by_start)
        best_start = self._squared_error(refined, counts, used_by_start).reshape(len(used), -1).argmin(axis=1)
        return np.asarray(refined.reshape(starts.shape)[np.arange(len(used)), best_start])

    def _starting_grid(self) -> Values:
        """Returns evenly spaced log parameters (points, parameters) that lie strictly inside the bounds."""
        values_by_parameter = []
        for low, high in zip(self.lower, self.upper, strict=True):
            values_by_parameter.append(np.linspace(low, high, STARTS_PER_AXIS + 2)[1:-1])
        return np.array(list(product(*values_by_parameter)))

    def estimates(self, log_parameters: Values, counts: Values) -> pd.DataFrame:
        """Returns a table with a row for each fit, and a column for each parameter and for the gain."""
        table = pd.DataFrame(np.exp(log_parameters), columns=list(self.model.bounds))
        gains, _ = self.predict(log_parameters, counts, np.ones(counts.shape[-1]))
        table["gain"] = gains
        if self.model is GAUSSIAN:
            table["tolerance_if_template_is_100"] = TEMPLATE_AMPLITUDE / table["template_over_tolerance"]
        return table

    def cross_validated_error(self, counts: Values) -> float:
        """Returns the RMS error in predicting the counts at widths that were left out of the fit.

        One width is left out at a time. If there are more than twelve widths, every twelfth is left out together.
        """
        folds = min(len(counts), MOST_FOLDS)
        fold_of_width = np.arange(len(counts)) % folds
        used = (fold_of_width != np.arange(folds)[:, None]).astype(float)
        _, predicted = self.predict(self.best(counts, used), counts, used)
        return float(np.sqrt(np.mean((predicted - counts)[used == 0] ** 2)))


def fit_tables(curve: BootstrappedCurve) -> dict[str, pd.DataFrame]:
    """Fits the three models, and returns tables of their parameters, their goodness of fit and their curves."""
    widths, counts = curve.levels, curve.observed
    if len(widths) < FEWEST_WIDTHS:
        raise Unsupported(f"it needs {FEWEST_WIDTHS} or more filter widths.")
    if np.ptp(counts) < 1e-9:
        raise Unsupported("the mean count is the same at every width.")
    all_widths = np.ones((1, len(widths)))
    parameters, comparison, curves = [], [], []
    for model in (GAUSSIAN, LOG_GAUSSIAN, FLAT):
        fitter = Fitter(model, widths)
        log_parameters = fitter.best(counts, all_widths)
        gains, predicted = fitter.predict(log_parameters, counts, all_widths)
        parameters += _parameter_rows(fitter, log_parameters, curve)
        comparison.append(_comparison_row(fitter, log_parameters, counts, predicted))
        curves.append(_smooth_curve(fitter, log_parameters, gains[0], widths))
    return {
        "fit_parameters": pd.DataFrame(parameters),
        "fit_comparison": pd.DataFrame(comparison),
        "fit_curves": pd.concat(curves, ignore_index=True),
    }


def _parameter_rows(fitter: Fitter, log_parameters: Values, curve: BootstrappedCurve) -> list[Row]:
    """Returns each parameter with its 95% interval, which comes from refitting the model to the bootstrap curves."""
    draws = curve.draws[:FIT_DRAWS]
    all_widths = np.ones((1, len(curve.levels)))
    refitted = fitter.refined(log_parameters.repeat(len(draws), axis=0), draws, all_widths)
    bootstrap_estimates = fitter.estimates(refitted, draws)
    rows = []
    for name, estimate in fitter.estimates(log_parameters, curve.observed).iloc[0].items():
        low, high = interval(bootstrap_estimates[name].to_numpy()) if curve.is_replicated else (math.nan, math.nan)
        rows.append(
            {"model": fitter.model.name, "parameter": name, "estimate": estimate, "ci_low": low, "ci_high": high}
        )
    return rows


def _comparison_row(fitter: Fitter, log_parameters: Values, counts: Values, predicted: Values) -> Row:
    """Returns one model's R² and cross-validated error, with a note if a parameter is at its bound."""
    r_squared = 1 - np.sum((predicted - counts) ** 2) / np.sum((counts - counts.mean()) ** 2)
    is_at_bound = np.isclose(log_parameters, [fitter.lower, fitter.upper], atol=0.01).any()
    return {
        "model": fitter.model.name,
        "r_squared": round(r_squared, 12),
        "cv_rmse": fitter.cross_validated_error(counts),
        "note": "a parameter is at its bound, so the data do not fix it" if is_at_bound else "",
    }


def _smooth_curve(fitter: Fitter, log_parameters: Values, gain: float, widths: Values) -> pd.DataFrame:
    """Returns the fitted counts at closely spaced widths over the tested range, for plotting."""
    fine_widths = np.geomspace(widths[0], widths[-1], 161)
    log_shape = fitter.model.at_widths(fine_widths)(log_parameters)[0]
    highest_tested = fitter.log_shape(log_parameters).max()
    counts = gain * np.exp(np.minimum(log_shape - highest_tested, LARGEST_EXPONENT))
    return pd.DataFrame({"model": fitter.model.name, "filter_width": fine_widths, "count": counts})
