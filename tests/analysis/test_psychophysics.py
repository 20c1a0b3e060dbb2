"""Thresholds, forced choices, confidence and scale values, from trials to the report. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pareidolab
from pareidolab.analysis.stats.psychophysics.accuracy import forced_choice_d_prime
from pareidolab.errors import UserError

from support.helpers import ROOT
from support.legibility import assert_legible
from support.whole_studies import NOISE, whole_study

ADAPTIVE = """
[factors]
face_contrast = [0, 0.02, 0.03, 0.045, 0.067, 0.1, 0.15, 0.22, 0.33, 0.5]
face_transform = ["none", "inverted"]
[adaptive]
vary = "face_contrast"
trials = 40
[trial]
"""
FACE_AND_NOISE = 'response = "pick"\npairs = "face-and-noise"\n'
SAMPLED = '[factors]\nsymmetric = [false, true]\n[trial]\nresponse = "pick"\npairs = "sampled"\n'


def study_with(folder, settings, images=4, build=True):
    whole_study(folder, NOISE.replace("images_per_cell = 2", f"images_per_cell = {images}") + settings, build)
    return pareidolab.Study(folder)


def effect(report, name, measure):
    return report.tables["effects"].set_index(["effect", "measure"]).loc[name, measure]


def plots(report, *names):
    return [next(plot for plot in report.plots if plot.name == name) for name in names]


def crossing(**levels):
    return pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)


@pytest.fixture(scope="module")
def adaptive(tmp_path_factory):
    study = study_with(tmp_path_factory.mktemp("adaptive"), ADAPTIVE + FACE_AND_NOISE + "confidence = 4\n")
    study.simulate(6, effects={"face_contrast:face_transform": 0.4})
    (study.folder / "eyes.py").write_text("def eyes(pixels):\n    return -float(pixels[22:30, 22:42].mean())\n")
    study.observe(f"{study.folder / 'eyes.py'}:eyes")
    return study.analyze()


def test_an_adaptive_study_is_analysed_by_its_thresholds(adaptive):
    found = effect(adaptive, "face_transform", "log_threshold")
    assert found["ci_low"] < np.log(0.4) < found["ci_high"] < 0
    assert found["n"] == 6
    table = adaptive.tables["psychometric"].query("observer == 'simulated'")
    by_condition = np.log(table["threshold"]).groupby(table["face_transform"]).mean()
    assert found["estimate"] == pytest.approx(by_condition["none"] - by_condition["inverted"], abs=0.05)
    overall = adaptive.tables["mean_thresholds"].iloc[0]
    assert overall["ci_low"] < 0.095 < overall["ci_high"]
    assert "level" not in set(adaptive.tables["effects"]["measure"])
    assert "curve" not in adaptive.tables
    assert set(adaptive.tables["forced_choice"]["observer"]) == {"eyes"}
    assert not [note for note in adaptive.notes if "lack trials" in note]


def test_the_figures_of_an_adaptive_study_are_legible(adaptive):
    names = (
        "psychometric",
        "tracks",
        "tracks_participants_1",
        "psychometric_participants_1",
        "psychometric_models",
        "confidence",
    )
    assert_legible(*plots(adaptive, *names))


def staircases(rng, guess=0.25, trials=150):
    """One step down after a correct answer and two steps up after an error, with steps of unequal size."""
    rows = []
    for participant, threshold in enumerate([0.04, 0.08, 0.16, 0.32]):
        level = 0.3
        for _ in range(trials):
            correct = rng.random() < guess + (0.98 - guess) * (1 - 0.5 ** ((level / threshold) ** 2.5))
            rows.append((participant, round(level, 5), rng.choice(list("dfjk")), "correct" if correct else "error"))
            level *= 1.15 ** (rng.uniform(0.7, 1.3) * (-1 if correct else 2))
    return pd.DataFrame(rows, columns=["participant", "contrast", "response", "correct"])


@pytest.mark.parametrize("easier", ["higher", "lower"])
def test_another_programs_staircases_are_recognised_and_fitted(easier):
    trials, truths = staircases(np.random.default_rng(0)), np.array([0.04, 0.08, 0.16, 0.32])
    if easier == "lower":
        trials["contrast"], truths = 0.01 / trials["contrast"], 0.01 / truths
    report = pareidolab.analyze(trials, guess_rate=0.25, within="contrast")
    table = report.tables["psychometric"]
    assert table["threshold"].to_numpy() == pytest.approx(truths, rel=0.15)
    assert (table["ci_low"] < table["threshold"]).all()
    assert table["guess"].to_numpy() == pytest.approx(0.25)
    assert "curve" not in report.tables
    assert "QUEST" not in " ".join(report.method)


def test_a_participant_without_one_of_the_tracks_is_fitted_but_not_tested():
    rng = np.random.default_rng(0)
    trials = pd.concat([staircases(rng, 0.5, 60).assign(pose=pose) for pose in ("up", "down")], ignore_index=True)
    report = pareidolab.analyze(trials.iloc[:-60], response="correct", within="contrast,pose")
    assert len(report.tables["psychometric"]) == 7
    assert effect(report, "pose", "log_threshold")["n"] == 3
    assert "down" in report.tables["quality"].set_index("participant").loc["3", "flags"]


def test_many_levels_that_no_staircase_chose_are_refused():
    trials = staircases(np.random.default_rng(0)).sample(frac=1, random_state=0)
    with pytest.raises(UserError, match="unless a staircase chose them"):
        pareidolab.analyze(trials, response="correct", within="contrast")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"guess_rate": 4}, "at most 0.5, not 4"), ({"guess_rate": 0.5, "response": "rating"}, "goes with")],
)
def test_an_impossible_guess_rate_is_refused(options, message):
    with pytest.raises(UserError, match=message):
        pareidolab.analyze(staircases(np.random.default_rng(0), trials=5), within="contrast", **options)


def test_constant_levels_give_accuracy_d_prime_and_psignifits_thresholds():
    theirs = pd.read_csv(ROOT / "tests/reference/psychophysics/psignifit.csv").head(4)
    rows = [
        (participant, float(level), int(trial < int(yes)))
        for participant, row in theirs.iterrows()
        for level, yes in zip(row["levels"].split(), row["yes"].split(), strict=True)
        for trial in range(30)
    ]
    trials = pd.DataFrame(rows, columns=["participant", "contrast", "correct"]).sample(frac=1, random_state=0)
    tables = pareidolab.analyze(trials, response="correct", within="contrast").tables
    assert tables["psychometric"]["threshold"].to_numpy() == pytest.approx(theirs["threshold"].to_numpy(), rel=0.04)
    first = tables["forced_choice"].iloc[0]
    assert first["correct"] == int(theirs["yes"][0].split()[0])
    assert first["d_prime"] == pytest.approx(2**0.5 * stats.norm.ppf((first["correct"] + 0.5) / 31), abs=1e-4)
    assert "curve" in tables


def test_d_prime_with_four_alternatives_is_that_of_the_largest_of_four_impressions():
    impressions = np.random.default_rng(0).normal([1.5, 0, 0, 0], 1, (100_000, 4))
    correct = np.sum(impressions.argmax(axis=1) == 0, keepdims=True)
    assert forced_choice_d_prime(correct, np.array([1e5]), 0.25) == pytest.approx(1.5, abs=0.02)


@pytest.mark.parametrize("shares", [[0.1, 0.3, 0.7, 0.9], [0.1, 0.9, 0.8, 0.4]], ids=["rising", "peaked"])
def test_only_a_monotonic_curve_without_noise_trials_gets_a_function(shares):
    trials = crossing(participant=range(3), morph=[10, 20, 30, 40], trial=range(20))
    trials["response"] = (trials.pop("trial") < 20 * np.array(shares)[trials["morph"] // 10 - 1]).astype(int)
    tables = pareidolab.analyze(trials.sample(frac=1, random_state=0), response="yes-no", within="morph").tables
    if shares[-1] < 0.5:
        assert "psychometric" not in tables
    else:
        assert tables["psychometric"]["threshold"].to_numpy() == pytest.approx(25, abs=1)


def test_a_guesser_is_marked_and_has_no_upper_limit():
    trials = crossing(participant=range(4), contrast=[0.02, 0.05, 0.1, 0.2, 0.4], trial=range(20))
    accuracy = np.where(trials["participant"] == 3, 0.5, 0.5 + 0.5 * (trials["contrast"] > 0.06))
    trials["correct"] = (trials.pop("trial") < 20 * accuracy).astype(int)
    report = pareidolab.analyze(trials.sample(frac=1, random_state=0), response="correct", within="contrast")
    table = report.tables["psychometric"]
    assert table["outside_levels"].tolist() == ["", "", "", "above"]
    assert table["ci_high"].isna().tolist() == [False, False, False, True]
    assert "one lay above the tested levels" in " ".join(report.findings)


def test_the_test_of_thresholds_allows_for_images_that_everyone_finds_easy():
    """The images of one condition happen to be easier. Without their names, that looks like an effect."""
    trials, rng = (
        crossing(participant=range(30), category=["a", "b"], contrast=[0.05, 0.1, 0.2], image=range(6)),
        np.random.default_rng(1),
    )
    item = np.arange(len(trials)) % 36
    evidence = 0.7 * trials["contrast"] / 0.1 + rng.normal(0, 1, 36)[item] + rng.normal(0, 0.4, len(trials))
    trials = trials.drop(columns="image").assign(correct=(evidence > 0).astype(int)).sample(frac=1, random_state=0)
    unnamed, named = (
        effect(pareidolab.analyze(table, response="correct", within="category,contrast"), "category", "log_threshold")
        for table in (trials, trials.assign(stimulus=item[trials.index]))
    )
    assert named["estimate"] == pytest.approx(unnamed["estimate"])
    assert named["ci_high"] - named["ci_low"] > 2.5 * (unnamed["ci_high"] - unnamed["ci_low"])


def rated_trials(rng):
    """The confidence of patients, and of those with high scores, follows the evidence less closely."""
    trials = crossing(participant=range(16), face_present=[0, 1], trial=range(250)).drop(columns="trial")
    is_patient, score = trials["participant"] % 2, trials["participant"] // 2
    evidence = 1.5 * trials["face_present"] - 0.75 + rng.normal(size=len(trials))
    sureness = np.abs(evidence) + rng.normal(size=len(trials)) * (0.6 * is_patient + 0.1 * score)
    groups = {"group": np.where(is_patient, "patient", "control"), "score": score}
    return trials.assign(response=(evidence > 0).astype(int), sure=1 + np.digitize(sureness, [0.5, 1, 1.5]), **groups)


def test_confidence_is_compared_between_groups_and_related_to_a_score():
    trials = rated_trials(np.random.default_rng(0))
    options = {"between": "group", "covariate": "score", "column": {"confidence": "sure"}}
    report = pareidolab.analyze(trials, response="yes-no", within="face_present", **options)
    assert effect(report, "group", "m_ratio")["ci_high"] < 0
    assert effect(report, "score", "m_ratio")["ci_high"] < 0
    assert any("M-ratio was lower in the patient group" in sentence for sentence in report.answer)
    first, row = trials[trials["participant"] == 0], report.tables["metacognition"].set_index("participant").loc["0"]
    signed = (first["sure"] * (2 * first["response"] - 1)).groupby(first["face_present"])
    assert row["roc_area"] == pytest.approx(stats.mannwhitneyu(signed.get_group(1), signed.get_group(0))[0] / 250**2)
    assert row["m_ratio"] == pytest.approx(1, abs=0.2)


def test_a_missing_meta_d_prime_has_that_participants_own_reason():
    trials = rated_trials(np.random.default_rng(0)).rename(columns={"sure": "confidence"}).query("participant < 4")
    trials["response"] = trials["response"].mask(trials["participant"] == 0, trials["face_present"])
    trials["confidence"] = trials["confidence"].mask(trials["participant"].isin([1, 2]), 1)
    text = " ".join(pareidolab.analyze(trials, response="yes-no", within="face_present").findings)
    assert "could not be estimated for one participant, who made no errors." in text
    assert "could not be estimated for two participants, who used only one rating of confidence." in text


def test_a_slider_of_confidence_after_a_scored_choice_is_divided_into_quartiles():
    rng = np.random.default_rng(0)
    evidence = rng.normal(0.75, 1, 4000)
    trials = {"participant": 1, "correct": evidence > 0, "confidence": np.rint(100 * np.tanh(np.abs(evidence) / 2))}
    report = pareidolab.analyze(pd.DataFrame(trials), response="correct")
    assert report.tables["metacognition"].loc[0, ["d_prime", "m_ratio"]].tolist() == pytest.approx([1.5, 1], abs=0.08)
    assert "divided at their quartiles" in " ".join(report.method)


def test_confidence_without_a_right_answer_says_why_it_has_no_roc():
    trials = rated_trials(np.random.default_rng(0)).head(1500).rename(columns={"sure": "confidence"})
    report = pareidolab.analyze(trials[["participant", "response", "confidence"]], response="yes-no")
    assert dict(report.left_out)["ROC curves and meta-d′"] == "they need trials both with and without a face."


def picked_pairs(values, rng, sets=1):
    """Everyone picks the left image a little too often. Images are paired only within their set."""
    person = np.repeat(np.arange(10), 200)
    first = rng.integers(len(values), size=len(person))
    other = (first + sets * rng.integers(1, len(values) // sets, len(person))) % len(values)
    is_left = rng.random(len(person)) < 0.5
    picked = rng.random(len(person)) < special.expit(values[first] - values[other] + np.where(is_left, 0.3, -0.3))
    images = {"stimulus": [f"i{index:02d}" for index in first], "other_stimulus": [f"i{index:02d}" for index in other]}
    about = {
        "category": np.where(first < len(values) // 2, "a", "b"),
        "stimulus_side": np.where(is_left, "left", "right"),
    }
    return pd.DataFrame({"participant": person, **images, **about, "response": picked.astype(int)})


def test_sampled_pairs_give_scale_values_a_test_of_the_images_and_the_side_bias():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.3, 16) + np.repeat([-0.5, 0.5], 8)
    trials = picked_pairs(values, rng)
    report = pareidolab.analyze(trials, response="pick", within="category")
    table = report.tables["scale_values"].sort_values("stimulus")
    assert table["value"].to_numpy() == pytest.approx(values - values.mean(), abs=0.35)
    assert table["pairs"].sum() == 4000
    found = effect(report, "category", "scale_value")
    assert found["estimate"] == pytest.approx(table.groupby("category")["value"].mean().diff()["b"])
    assert found["sd_first"] == pytest.approx(table["value"][:8].std())
    assert np.isnan(found["effect_size"])
    # The participants agree, so the test is nearly that of the images' values.
    by_images = stats.ttest_ind(table["value"][8:], table["value"][:8])
    assert found["t"] == pytest.approx(by_images.statistic, rel=0.2)
    picked_left = (trials["stimulus_side"] == "left") == (trials["response"] == 1)
    first = report.tables["side_bias"].iloc[0]
    assert first["p"] == pytest.approx(stats.binomtest(picked_left[:200].sum(), 200).pvalue)
    assert "which differed significantly from 50%" in " ".join(report.findings)
    assert_legible(*plots(report, "scale_values"))


def test_unconnected_sets_and_an_unbeaten_image_are_pointed_out():
    rng = np.random.default_rng(0)
    trials = picked_pairs(np.append(30, rng.normal(size=11)), rng, sets=2)
    report = pareidolab.analyze(trials, response="pick", within="category")
    text = " ".join(report.findings)
    assert "two sets that were never paired" in text
    assert "One image won or lost every pair" in text
    assert np.isfinite(report.tables["scale_values"][["value", "ci_low", "ci_high"]]).all().all()

    apart = trials.assign(category=trials["stimulus"].str[1:].astype(int).mod(2).map({0: "a", 1: "b"}))
    report = pareidolab.analyze(apart, response="pick", within="category")
    assert "no common scale" in dict(report.left_out)["Tests of the scale values"]
    assert "effects" not in report.tables


@pytest.mark.parametrize(
    ("settings", "name", "measure"),
    [
        (ADAPTIVE + FACE_AND_NOISE, "face_transform", "log threshold"),
        (SAMPLED, "symmetric", "scale value"),
    ],
    ids=["adaptive", "sampled"],
)
def test_power_for_fitted_values(tmp_path, settings, name, measure):
    study = study_with(tmp_path, settings, images=8, build=False)
    steady = {"people": 6, "simulations": 10, "participant_variation": 0, "picture_variation": 0}
    none, strong = (study.power(effect={name: ratio}, **steady).table.iloc[0] for ratio in (1, 3))
    assert none["power"] <= 0.2 < 0.9 <= strong["power"]
    assert strong["measure"] == measure
    if measure == "log threshold":
        assert strong["mean_estimate"] == pytest.approx(np.log(3), abs=0.2)
    with pytest.raises(UserError, match="--effect template"):
        study.power(effect={"template": 2})


def test_power_for_an_adaptive_yes_no_task_finds_the_planted_ratio(tmp_path):
    study = study_with(tmp_path, ADAPTIVE + 'response = "yes-no"\n', images=20, build=False)
    found = study.power(effect={"face_transform": 2}, people=4, simulations=10).table.iloc[0]
    assert found["mean_estimate"] == pytest.approx(np.log(2), abs=0.25)


def test_power_for_a_classification_image(tmp_path):
    stimuli = '[stimuli]\nkind = "plus-and-minus"\nsize_px = 64\nseed_groups = ["A"]\nimages_per_cell = 150\n'
    whole_study(tmp_path, stimuli + '[trial]\nresponse = "pick"\npairs = "plus-and-minus"\n', build=False)
    none, strong = (
        pareidolab.power(tmp_path, effect={"template": odds}, people=5, simulations=10).table["power"].item()
        for odds in (1, 3)
    )
    assert none <= 0.2 < 0.9 <= strong


def test_power_counts_only_the_trials_that_are_analysed(tmp_path):
    """A subset has less power than all images, and a long training phase adds nothing."""
    settings = '[factors]\nsymmetric = [false, true]\n[session]\nrepetitions = 1\n[trial]\nresponse = "rating"\n'
    training = '[[phases]]\nname = "training"\ntrials = [{ symmetric = true, n = 99 }]\nanalyze = false\n'
    subset = f'[design]\nimages_per_person = 4\n{training}[[phases]]\nname = "test"\n'
    whole, part = (
        study_with(tmp_path / name, settings + more, images=60, build=False)
        .power(effect={"symmetric": 1.4}, people=6, simulations=20)
        .table["power"]
        .item()
        for name, more in (("whole", ""), ("part", subset))
    )
    assert part <= 0.4 < 0.7 <= whole


def test_power_for_a_questionnaire(tmp_path):
    settings = '[factors]\nsymmetric = [false, true]\n[trial]\nresponse = "rating"\n[[questionnaires]]\n'
    study = study_with(tmp_path, settings + 'name = "beliefs"\nitems = "beliefs.csv"\nscale = [1, 5]\n', build=False)
    none, strong = (study.power(effect={"beliefs": ratio}, people=20, simulations=10).table for ratio in (1, 4))
    assert none["power"].item() <= 0.2 < 0.8 <= strong["power"].item()
