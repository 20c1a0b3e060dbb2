"""`run`, `status`, `analyze` and `export` have one rule for who took part, and in which trials."""

import json
import shutil
import threading

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pareidolab.errors import UserError
from pareidolab.experiment.simulated.player import simulate

from support.helpers import ROOT, change, enrolled, make_study, saved, sit
from support.in_process import outcome, refusal, succeeds

REFERENCE = pd.read_csv(ROOT / "tests/cases/reference.csv")
STORED = ROOT / "tests/releases/0.1.0"


def counts_by_command(folder, *options):
    """Each command's trials for each person, or None where it refuses."""
    counts = dict.fromkeys(["status", "analyze", "export"])
    worked, text = outcome("status", "--study", folder, *options)
    if worked:
        lines = [line.partition("  human  ") for line in text.splitlines() if "  human  " in line]
        listed = {who.strip(): int(rest.split()[1].split("/")[0]) for who, _, rest in lines}
        counts["status"] = {who: trials for who, trials in listed.items() if trials}
    for name in ("results", "bids"):
        shutil.rmtree(folder / name, ignore_errors=True)
    if outcome("analyze", "--study", folder, *options)[0]:
        trials = pd.read_csv(folder / "results/tables/trials.csv", dtype=str)
        counts["analyze"] = trials[trials["excluded"].isna()]["participant"].value_counts().to_dict()
    if outcome("export", "--study", folder, *options)[0]:
        people = pd.read_csv(folder / "bids/participants.tsv", sep="\t", dtype=str)
        counts["export"] = {
            who: len(pd.read_csv(next(folder.glob(f"bids/{subject}/beh/*.tsv")), sep="\t"))
            for subject, who in zip(people["participant_id"], people["original_id"], strict=True)
        }
    return counts


def assert_all_say(folder, expected, *options):
    assert counts_by_command(folder, *options) == dict.fromkeys(["status", "analyze", "export"], expected)


def keep_first_trials(path, count):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[: count + 1]))


def copy_pair(path, stem):
    for suffix in (".csv", ".json"):
        shutil.copy(path.with_suffix(suffix), path.with_name(stem + suffix))
    return path.with_name(f"{stem}.csv")


def second_person_under_one_id(study, tmp_path):
    """As when another station's files are brought in, and the system asks for a new name."""
    station = shutil.copytree(study.folder, tmp_path / "station")
    sit(study, "A01")
    other = sit(type(study).open(station), "A01", trials=5, first_rt=2.5).path
    for suffix in (".csv", ".json"):
        shutil.copy(other.with_suffix(suffix), study.sessions / f"A01b{suffix}")
    return study.sessions / "A01b.csv"


@pytest.mark.parametrize("with_its_sidecar", [True, False])
def test_the_fuller_conflict_copy_counts(small_study, with_its_sidecar):
    path = sit(small_study, "A01", trials=2).path
    stale = {own: own.read_bytes() for own in (path, path.with_suffix(".json"))}
    sit(small_study, "A01", trials=4, first_rt=7.5)
    copy = copy_pair(path, "A01 (conflicted copy)")
    if not with_its_sidecar:
        copy.with_suffix(".json").unlink()
    for own, content in stale.items():
        own.write_bytes(content)
    assert_all_say(small_study.folder, {"A01": 6})
    with pytest.raises(UserError, match="already finished"):
        enrolled(small_study, "A01")


def test_a_session_goes_on_from_its_fullest_copy(small_study):
    path = sit(small_study, "A01", trials=4).path
    fuller = shutil.copy(path, path.with_stem("A01 2")).read_bytes()
    keep_first_trials(path, 1)
    assert sit(small_study, "A01", trials=2).done == 6
    assert path.read_bytes().startswith(fuller)


def test_two_people_under_one_id_stop_all_until_one_is_renamed(small_study, tmp_path):
    other = second_person_under_one_id(small_study, tmp_path)
    assert_all_say(small_study.folder, None)
    assert "A01.csv (6 trials), A01b.csv (5 trials)" in refusal("status", "--study", small_study.folder)
    assert_all_say(small_study.folder, {"A01 (A01)": 6, "A01 (A01b)": 5}, "--session", "separate")
    assert enrolled(small_study, "A02").done == 0
    other.write_text(other.read_text().replace("A01,", "A01b,"))
    assert_all_say(small_study.folder, {"A01": 6, "A01b": 5})
    assert sit(small_study, "A01b", trials=1).done == 6


