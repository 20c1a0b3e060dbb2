"""Other programs' files. The values in cases/programs/ are invented, and each file stands for a kind of fault."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pareidolab

from support.helpers import ROOT, saved
from support.in_process import refusal

CASES = ROOT / "tests/cases/programs"
REFERENCE = pd.read_csv(ROOT / "tests/cases/reference.csv")
MEANS = [1.125, 4.25, 2.5]
YES_NO = ["--response", "yes-no"]
FACE_KEY = ["--column", "response=face_key.keys", "--value", "response:yes=j", "--value", "response:no=f"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def means_of(result):
    return result["curve"]["mean"].tolist()


@pytest.mark.parametrize(
    ("case", "options", "means", "participants", "trials"),
    [
        ("go_on_key.csv", ["--response", "rating"], [3.222], 4, 36),
        (
            "second_question.csv",
            [*YES_NO, "--within", "category", "--only", "question=Was there a face?"],
            [0.8333, 0.25],
            4,
            48,
        ),
        ("other_keyboard", [*YES_NO, "--within", "texture", *FACE_KEY], [0.3333, 0.2917], 4, 48),
        ("no_press.csv", [*YES_NO, "--within", "level"], [0.2083, 0.3333], 4, 96),
        ("no_press.csv", [*YES_NO, "--within", "level", "--value", "rt:=0"], [0.2083, 0.3333], 4, 96),
        ("tied_times.csv", [], [0.475, 1.0806, 0.5917], 4, 1080),
        (
            "id_in_name",
            [
                "--response",
                "rating",
                "--column",
                "condition=trial_type",
                "--within",
                "condition",
                "--column",
                "participant=@file",
            ],
            [3.208, 3.875],
            4,
            48,
        ),
        ("id_hint.csv", ["--response", "rating", "--rt-unit", "ms"], [5.417], 4, 24),
    ],
)
def test_a_case_gives_its_right_means(analyze, case, options, means, participants, trials):
    result = analyze(CASES / case, *options)
    assert means_of(result) == pytest.approx(means, abs=6e-4)
    assert (result.kept["participant"].nunique(), len(result.kept)) == (participants, trials)
    assert result.exclusions.keys() <= {"not selected by --only"}


@pytest.mark.parametrize(
    ("case", "options", "words"),
    [
        ("second_question.csv", [*YES_NO, "--within", "category"], ["Was there a face?", "Are you sure?", "--only"]),
        ("other_keyboard", [*YES_NO, "--within", "texture"], ["hand_check", "face_key", "--only"]),
        ("wide.csv", ["--response", "rating"], ["Qualtrics", "a column for each image"]),
        ("hidden_cause.parquet", ["--within", "texture"], ["Parquet file, a format that cannot be read"]),
        ("eprime.txt", ["--response", "rating"], ["E-Prime", "E-DataAid"]),
        ("eprime.txt", ["--response", "rating", "--within", "pic"], ["E-Prime", "E-DataAid"]),
    ],
)
def test_a_refusal_names_the_real_cause(case, options, words):
    message = refusal("analyze", CASES / case, *options)
    assert [word for word in words if word not in message] == []


def test_an_encoding_that_cannot_be_read_is_not_called_a_missing_column(tmp_path):
    (tmp_path / "data.csv").write_bytes("participant,texture,response\n1,顔、岩,3\n".encode("shift_jis"))
    assert "UTF-8" in refusal("analyze", tmp_path / "data.csv", "--within", "texture")


def test_the_participant_who_left_before_the_task_is_named(analyze):
    printed = analyze(CASES / "other_keyboard", *YES_NO, "--within", "texture", *FACE_KEY).printed
    assert "no answers to that question from 305" in printed


def test_a_question_on_its_own_screen_belongs_to_the_image_before_it(analyze):
    options = [*YES_NO, "--within", "category", "--only", "question=Was there a face?"]
    assert analyze(CASES / "second_question.csv", *options).kept["stimulus"].tolist()[:2] == [
        "face0.jpg",
        "object1.jpg",
    ]


def test_an_interval_of_a_share_stays_within_0_and_1(analyze):
    result = analyze(CASES / "share_interval.csv", *YES_NO, "--within", "texture")
    assert result["curve"]["ci_high"].max() == 1
    assert result["curve"]["ci_low"].min() >= 0


def test_a_score_on_a_survey_row_is_the_participants(analyze):
    effects = analyze(CASES / "score_row.csv", "--response", "rating", "--covariate", "belief")["effects"]
    row = effects.query("effect == 'belief' and measure == 'level'").iloc[0]
    assert (row["estimate"], row["n"]) == (pytest.approx(1.348, abs=6e-4), 8)


@pytest.mark.parametrize("code", [0, -1, -999])
def test_a_code_for_no_time_excludes_no_answer(analyze, tmp_path, code):
    trials = pd.read_csv(CASES / "no_press.csv").replace({"rt": {0.0: code}})
    result = analyze(saved(trials, tmp_path / "data.csv"), *YES_NO, "--within", "level")
    assert means_of(result) == pytest.approx([0.2083, 0.3333], abs=1e-4)


def test_a_high_code_for_no_time_is_asked_about(analyze, tmp_path):
    trials = pd.read_csv(CASES / "no_press.csv").replace({"rt": {0.0: 140}})
    options = [saved(trials, tmp_path / "data.csv"), *YES_NO, "--within", "level"]
    assert "--value rt:=" in refusal("analyze", *options)
    assert len(analyze(*options, "--value", "rt:=140").kept) == 96


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.sampled_from([0.01, 1 / 60, 0.1]), st.integers(12, 400), st.integers(1, 3))
def test_coarse_times_never_make_rows_copies_and_a_real_copy_counts_once(
    tmp_path_factory, seed, step_s, length, blocks
):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("coarse")
    for block in range(blocks):
        times = (rng.normal(0.7, 0.1, length) / step_s).round() * step_s
        columns = {
            "filter_width": np.resize([2, 8], length),
            "response": rng.integers(2, size=length),
            "rt": times.round(4),
        }
        path = saved(pd.DataFrame({"participant": "p1", **columns}), folder / f"p1_block{block + 1}.csv")
    shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    excluded = pareidolab.analyze(folder).tables["trials"]["excluded"]
    assert excluded.value_counts().to_dict() == {"": blocks * length, "second copy of a session": length}


def test_a_participant_is_named_by_their_folder(analyze, tmp_path):
    for participant, trials in REFERENCE.groupby("participant"):
        saved(trials.drop(columns="participant"), tmp_path / participant / "data.csv")
    assert "--column participant=@file" in refusal("analyze", tmp_path / "p*")
    result = analyze(tmp_path / "p*", "--column", "participant=@folder")
    assert (means_of(result), sorted(set(result.kept["participant"]))) == (MEANS, ["p1", "p2", "p3", "p4"])


def test_the_blocks_in_a_files_name_are_not_part_of_the_id(analyze, tmp_path):
    for (participant, block), trials in REFERENCE.groupby(["participant", REFERENCE["trial"] > 3]):
        saved(trials.drop(columns="participant"), tmp_path / f"data/{participant}_block{block + 1}.csv")
    assert analyze(tmp_path / "data", "--column", "participant=@file")["curve"]["n"].tolist() == [4] * 3


def test_a_level_that_is_named_as_a_condition_is_no_practice(analyze, tmp_path):
    path = saved(
        REFERENCE.assign(stage=np.where(REFERENCE["trial"] > 3, "transfer", "training")), tmp_path / "data.csv"
    )
    assert analyze(path, "--within", "stage").exclusions == {}


def test_a_column_of_questions_in_a_spreadsheet_is_not_pooled(analyze, tmp_path):
    both = pd.concat([REFERENCE.assign(question="faces"), REFERENCE.assign(question="sure", response=1)])
    path = saved(both.drop(columns="trial"), tmp_path / "data.csv")
    assert '--only "question=' in refusal("analyze", path)
    assert means_of(analyze(path, "--only", "question=faces")) == MEANS


def jspsych_file(path, screens_of_trial):
    rows = []
    for participant, trials in REFERENCE.groupby("participant"):
        welcome = {"trial_type": "html-button-response", "stimulus": "<p>Welcome to the study.</p>", "response": 0}
        screens = [welcome, *(screen for trial in trials.itertuples() for screen in screens_of_trial(trial))]
        shared = {"subject": participant, "rt": 900, "time_elapsed": 1}
        rows += [shared | screen | {"trial_index": index} for index, screen in enumerate(screens)]
    path.write_text(json.dumps(rows))
    return path


def test_a_button_that_only_goes_on_is_no_rating(analyze, tmp_path):
    def screens(trial):
        rated = {"trial_type": "image-button-response", "stimulus": f"{trial.stimulus}.png", "response": trial.response}
        return [{"trial_type": "html-button-response", "stimulus": "<p>Click to go on.</p>", "response": 0}, rated]

    result = analyze(jspsych_file(tmp_path / "data.json", screens), "--response", "rating")
    assert means_of(result) == pytest.approx([np.mean(MEANS)])


def test_two_questions_on_the_same_kind_of_screen_are_not_pooled(analyze, tmp_path):
    def screens(trial):
        shown = {"trial_type": "image-slider-response", "stimulus": f"{trial.stimulus}.png"}
        return [shown | {"response": trial.response}, shown | {"response": 50 + trial.trial}]

    options = [jspsych_file(tmp_path / "data.json", screens), "--response", "rating"]
    assert "image-slider-response 2" in refusal("analyze", *options)
    assert means_of(analyze(*options, "--only", "question=image-slider-response 1")) == pytest.approx([np.mean(MEANS)])


def test_one_question_of_a_form_is_chosen(analyze, tmp_path):
    def screens(trial):
        return [
            {
                "trial_type": "survey-likert",
                "stimulus": f"{trial.stimulus}.png",
                "response": {"sure": 1, "face": trial.response},
            }
        ]

    options = [jspsych_file(tmp_path / "data.json", screens), "--response", "rating"]
    assert "response.sure, response.face" in refusal("analyze", *options)
    assert means_of(analyze(*options, "--column", "response=response.face")) == pytest.approx([np.mean(MEANS)])


def gorilla_export(builder, with_confidence=False):
    """An export as Gorilla's two task builders write it, with practice, fixation, slider moves and its last line."""
    kind, prefix = ("Zone Type", "") if builder == 1 else ("Response Type", "Spreadsheet: ")
    final, moved, passed = (
        ("response_slider_endValue", "response_slider_value", "fixation")
        if builder == 1
        else ("response", "action", "continue")
    )
    rows = []
    for participant, trials in REFERENCE.groupby("participant"):
        who = {"Participant Public ID": f"prolific-{participant}", "Participant Private ID": f"70{participant[1]}"}
        rows.append(who | {"Trial Number": "BEGIN TASK", kind: "" if builder == 1 else "info", "Response": "BEGIN"})
        for display, shown in (("Practice", trials.head(1)), ("Main", trials)):
            for trial in shown.itertuples():
                about = who | {"Trial Number": trial.trial, "Display": display, "Reaction Time": trial.rt * 1000}
                about |= {f"{prefix}filter_width": trial.filter_width, f"{prefix}photo": f"{trial.stimulus}.png"}
                screens = [("cross", passed, ""), ("rate", moved, 9), ("rate", final, trial.response)]
                screens += [("sure", final, trial.trial)] if with_confidence else []
                rows += [
                    about | {"Screen Name": screen, kind: row, "Response": answer} for screen, row, answer in screens
                ]
    return pd.DataFrame(rows).rename_axis("Event Index").to_csv() + "END OF FILE"


