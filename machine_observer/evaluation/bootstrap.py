"""Bootstrap confidence intervals for a detector's scores."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

RESAMPLES = 1000
RESAMPLES_PER_BATCH = 100


def percentile_interval(
    statistic: Callable[..., float], samples: Sequence[NDArray[Any]], rng: np.random.Generator, paired: bool = False
) -> tuple[float, float]:
    """Returns the 95% percentile bootstrap interval of `statistic(*samples)` (Efron and Tibshirani, 1993).

    The samples are resampled independently, or with the same indices if they are `paired`.
    """
    # SciPy refuses a sample with one value. Resampling cannot change such a sample, so it is held fixed.
    positions = [position for position, sample in enumerate(samples) if len(sample) > 1]
    if not positions:
        value = statistic(*samples)
        return value, value

    def statistic_of(*resamples: NDArray[Any]) -> float:
        arguments = list(samples)
        for position, resample in zip(positions, resamples, strict=True):
            arguments[position] = resample
        return statistic(*arguments)

    result = stats.bootstrap(
        [samples[position] for position in positions],
        statistic_of,
        n_resamples=RESAMPLES,
        # Independent samples take turns in drawing random numbers. Larger batches would change their intervals.
        batch=RESAMPLES_PER_BATCH if paired or len(positions) == 1 else 1,
        vectorized=False,
        paired=paired,
        method="percentile",
        # SciPy calls this `rng` from version 1.15 on, and accepts both names.
        random_state=rng,
    )
    return float(result.confidence_interval.low), float(result.confidence_interval.high)