def test_a_renamed_person_is_exported(small_study, tmp_path):
    other = second_person_under_one_id(small_study, tmp_path)
    other.write_text(other.read_text().replace("A01,", "A01b,"))
    assert counts_by_command(small_study.folder)["export"] == {"A01": 6, "A01b": 5}


def test_a_renamed_copy_is_no_second_person(small_study):
    copy = copy_pair(sit(small_study, "A01").path, "A02")
    copy.write_text(copy.read_text().replace("A01,", "A02,"))
    assert_all_say(small_study.folder, {"A01": 6})


def test_an_edited_copy_is_not_chosen_silently(small_study):
    path = sit(small_study, "A01").path
    saved(pd.read_csv(path).assign(response=[0, 1, 2, 3, 4, 9]), path.with_stem("A01 corrected"))
    assert_all_say(small_study.folder, None)
    assert "one was edited" in refusal("analyze", "--study", small_study.folder, "--session", "join")


def retest(**marks):
    return REFERENCE.assign(response=REFERENCE["response"] + 1, rt=REFERENCE["rt"] + 0.3, **marks)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (REFERENCE.assign(session=1), retest(session=2), "their session differs (1 and 2)"),
        (REFERENCE.assign(visit=1), retest(visit=2, trial=REFERENCE["trial"] + 6), "their session differs"),
        (REFERENCE.assign(date="2026-03-01"), retest(date="2026-03-08"), "their date differs"),
    ],
)
@pytest.mark.parametrize("files", [1, 2])
def test_a_retest_is_neither_mixed_nor_dropped(analyze, tmp_path, first, second, cause, files):
    for number, trials in enumerate([pd.concat([second, first])] if files == 1 else [second, first]):
        saved(trials, tmp_path / f"{number}.csv")
    assert cause in refusal("analyze", tmp_path, "--out", tmp_path / "out")
    for choice, added in (("first", 0), ("last", 1), ("join", 0.5)):
        result = analyze(tmp_path, "--session", choice)
        assert result["curve"]["mean"].tolist() == pytest.approx([1.125 + added, 4.25 + added, 2.5 + added])
        assert result.printed.splitlines()[0].endswith("for: p1, p2, p3, p4.")


def test_a_session_is_chosen_by_its_label(analyze, tmp_path):
    path = saved(pd.concat([REFERENCE.assign(session="001"), retest(session="002").head(18)]), tmp_path / "all.csv")
    assert analyze(path, "--session", "2")["curve"]["n"].tolist() == [3] * 3
    assert "no session has that label" in refusal("analyze", path, "--session", "3", "--out", tmp_path)


@pytest.mark.parametrize("names", [("p1", "p1_again"), ("p1_day1_block1", "p1_day2_block2")])
def test_files_that_may_be_a_retest_are_refused(tmp_path, names):
    for name, trials in zip(names, (REFERENCE, retest()), strict=True):
        saved(trials.head(6), tmp_path / f"{name}.csv")
    assert "p1 has 2 sessions" in refusal("analyze", tmp_path, "--out", tmp_path / "out")


@pytest.mark.parametrize("dropped", [[], ["rt"], ["trial"], ["stimulus"]])
def test_blocks_are_joined_by_their_files_names(analyze, tmp_path, dropped):
    for name, trials in (("block10", retest()), ("block9", REFERENCE)):
        saved(trials.drop(columns=dropped), tmp_path / f"all_{name}.csv")
    kept = analyze(tmp_path).kept
    assert kept["participant"].value_counts().tolist() == [12] * 4
    if "trial" not in dropped:
        assert kept.query("participant == 'p1'").sort_values("trial")["file"].iloc[0] == "all_block9.csv"