@pytest.mark.parametrize("builder", [1, 2])
def test_gorillas_exports(analyze, tmp_path, builder):
    (tmp_path / "task.csv").write_text(gorilla_export(builder))
    result = analyze(tmp_path / "task.csv")
    assert (means_of(result), result.exclusions) == (MEANS, {"practice": 4})
    assert result.kept["rt"].tolist() == pytest.approx(REFERENCE["rt"].tolist())
    assert result.kept["stimulus"].tolist() == (REFERENCE["stimulus"] + ".png").tolist()
    assert "prolific-" not in result.report + (result.folder / "tables/trials.csv").read_text()
    (tmp_path / "task.csv").write_text(gorilla_export(builder, with_confidence=True))
    assert "'Main/rate' (24 trials), 'Main/sure' (24 trials)" in refusal("analyze", tmp_path / "task.csv")
    assert means_of(analyze(tmp_path / "task.csv", "--only", "question=rate")) == MEANS


def test_the_table_that_e_prime_exports(analyze, tmp_path):
    names = {"participant": "Subject", "trial": "Block", "response": "Ask.RESP", "rt": "Ask.RT"}
    table = REFERENCE.assign(rt=REFERENCE["rt"] * 1000, ExperimentName="Look", Running="MainList").rename(columns=names)
    table = pd.concat([table.head(1).assign(Running="PracList", Block=0), table]).assign(**{"Go.RESP": "{SPACE}"})
    (tmp_path / "look.txt").write_text("C:\\Data\\look.emrg3\n" + table.to_csv(sep="\t", index=False), "utf-16")
    result = analyze(tmp_path / "look.txt")
    assert (means_of(result), result.exclusions) == (MEANS, {"practice": 1})
    assert result.kept["rt"].tolist() == pytest.approx(REFERENCE["rt"].tolist())


