"""The recognition paradigm, from importing faces to the report."""

import shutil
import time

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from scipy import stats
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA

import pareidolab
from pareidolab import Study
from pareidolab.analysis.papers.otoole.detection import detection_table, pearson, split_half_reliability
from pareidolab.analysis.papers.otoole.principal_components import factor_analysis
from pareidolab.errors import UserError
from pareidolab.experiment.simulated.player import simulate
from pareidolab.experiment.simulated.recognition import RecognisingPeople, distinctiveness
from pareidolab.formats.images import read_image
from pareidolab.formats.recognition import VIEWS
from pareidolab.machine_observer.observers import view_rbf
from pareidolab.machine_observer.recognise import roc_table, transfers_of
from pareidolab.plotting import render
from pareidolab.settings.models import ViewRbfSettings
from pareidolab.stimuli.faces.alignment import Photograph, align
from pareidolab.stimuli.faces.face_set import import_faces
from pareidolab.study import StudyFolder

from support.helpers import analysed, change, saved, validate_bids
from support.in_process import succeeds
from support.recognition import recognition_study
from support.virtual_lab import wait_for


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = recognition_study(tmp_path_factory.mktemp("recognition"), 72)
    simulate(study)
    Study(study.folder).observe("view-rbf")
    return study


@pytest.fixture(scope="module")
def trials(study):
    return pd.concat(
        (pd.read_csv(path, dtype=str) for path in sorted(study.sessions.glob("sim*.csv"))), ignore_index=True
    )


@pytest.fixture(scope="module")
def results(study):
    return analysed(study.sessions)


def test_the_preset_spells_out_the_defaults(tmp_path):
    settings = StudyFolder.create(tmp_path, "recognition").settings
    # Without `centre_on`, a study keeps the crop of release 0.2.0.
    assert settings == type(settings)(stimuli={"centre_on": "face"})


def test_the_import_takes_the_right_views_and_names_what_is_missing(tmp_path):
    study = recognition_study(tmp_path, 12)
    original = read_image(tmp_path / "faces/neutral_left_profile/007_01.png")
    np.testing.assert_array_equal(read_image(study.stimuli / "profile/007_profile.png"), original)
    import_faces(change(study, stimuli={"mask": "oval"}), tmp_path / "faces")
    masked = read_image(study.stimuli / "profile/007_profile.png")
    assert (masked[0, 0], masked[64, 64]) == (128, original[64, 64])
    (tmp_path / "faces/neutral_left_profile/007_01.png").unlink()
    with pytest.raises(UserError, match=r"has 11 identities.*needs 12.*\nIncomplete: 007 \(no profile view\)"):
        import_faces(study, tmp_path / "faces")


def test_alignment_undoes_known_shifts_and_scales():
    rng, images = np.random.default_rng(0), []
    truth = np.column_stack([rng.uniform(0.45, 0.55, (15, 2)), rng.uniform(0.93, 1.07, 15)])
    for x, y, side in truth:
        images.append(Image.new("L", (192, 192), 220))
        for dx, dy, radius, level in (
            (0, 0, 0.22, 140),
            (-0.08, -0.05, 0.03, 20),
            (0.08, -0.05, 0.03, 20),
            (0, 0.1, 0.04, 60),
        ):
            centre = 192 * np.array([x + side * dx, y + side * dy])
            ImageDraw.Draw(images[-1]).ellipse(
                [*(centre - 192 * side * radius), *(centre + 192 * side * radius)], level
            )
    found = np.array([[placed.x, placed.y, placed.side] for placed in align(list(map(Photograph, images)))])
    assert ((found - truth).std(axis=0) < [0.006, 0.006, 0.02]).all()


def test_with_90_observers_each_face_is_old_and_new_five_times_in_every_cell(trials):
    tests = trials.query("phase == 'test'")
    cells = tests.groupby(["identity", "learn_view", "view", "status"]).size()
    assert (len(cells), set(cells)) == (72 * 9 * 2, {5})
    for _, own in trials.groupby("participant"):
        learned = own.query("phase == 'learn'")
        assert set(learned["view"]) == set(own["learn_view"])
        assert sorted(learned["identity"]) == sorted(own.query("phase == 'test' and status == 'old'")["identity"])
    raters = trials.query("phase == 'rating'").drop_duplicates("participant")
    assert raters["view"].value_counts().to_dict() == dict.fromkeys(VIEWS, 10)
    assert (raters["view"] != raters["learn_view"]).all()