def test_one_person_who_starts_again_in_a_shared_file_is_noticed(tmp_path):
    path = saved(pd.concat([REFERENCE, retest().head(6)]), tmp_path / "all.csv")
    assert "all.csv from line 26" in refusal("analyze", path, "--out", tmp_path)


def test_spellings_of_ids_and_genders_are_one(analyze, tmp_path):
    genders = {"p1": "F", "p2": "Female", "p3": "m", "p4": "n/a"}
    trials = REFERENCE.assign(gender=REFERENCE["participant"].map(genders))
    trials.loc[trials["trial"] > 4, "participant"] = trials["participant"].str.upper()
    people = analyze(saved(trials, tmp_path / "all.csv")).kept.groupby("participant")["gender"].first()
    assert people.fillna("").to_dict() == {"p1": "female", "p2": "female", "p3": "male", "p4": ""}


def test_the_option_and_the_dialog_name_a_gender_alike(small_study):
    sit(small_study, "p1", trials=2, gender="F")
    assert enrolled(small_study, "p1", gender="female").sidecar.observer["gender"] == "female"


@pytest.mark.parametrize(
    ("setting", "value", "labels"),
    [
        ("threshold", 0.5, ["trained (threshold 0.1)", "trained (threshold 0.5)"]),
        ("weights_sha256", "f" * 64, ["trained (weights b016e1)", "trained (weights ffffff)"]),
        ("device", "cuda:0", ["trained"]),
    ],
)
def test_other_weights_or_settings_are_another_observer(analyze, tmp_path, setting, value, labels):
    for suffix in (".csv", ".json"):
        shutil.copy(STORED / f"counting/sessions/trained{suffix}", tmp_path)
    sidecar = copy_pair(tmp_path / "trained.csv", "again").with_suffix(".json")
    record = json.loads(sidecar.read_text())
    sidecar.write_text(json.dumps(record | {"model": record["model"] | {setting: value}}))
    assert analyze(tmp_path)["peak"]["observer"].tolist() == labels


def test_a_sweep_beside_the_studys_session_of_the_same_model(analyze):
    result = analyze(STORED / "counting/sessions", STORED / "counting/sweep-finished")
    cascades = result["curve"].query("observer.str.startswith('viola')").groupby("observer")["n"].sum()
    assert cascades.to_dict() == {
        "viola-jones (sessions/viola-jones)": 12,
        "viola-jones (sweep-finished/viola-jones)": 60,
    }


def test_two_settings_of_the_recognition_model(analyze, tmp_path):
    sessions = shutil.copytree(STORED / "recognition/sessions", tmp_path / "sessions")
    sidecar = copy_pair(sessions / "view-rbf.csv", "wide").with_suffix(".json")
    sidecar.write_text(sidecar.read_text().replace('"identity_width": 0.25', '"identity_width": 0.5'))
    observers = analyze(sessions)["model_roc"]["observer"].unique().tolist()
    assert observers == ["view-rbf (identity width 0.25)", "view-rbf (identity width 0.5)"]


def test_stations_that_start_together_get_different_groups(lab, small_study):
    with lab.session(small_study.folder, "A01") as first, lab.session(small_study.folder, "B01") as second:
        for sitting in (first, second):
            sitting.wait(sitting.path.exists, "its start")
        assert {sitting.sidecar()["observer"]["seed_group"] for sitting in (first, second)} == {"A", "B"}


def test_a_place_is_held_from_enrolment_and_given_back_if_no_window_opens(small_study):
    from pareidolab.experiment.record import enrol

    groups, all_in = [], threading.Barrier(6, timeout=60)

    def start(name):
        with enrol.enrolled(small_study, enrol.Request(name)) as recorder:
            groups.append(recorder.sidecar.observer["seed_group"])
            all_in.wait()

    stations = [threading.Thread(target=start, args=[f"p{number}"]) for number in range(6)]
    for station in stations:
        station.start()
    for station in stations:
        station.join()
    assert sorted(groups) == list("AAABBB")
    assert not list(small_study.sessions.glob("p*"))


