"""Our t tests against SciPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pareidolab.analysis.stats.t_tests import against_zero, welch


@given(st.integers(2, 40), st.integers(2, 40), st.floats(0.01, 100), st.integers(0, 2**32))
def test_both_tests_agree_with_scipy(first_size, second_size, sd, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(0.5, 1, (first_size, 3)), rng.normal(0, sd, (second_size, 3))
    for ours, theirs in [
        (against_zero(first), stats.ttest_1samp(first, 0)),
        (welch(first, second), stats.ttest_ind(second, first, equal_var=False)),
    ]:
        found = [ours.t, ours.df, ours.p, ours.estimate - ours.margin, ours.estimate + ours.margin]
        expected = [theirs.statistic, theirs.df, theirs.pvalue, *theirs.confidence_interval()]
        assert np.array(found) == pytest.approx(np.array(expected), rel=1e-8)


def test_values_that_do_not_vary_have_no_p_value():
    same = np.ones((4, 1))
    assert np.isnan([against_zero(same).p, welch(same, 2 * same).p]).all()