@pytest.mark.parametrize("observers", [1, 7, 20, 44, 89])
def test_other_numbers_of_observers_are_as_even_as_they_can_be(trials, observers):
    tests = trials[(trials["participant"] <= f"sim{observers:02d}") & (trials["phase"] == "test")]
    counts = tests.groupby(["identity", "learn_view", "view", "status"]).size().to_numpy()
    assert counts.max() - (counts.min() if len(counts) == 72 * 18 else 0) == 1


@pytest.mark.slow
def test_a_whole_session_in_a_window_measures_exposure_and_flags_an_interruption(lab, tmp_path):
    study = recognition_study(tmp_path, 12, session={"exposure_s": 0.5, "blank_s": 0.05})
    with lab.session(study.folder, "p1") as sitting:
        sitting.start()
        sitting.wait_for_trial(2)
        sitting.process.kill()
    with lab.session(study.folder, "p1") as sitting:
        sitting.start()
        sitting.wait_for_trial(3)
        lab.press("f")
        wait_for(lambda: len(sitting.rows()) == 6, "the end of learning")
        sitting.start()
        tested = sitting.sidecar()["trial_order"][6:18]
        sitting.answer(*({"old": "f", "new": "j"}[trial["status"]] for trial in tested))
        time.sleep(0.1)
        sitting.start()
        sitting.answer(*[1, 2, 3] * 4)
        sitting.finish()
    rows = pd.read_csv(sitting.path)
    assert rows["phase"].tolist() == ["learn"] * 6 + ["test"] * 12 + ["rating"] * 12
    assert rows["exposure_s"][:6].between(0.47, 0.56).all()
    assert rows["exposure_s"][:6].nunique() > 1
    assert rows["response"][:6].isna().all()
    assert rows["response"][6:].tolist() == [*rows["status"][6:18], *"123" * 4]
    results = analysed(sitting.path, min_rt=0)
    assert "learning phase was interrupted" in results.notes[0]
    assert results.tables["observers"]["learning_interrupted"].all()
    assert "The next participant goes to group three_quarter 0." in succeeds("status", "--study", study.folder)
    succeeds("export", "--study", study.folder, "--out", tmp_path / "bids")
    validate_bids(tmp_path / "bids")


def test_the_model_on_inner_products_equals_the_model_on_pixels():
    rng = np.random.default_rng(0)
    learned = rng.normal(size=(24, 40))
    tested = learned @ rng.normal(size=(40, 40)) / 6 + rng.normal(size=(24, 40))
    outcome = view_rbf.run_roles(view_rbf.InnerProducts.of(learned, tested), np.arange(24), (1.0, 0.25), mapped=True)

    def layer(centres, width):
        epsilon = 1 / (np.sqrt(2) * width * pdist(centres).mean())
        return RBFInterpolator(centres, np.eye(len(centres)), kernel="gaussian", epsilon=epsilon, degree=-1)

    mapped = tested[12:] @ np.linalg.pinv(tested[:6]) @ learned[:6]
    face_space = layer(learned[6:12], 1.0)
    familiarity = layer(face_space(learned[6:18]), 0.25)(face_space(mapped)).std(axis=1)
    np.testing.assert_allclose(outcome.familiarity[0], familiarity, rtol=1e-5)
    np.testing.assert_allclose(outcome.map_quality[0], 1 - np.diag(cdist(mapped, learned[12:], "cosine")), atol=1e-7)
    areas = [stats.mannwhitneyu(row[:6], row[6:]).statistic / 36 for row in outcome.familiarity]
    assert outcome.roc_area == pytest.approx(np.mean(areas))