@pytest.mark.parametrize("content", [b"", b'{"format_version": 1, "parti', b'{"format_version": 1, "events": [{}]}'])
def test_a_damaged_sidecar_blocks_nobody_else(small_study, content):
    sit(small_study, "A01").path.with_suffix(".json").write_bytes(content)
    assert sit(small_study, "A02").sidecar.observer["seed_group"] == "B"
    assert_all_say(small_study.folder, {"A01": 6, "A02": 6})
    assert "A01.json" in succeeds("status", "--study", small_study.folder)
    with pytest.raises(UserError, match=r"A01\.json"):
        enrolled(small_study, "A01")


def test_what_macos_leaves_on_a_stick_blocks_nothing(small_study):
    sit(small_study, "A01")
    for name in ("._A01.csv", "._A01.json"):
        (small_study.sessions / name).write_bytes(b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X\xff\x81")
    succeeds("stimuli", "--study", small_study.folder)
    assert_all_say(small_study.folder, {"A01": 6})


def test_a_lost_table_is_named(analyze, small_study):
    sit(small_study, "A01").path.unlink()
    sit(small_study, "A02")
    assert "A01 had saved 6 trials, but the files hold 0" in analyze(small_study.sessions).report


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"display": {"background": 90}}, "display.background was 128 and is now 90"),
        ({"session": {"repetitions": 2}}, "session.repetitions was 1 and is now 2"),
        ({"text": {"instructions": "Count animals."}}, "and is now 'Count animals.'"),
    ],
)
def test_changed_settings_are_confirmed_and_never_pooled_by_accident(analyze, small_study, changed, words):
    ((section, values),) = changed.items()
    setting = f"{section}.{next(iter(values))}"
    for number in range(2):
        sit(small_study, f"a{number}", first_rt=1 + number / 3)
    study = change(small_study, **changed)
    with pytest.raises(UserError, match=words):
        enrolled(study, "b0")
    assert words in succeeds("status", "--study", study.folder)
    assert sit(study, "b0", first_rt=2.1, accept_changes=True).sidecar.accepted_changes
    sit(study, "b1", first_rt=2.7)

    assert f"{setting} is " in refusal("analyze", "--study", study.folder)
    pooled = analyze(study.sessions, "--pool", setting).report
    assert pooled.index("pooled on purpose") < pooled.index("<h2")
    compared = analyze(study.sessions, "--between", next(iter(values))).kept
    assert compared.groupby(next(iter(values)))["participant"].nunique().tolist() == [2, 2]
    for name in ("status", "export"):
        assert "for a0, a1, but" in succeeds(name, "--study", study.folder)
    assert pd.read_csv(study.folder / "bids/participants.tsv", sep="\t")[setting.replace(".", "_")].nunique() == 2


def test_what_no_participant_experiences_may_change(small_study):
    sit(small_study, "a")
    study = change(small_study, analysis={"max_rt_s": 60}, display={"screen": 1}, machine={"threshold": 0.3})
    sit(study, "b", first_rt=2)
    assert_all_say(study.folder, {"a": 6, "b": 6})


@pytest.mark.parametrize(
    ("other", "words"),
    [({"size_px": 32}, "stimuli.size_px is 64 for"), ({"rms_contrast": 0.1}, "stimuli.rms_contrast is 0.2 for")],
)
def test_two_unlike_studies_are_not_described_as_one(analyze, tmp_path, other, words):
    stimuli = {"size_px": 64, "scaling": "rms", "filter_widths": [2, 8, 32], "images_per_cell": 2}
    studies = [make_study(tmp_path / name, stimuli=stimuli | own) for name, own in (("a", {}), ("b", other))]
    for study in studies:
        simulate(study, 2, 0)
    folders = [study.sessions for study in studies]
    assert words in refusal("analyze", *folders, "--out", tmp_path / "out")
    pooled = analyze(*folders, "--pool", "all")
    assert pooled["curve"]["n"].tolist() == [4] * 3
    assert "Each was white Gaussian noise of" not in pooled.report
    for sidecar in tmp_path.glob("*/sessions/*.json"):
        sidecar.unlink()
    assert "--pool images" in refusal("analyze", *folders, "--out", tmp_path / "out")