def test_a_bids_data_set_of_another_program(analyze, tmp_path):
    root = tmp_path / "data"
    for participant, trials in REFERENCE.rename(columns={"rt": "response_time", "stimulus": "stim_file"}).groupby(
        "participant"
    ):
        (root / f"sub-{participant}/beh").mkdir(parents=True)
        for task, added in (("count", 0), ("memory", 3)):
            for run, part in enumerate((trials.head(3), trials.tail(3)), start=1):
                part = part.drop(columns=["participant", "trial"]).assign(response=part["response"] + added)
                part.to_csv(
                    root / f"sub-{participant}/beh/sub-{participant}_task-{task}_run-{run}_beh.tsv",
                    sep="\t",
                    index=False,
                )
    (root / "dataset_description.json").write_text('{"Name": "Looking", "BIDSVersion": "1.10.0"}')
    (root / "participants.tsv").write_text(
        "participant_id\tsite\n" + "".join(f"sub-p{n}\t{'ab'[n % 2]}\n" for n in range(1, 5))
    )
    assert "'count' (24 trials), 'memory' (24 trials)" in refusal("analyze", root)
    result = analyze(root, "--only", "question=count", "--between", "site")
    assert means_of(result) == MEANS
    assert result.kept.groupby("participant")["site"].first().tolist() == list("baba")