def test_views_that_are_linear_in_a_latent_transfer_perfectly_and_shuffled_ones_at_chance():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(72, 10))
    transfers = transfers_of({view: latent @ rng.normal(size=(10, 200)) for view in VIEWS})
    table = pd.DataFrame(roc_table(transfers, 72, ViewRbfSettings(draws=4), rng))
    assert (table["roc_area"] > 0.999).all()
    assert table["shuffled"].mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.slow
def test_the_model_on_rendered_heads(shared, tmp_path):
    study = StudyFolder.create(tmp_path, "recognition")
    assert "kept in their frames" in import_faces(study, shared / "data/rendered_heads").remarks[0]
    table = Study(tmp_path).observe("view-rbf").roc.groupby("turn_deg").mean(numeric_only=True)
    assert table["roc_area"].tolist() == pytest.approx([1, 0.70, 0.63], abs=0.025)
    assert (table["without_mapper"][[45, 90]] < 0.57).all()


def test_d_prime_and_criterion_by_hand():
    answers = {"status": ["old"] * 5 + ["new"] * 5, "response": ["old"] * 6 + ["new"] * 4, "cell": 1}
    (row,) = detection_table(pd.DataFrame(answers), ["cell"]).itertuples()
    hit, false_alarm = stats.norm.ppf([5.5 / 6, 1.5 / 6])
    assert (row.d_prime, row.criterion) == pytest.approx((hit - false_alarm, -(hit + false_alarm) / 2))


@pytest.mark.parametrize("face_sd", [0, 0.5, 1])
def test_the_split_half_reliability_is_that_of_a_real_retest(face_sd):
    rng = np.random.default_rng(0)
    half = rng.normal(1, face_sd, 3000) / 2

    def study():
        hits, false_alarms = rng.binomial(20, stats.norm.cdf([half, -half]))
        faces = pd.DataFrame({"hits": hits, "false_alarms": false_alarms, "old_trials": 20, "new_trials": 20})
        return faces, stats.norm.ppf((hits + 0.5) / 21) - stats.norm.ppf((false_alarms + 0.5) / 21)

    (faces, first), (_, second) = study(), study()
    assert split_half_reliability(faces, rng) == pytest.approx(np.corrcoef(first, second)[0, 1], abs=0.05)


def test_the_correlations_interval_is_scipys():
    first, second = np.random.default_rng(0).normal(size=(2, 30))
    ours, theirs = pearson(pd.Series(first), pd.Series(first + second)), stats.pearsonr(first, first + second)
    assert [ours[name] for name in ("r", "p", "ci_low", "ci_high")] == pytest.approx(
        [*theirs, *theirs.confidence_interval()]
    )


def test_known_d_prime_is_recovered(study, tmp_path):
    shutil.copytree(study.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("sessions"))
    copy = StudyFolder.open(tmp_path / "copy")
    simulate(copy, 89, model=RecognisingPeople((1.2, 0.8, 0.2), 0, face_sd=0, person_sd=0, criterion_sd=0))
    tables = analysed(copy.sessions).tables
    observers = tables["observers"]
    turn = (observers["learn_view"].map(VIEWS.index) - observers["test_view"].map(VIEWS.index)).abs()
    assert observers.groupby(turn)["d_prime"].mean().tolist() == pytest.approx([1.2, 0.8, 0.2], abs=0.14)
    assert observers.groupby(turn)["criterion"].mean().tolist() == pytest.approx([-0.2, 0.25, 0.25], abs=0.08)
    # The paper's own degrees of freedom.
    assert tables["anova"][["df1", "df2"]].head(3).to_numpy().tolist() == [[2, 86], [2, 172], [4, 172]]


def test_the_method_says_what_the_import_did_and_which_measures_did_not_load(results):
    assert "The images kept their original framing." in results.subsections["Stimuli"][0]
    assert "but not for the model's recognisability or view-map quality" in results.findings[-1]


