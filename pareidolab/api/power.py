"""`pareidolab power`: simulated studies of two groups, put through the analysis that real ones get."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from pareidolab.analysis.stats.groups import compare_groups
from pareidolab.analysis.stats.panel import Panel
from pareidolab.analysis.stats.peak import ALPHA
from pareidolab.api.simulated_study import simulate_study
from pareidolab.console import progress
from pareidolab.experiment.simulated.counts import CountingPeople
from pareidolab.settings.counting import CountingSettings

DEFAULT_SIZES = (4, 7, 10, 14, 20)


def power_table(
    settings: CountingSettings,
    shift_octaves: float,
    sizes: Sequence[int],
    peak_width: float,
    own_images: bool,
    simulations: int,
    seed: int,
) -> list[dict[str, Any]]:
    """For each group size, the share of studies whose peak test rejects, with Wilson's 95% interval."""
    groups = {
        name: CountingPeople(peak_width * 2 ** (side * shift_octaves)) for name, side in (("a", -0.5), ("b", 0.5))
    }
    rows = []
    for size in sorted(set(sizes)):
        rng, found = np.random.default_rng([seed, size]), 0
        for _ in progress(range(simulations), f"{size} people per group", simulations):
            trials = simulate_study(settings, groups, size, rng, own_images).complete
            first, second = trials.groupby("group")["participant"].unique()
            difference, _ = compare_groups(Panel.of(trials), list(first), list(second), settings.analysis.seed)
            found += difference.p_peak < ALPHA
        low, high = binomtest(found, simulations).proportion_ci(method="wilson")
        result = {"power": found / simulations, "ci_low": low, "ci_high": high, "simulated_studies": simulations}
        rows.append({"people_per_group": size, "shift_octaves": shift_octaves, **result})
    return rows