def test_a_frame_is_never_written_as_text(monkeypatch):
    monkeypatch.setattr(pd.DataFrame, "to_csv", lambda *_, **__: pytest.fail("the frame went through CSV"))
    frame = REFERENCE.assign(rt=REFERENCE["rt"] / 3, keys=[["a", "b"]] * len(REFERENCE))
    assert pareidolab.analyze(frame).tables["trials"]["rt"].tolist() == frame["rt"].tolist()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text + "Total,,5.944,0,28,28,28,,14.786,0,66,66,66,6020,,,,1200\n",
        lambda text: text + "checked on Monday\n",
        lambda text: text.replace(".thisN", ".This N"),
    ],
    ids=["totals", "remark", "tidied headers"],
)
def test_a_builder_file_gives_the_same_trials_after_a_tidy_up(tmp_path, change):
    original = next(CASES.glob("*/301_look_*.csv"))
    (tmp_path / original.name).write_text(change(original.read_text()))
    options = {"within": "texture", "response": "yes-no", "column": "response=face_key.keys"}
    before, after = (
        pareidolab.analyze(path, value=["response:yes=j", "response:no=f"], **options).tables["trials"]
        for path in (original, tmp_path / original.name)
    )
    assert len(before) == 12
    pd.testing.assert_frame_equal(before, after)


def image_and_question_screens(folder, image_is_answered, question):
    """Writes jsPsych files in which only the image's row has the condition. Faces are rated 6, and objects 2."""
    for participant in ("s1", "s2", "s3"):
        rows = []
        for number, category in enumerate(["face", "object"] * 4):
            image = {"trial_type": "image-button-response", "stimulus": f"img/{number}.jpg", "category": category}
            answer = {"response": number // 2 % 2, "rt": 600 + number} if image_is_answered else {}
            rating = 6 if category == "face" else 2
            is_form = "survey" in question["trial_type"]
            asked = {"response": json.dumps({"Q0": rating}) if is_form else rating, "rt": 900 + number}
            rows += [{"trial_type": "html-keyboard-response", "stimulus": "+"}, image | answer, question | asked]
        rows.append({"trial_type": "survey-text", "response": '{"age": "23"}', "rt": 5000})
        table = pd.DataFrame(rows).assign(subject=participant, trial_index=range(len(rows)), time_elapsed=0)
        table["rt"] += int(participant[1])
        table.to_csv(folder / f"{participant}.csv", index=False)


SLIDER = {"trial_type": "html-slider-response", "stimulus": "<p>How sure?</p>"}


@pytest.mark.parametrize("question", [SLIDER, {"trial_type": "survey-likert"}])
def test_a_question_on_its_own_screen_has_the_conditions_of_its_image(tmp_path, question):
    image_and_question_screens(tmp_path, False, question)
    report = pareidolab.analyze(tmp_path, response="rating", within="category")
    assert means_of(report.tables) == [6, 2]
    assert report.tables["trials"]["stimulus"].nunique() == 8


def test_a_second_question_without_conditions_is_not_dropped_in_silence(tmp_path):
    image_and_question_screens(tmp_path, True, SLIDER)
    options = {"response": "rating", "within": "category"}
    with pytest.raises(pareidolab.UserError, match="several questions"):
        pareidolab.analyze(tmp_path, **options)
    assert means_of(pareidolab.analyze(tmp_path, only={"question": "How sure?"}, **options).tables) == [6, 2]


@pytest.mark.parametrize("code", [999, -99])
def test_a_code_for_a_missing_rating_is_not_averaged(code):
    ratings = pd.DataFrame({"participant": np.repeat([1, 2], 4), "response": [1, 7, 4, code, 3, 5, 2, 6]})
    with pytest.raises(pareidolab.UserError, match=f"--value response:={code}"):
        pareidolab.analyze(ratings, response="rating")
    assert means_of(pareidolab.analyze(ratings, response="rating", value=f"response:={code}").tables) == [4]
    kept = pareidolab.analyze(ratings, response="rating", value=f"response:{code}={code}")
    assert means_of(kept.tables) == [(28 + code) / 8]