def test_the_planted_factor_is_recovered_in_every_view(results):
    first = results.tables["factor_loadings"].query("axis == 1").set_index("measure")
    assert (first.loc["human_recognition", "loading"] > 0.7).all()
    assert (first.loc["human_typicality", "loading"] < -0.7).all()
    for _, scores in results.tables["factor_scores"].groupby("learn_view"):
        assert np.corrcoef(scores["axis_1"], [distinctiveness(face, 0) for face in scores["identity"]])[0, 1] > 0.7
    assert (results.tables["projection_correlations"].query("axis == 1")["r"] > 0.5).all()
    assert len(results.tables["face_correlations"]) == 9
    assert [plot.name for plot in results.plots if render(plot.draw)] == [
        "fig02_transfer",
        "model_roc",
        "face_correlations",
        "factor_loadings",
    ]


def test_on_pure_noise_the_first_axis_passes_in_about_five_percent():
    rng = np.random.default_rng(0)
    runs = [factor_analysis(rng.normal(size=(72, 4)), rng, permutations=200) for _ in range(200)]
    assert np.mean([run.p[0] < 0.05 for run in runs]) == pytest.approx(0.05, abs=0.03)
    assert np.mean([run.is_stable[:, 0] for run in runs]) < 0.05
    assert np.mean([abs(run.loadings) > run.paper_threshold for run in runs]) == pytest.approx(0.5, abs=0.06)


def test_components_match_scikit_learn_and_are_matched_in_order_and_sign():
    rng = np.random.default_rng(0)
    one, other = rng.normal(size=(2, 500, 1))

    def solution(first_noise, second_noise):
        measures = np.hstack([one * [1, -1], other * [1, 1]]) + rng.normal(size=(500, 4)) * np.repeat(
            [first_noise, second_noise], 2
        )
        return measures, factor_analysis(measures, rng, 100)

    measures, reference = solution(0.2, 0.8)
    theirs = PCA().fit(stats.zscore(measures))
    np.testing.assert_allclose(reference.variance, theirs.explained_variance_ratio_)
    np.testing.assert_allclose(abs(reference.scores), abs(theirs.transform(stats.zscore(measures))), atol=1e-9)
    matched = solution(0.8, 0.2)[1].matched_to(reference)
    assert matched.place[:2].tolist() == [2, 1]
    assert all(np.corrcoef(matched.scores[:, axis], reference.scores[:, axis])[0, 1] > 0.7 for axis in (0, 1))


def test_parts_of_a_study_run_with_the_rest_left_out(study, trials, results, tmp_path):
    assert "only machine sessions" in analysed(study.sessions / "view-rbf.csv").left_out[0][1]
    columns = ["participant", "learn_view", "identity", "view", "status", "response", "rt"]
    loose = analysed(saved(trials.query("phase == 'test'")[columns], tmp_path / "lab.csv"))
    pd.testing.assert_frame_equal(loose.tables["anova"], results.tables["anova"])
    assert "view-rbf" in dict(loose.left_out)["Factor analysis"]
    other = pd.read_csv(study.sessions / "view-rbf.csv", dtype=str).assign(stimulus_sha256="0" * 64)
    mismatched = analysed(*study.sessions.glob("sim0*.csv"), saved(other, tmp_path / "model.csv"))
    assert "hashes differ" in dict(mismatched.left_out)["Factor analysis"]


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_new_study_keeps_the_nose_of_every_profile_inside_the_oval(shared, tmp_path, side):
    faces = pd.read_csv(shared / "data/london_faces/manifest.csv", dtype=str)
    faces = faces[pd.factorize(faces["identity"])[0] < 24]
    (tmp_path / "faces/images").mkdir(parents=True)
    faces.to_csv(tmp_path / "faces/manifest.csv", index=False)
    for file in faces["file"]:
        shutil.copy(shared / "data/london_faces" / file, tmp_path / "faces" / file)
    settings = {"side": side, "identities": 12, "size_px": 100}
    study = pareidolab.Study.create(tmp_path / "study", "recognition", stimuli=settings)
    study.make_stimuli(tmp_path / "faces")
    for file in study.manifest.query("view == 'profile'")["file"]:
        with Image.open(file) as image:
            red, _, blue = np.asarray(image, int)[30:80].transpose(2, 0, 1)
        # Skin is redder than the grey background, and the oval begins 12% of the side from the edge.
        has_skin = (red - blue > 22).sum(axis=0) >= 2
        assert 12 < np.argmax(has_skin if side == "left" else has_skin[::-1]) < 30