def test_max_response_discards_no_answer_that_the_task_accepted(analyze, small_study):
    sit(small_study, "p1")
    result = analyze(change(small_study, analysis={"max_response": 2}).sessions)
    assert sorted(result.kept["response"]) == list(range(6))


def rewrite(path, edit):
    saved(edit(pd.read_csv(path, dtype=str, keep_default_na=False)), path)


def copied(path, stem, number):
    shutil.copy(path, path.with_stem(stem))


def copied_with_sidecar(path, stem, number):
    copied(path, stem, number)
    if path.with_suffix(".json").exists():
        shutil.copy(path.with_suffix(".json"), path.with_name(f"{stem}.json"))


def copied_earlier(path, stem, number):
    copied_with_sidecar(path, stem, number)
    keep_first_trials(path, number)


def split(path, stem, number):
    copied(path, stem, number)
    rewrite(path.with_stem(stem), lambda rows: rows.iloc[number:])
    keep_first_trials(path, number)


def split_with_overlap(path, stem, number):
    copied(path, stem, number)
    rewrite(path.with_stem(stem), lambda rows: rows.iloc[number - 1 :])
    keep_first_trials(path, number + 1)


def renamed(path, stem, number):
    path.rename(path.with_stem(stem))


def renamed_with_sidecar(path, stem, number):
    copied_with_sidecar(path, stem, number)
    path.unlink()
    path.with_suffix(".json").unlink(missing_ok=True)


def other_case(path, stem, number):
    rewrite(path, lambda rows: rows.assign(participant=rows["participant"].str.swapcase()))


def copied_by_excel(path, stem, number):
    rows = pd.read_csv(path)
    rows.assign(rt=rows["rt"].astype(float).round(2)).to_csv(path.with_stem(stem), index=False)


def merged_with_another(path, stem, number):
    others = sorted(path.parent.glob("*.csv"))
    rewrite(path, lambda rows: pd.concat([rows, pd.read_csv(others[number % len(others)], dtype=str)]))


HARMLESS = [
    *(copied, copied_with_sidecar, copied_earlier, split, split_with_overlap),
    *(renamed, renamed_with_sidecar, other_case, copied_by_excel, merged_with_another),
]
NAMES = ["{} copy", "{}_2", "{} (conflicted copy)", "x{}", "{}_block2", "{}_retest"]
steps = st.lists(
    st.tuples(st.sampled_from(HARMLESS), st.integers(0, 20), st.sampled_from(NAMES), st.integers(1, 5)), max_size=6
)


@pytest.fixture(scope="module")
def three_people(tmp_path_factory):
    stimuli = {"size_px": 32, "filter_widths": [2, 8, 32], "images_per_cell": 2}
    study = make_study(tmp_path_factory.mktemp("three") / "study", stimuli=stimuli, session={"repetitions": 1})
    for number, (name, trials) in enumerate({"Ann": 6, "b2": 6, "C3": 4}.items()):
        sit(study, name, trials, first_rt=1.111 + number / 7)
    return study


@settings(max_examples=60)
@given(steps=steps, id_is_shared=st.booleans())
@example(steps=[(split, 0, "{}_2", 5), (merged_with_another, 1, "{}", 1)], id_is_shared=False)
def test_all_commands_agree_whatever_happens_to_the_files(three_people, tmp_path_factory, steps, id_is_shared):
    folder = shutil.copytree(three_people.folder, tmp_path_factory.mktemp("handled") / "study")
    if id_is_shared:
        rewrite(folder / "sessions/b2.csv", lambda rows: rows.assign(participant="ann"))
    for step, (handle, which, name, number) in enumerate(steps):
        paths = sorted(folder.glob("sessions/*.csv"))
        path = paths[which % len(paths)]
        handle(path, f"{name.format(path.stem)} {step}", number)
    counts = counts_by_command(folder)
    assert counts["status"] == counts["analyze"] == counts["export"]
    found = counts["status"] and {who.lower(): trials for who, trials in counts["status"].items()}
    if id_is_shared:
        assert found is None
    elif found or not any("retest" in name for _, _, name, _ in steps):
        assert found == {"ann": 6, "b2": 6, "c3": 4}
