"""Statistics against R, pingouin and scipy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.agreement import centre_within, partial_correlation, reliability
from pareidolab.analysis.stats.anova import mixed_anova
from pareidolab.analysis.stats.curves import mean_curve
from pareidolab.analysis.stats.posthoc import holm, paired_tests, welch_tests
from pareidolab.analysis.stats.quality import drift, repeat_agreement

REFERENCE = Path(__file__).parents[1] / "reference"
PEOPLE = pd.read_csv(REFERENCE / "anova_scores.csv")
SCORES = PEOPLE.filter(regex=r"^w\d")
LONG = PEOPLE.melt(["id", "gender", "site"], var_name="width", value_name="y")


@pytest.mark.parametrize("between", ["gender", "site", "gender+site", ""])
def test_the_anova_matches_afex_on_unequal_groups(between):
    # R 4.2.2 and afex 1.2.1, by reference/afex.R.
    afex = pd.read_csv(REFERENCE / "afex.csv").fillna({"between": ""}).query("between == @between")
    ours = mixed_anova(SCORES, PEOPLE[list(filter(None, between.split("+")))], "width")
    assert list(ours["effect"]) == list(afex["effect"])
    for column in afex.columns[2:]:
        np.testing.assert_allclose(ours[column], afex[column], rtol=1e-6, err_msg=column)


@given(st.floats(0.01, 100), st.floats(-50, 50), st.permutations(range(19)))
def test_the_anova_ignores_units_and_order(scale, offset, order):
    moved = mixed_anova(SCORES.iloc[order] * scale + offset, PEOPLE.iloc[order][["site"]], "width")
    np.testing.assert_allclose(moved["F"], mixed_anova(SCORES, PEOPLE[["site"]], "width")["F"], rtol=1e-6)


def test_an_empty_cell_is_refused():
    kept = PEOPLE.query("not (gender == 'm' and site == 'c')")
    with pytest.raises(Unsupported, match="nobody"):
        mixed_anova(SCORES.loc[kept.index], kept[["gender", "site"]], "width")


def test_paired_tests_and_holm_match_pingouin():
    theirs = pingouin.pairwise_tests(LONG, dv="y", within="width", subject="id", padjust="holm")
    ours = paired_tests(SCORES, "width")
    np.testing.assert_allclose(ours["t"], -theirs["T"])
    np.testing.assert_allclose(ours["p_holm"], theirs["p_corr"])


def test_welch_tests_match_scipy_and_pingouin():
    women, men = (SCORES[PEOPLE["gender"] == gender] for gender in "fm")
    ours, theirs = welch_tests(SCORES, PEOPLE["gender"]), stats.ttest_ind(men, women, equal_var=False)
    np.testing.assert_allclose(ours[["t", "df", "p"]].T, [theirs.statistic, theirs.df, theirs.pvalue])
    assert ours["effect_size"][0] == pytest.approx(pingouin.compute_effsize(men["w1"], women["w1"], eftype="hedges"))


def test_holm_skips_tests_that_could_not_be_run():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06])


def test_the_curves_interval_is_scipys():
    row = mean_curve(LONG, "y", by="gender", level="width").iloc[0]
    values = PEOPLE.query("gender == 'f'")["w1"]
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_reliability_is_cronbachs_alpha():
    centred = centre_within(SCORES.to_numpy(), np.zeros(9, dtype=int))
    assert reliability(centred) == pytest.approx(pingouin.cronbach_alpha(SCORES.T.reset_index(drop=True))[0])


def test_the_within_width_correlation_is_a_partial_correlation():
    rng, strata = np.random.default_rng(0), np.repeat(np.arange(3), 10)
    pair = rng.normal(size=(2, 30)) + 5 * strata
    frame = pd.DataFrame({"x": pair[0], "y": pair[1], "a": 1.0 * (strata == 0), "b": 1.0 * (strata == 1)})
    theirs = pingouin.partial_corr(frame, "x", "y", covar=["a", "b"]).iloc[0]
    ours = partial_correlation(*centre_within(pair, strata), strata=3)
    assert (ours["r"], ours["p"]) == pytest.approx((theirs["r"], theirs["p_val"]))


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # raised inside pingouin
def test_repeat_agreement_is_the_one_way_icc():
    theirs = pingouin.intraclass_corr(LONG, targets="id", raters="width", ratings="y")["ICC"].iloc[0]
    assert repeat_agreement(pd.DataFrame({"image": LONG["id"].astype(str), "response": LONG["y"]})) == pytest.approx(
        theirs
    )


def test_drift_is_the_change_over_the_session():
    trials = pd.DataFrame({"trial": np.arange(101.0), "filter_width": 1, "response": np.linspace(5.5, 4.5, 101)})
    assert drift(trials, "filter_width") == pytest.approx(-0.2)
