"""What a lab knows about its participants, and about its own computers, is private unless the lab names it."""

import json
import re
import shutil

import pandas as pd
import pytest
from scipy import stats

import pareidolab
from pareidolab._version import __version__
from pareidolab.study import StudyFolder

from support.helpers import ROOT, saved, sit, validate_bids
from support.in_process import refusal, succeeds
from support.online import Caller, answer, served
from support.own_studies import photographs

# Every private value in these tests has this mark in it.
MARK = "zq7"
NUMBER = "7391"
REFERENCE = pd.read_csv(ROOT / "tests/cases/reference.csv")


def marked_in(*contents):
    """Returns the marked words in these texts. Images in a report and checksums may spell anything by chance."""
    text = re.sub(r"base64,[\w+/=]+|[0-9a-f]{16,}", "", "\n".join(contents))
    return sorted(set(re.findall(rf"\S*{MARK}\S*|\b{NUMBER}\d{{4}}\b", text, re.IGNORECASE)))


def marked_in_files(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix not in (".png", ".pdf")]
    assert files
    return marked_in(*(f"{path.relative_to(folder)}\n{path.read_text('utf-8')}" for path in files))


def test_marked_strings_in_every_private_place_reach_no_result_export_or_public_reply(tmp_path):
    home = tmp_path / f"{MARK}-home"
    faces = photographs(home / f"{MARK}-faces", each=1) / "object"
    (home / "model.py").write_text("def brightness(pixels):\n    return pixels.mean() / 255\n")
    study = pareidolab.Study.create(
        home / "study",
        "detection",
        stimuli={"size_px": 32, "images_per_cell": 2, "face": str(faces)},
        factors={"face_contrast": [0, 0.2]},
        trial={"trigger": f"{home / 'eeg.py'}:send"},
        participants={"age": "number", "email": "text"},
        text={"closing": f"Your code is {MARK}CLOSING."},
        online={"completion_code": f"{MARK}CODE", "completion_url": f"https://example.org/{MARK}url"},
    )
    with (study.folder / "study.toml").open("a") as settings:
        settings.write(f"# The first batch had the code {MARK}COMMENT.\n")
    study.make_stimuli()
    study.observe(f"{home / 'model.py'}:brightness", view_px="native")
    replies = []
    with served(study) as server:
        for number in range(3):
            caller = Caller(server, f"{MARK}prolific{number}")
            replies += [caller.call(path)[1] for path in ("/", "/api/welcome")]
            replies.append(caller.join(fields={"age": str(20 + number), "email": f"{MARK}{number}@example.org"})[1])
            caller.begin()
            replies.append(
                caller.send(*(answer(trial, response=trial["trial"] % 2) for trial in caller.trials[:-1]))[1]
            )
            replies.append(caller.call("/api/standing")[1])
            caller.send(answer(caller.trials[-1], response=1))
            assert caller.call("/api/standing")[1]["end"]["code"] == f"{MARK}CODE"
    study.change(text={"closing": f"The second code is {MARK}SECOND."})
    fields = {"age": "31", "email": f"{MARK}lab@example.org"}
    recorder = sit(StudyFolder.open(study.folder), "P1", trials=2, fields=fields, accept_changes=True)
    annotated = pd.read_csv(recorder.path).assign(remark=[f"{MARK} sneezed", ""], student=f"{NUMBER}0001")
    saved(annotated, recorder.path)
    listed = pd.DataFrame({"participant": ["web0001", "web0002", "web0003", "P1"], "email": f"{MARK}new@example.org"})
    listed["StudentID"], listed["telefon"] = (
        [f"{NUMBER}100{n}" for n in range(4)],
        [f"{NUMBER}200{n}" for n in range(4)],
    )
    listed["born"], listed["ward"] = [f"{MARK}-{n}" for n in range(4)], [f"{MARK}a", f"{MARK}b"] * 2
    saved(listed, study.folder / "participants.csv")

    printed = succeeds("analyze", "--study", study.folder, "--pool", "all")
    assert "were not analysed: email, studentid, telefon, born, ward" in printed
    assert "not in the results: remark, student, email" in printed
    assert "not exported: email, studentid, telefon, born, ward" in succeeds("export", "--study", study.folder)
    assert marked_in_files(study.folder / "results") == []
    assert marked_in_files(study.folder / "bids") == []
    assert marked_in(*(reply.decode() if isinstance(reply, bytes) else json.dumps(reply) for reply in replies)) == []
    assert pd.read_csv(study.folder / "bids/participants.tsv", sep="\t")["age"].tolist() == [31, 20, 21, 22]
    validate_bids(study.folder / "bids")


def test_another_programs_free_text_and_folders_stay_out_of_the_results(analyze, tmp_path):
    computers = REFERENCE["participant"].map({"p1": f"C:\\Users\\{MARK}\\img\\", "p2": f"C:\\Users\\{MARK}\\img\\"})
    trials = REFERENCE.assign(
        stimulus=computers.fillna(f"/Users/{MARK}b/Desktop/img/") + REFERENCE["stimulus"] + ".png",
        ip=MARK + REFERENCE["participant"],
        comment=[f"{MARK} remark {row}" if row % 5 < 2 else "" for row in REFERENCE.index],
        pupil_mm=REFERENCE["rt"] + 2,
        side=["left", "right"] * 12,
    )
    result = analyze(saved(trials, tmp_path / "data.csv"))
    assert marked_in_files(result.folder) == []
    assert result["trials"]["stimulus"].tolist() == (REFERENCE["stimulus"] + ".png").tolist()
    assert result["trials"][["pupil_mm", "side"]].round(6).equals(trials[["pupil_mm", "side"]].round(6))
    assert "not in the results: ip, comment" in result.printed
    assert analyze(tmp_path / "data.csv", "--keep", "ip")["trials"]["ip"].tolist() == trials["ip"].tolist()


@pytest.fixture
def clinic(simulated_study, tmp_path):
    """Sixteen simulated participants in three numbered groups."""
    study = StudyFolder.open(shutil.copytree(simulated_study.folder, tmp_path / "study"))
    listed = pd.DataFrame({"participant": sorted(path.stem for path in study.sessions.glob("*.csv"))})
    listed = listed.assign(group=listed.index % 3 + 1, score_post=listed.index**2 / 4, student=listed.index + 5000)
    saved(listed, study.folder / "participants.csv")
    return study, listed.set_index("participant")


def test_a_column_is_analysed_only_in_the_role_that_it_is_named_for(clinic):
    study, listed = clinic
    assert not {"group", "score_post", "student"} & set(pareidolab.analyze(study.folder).tables["trials"])
    study.change({"analysis": {"groups": ["group"], "covariates": ["Score_post"]}})
    tables = pareidolab.analyze(study.folder).tables
    levels = tables["effects"].query("measure == 'level'").set_index("effect")
    assert levels.loc["group", "df1"] > 1
    assert "student" not in tables["trials"]
    means = tables["person_means"].query("observer == 'simulated'").groupby("participant")["response"].mean()
    assert tables["person_means"].groupby("participant")["group"].first().astype(int).equals(listed["group"])
    study.change({"analysis": {"groups": []}})
    slope = pareidolab.analyze(study.folder).tables["effects"].query("effect == 'score_post' and measure == 'level'")
    assert slope["estimate"].item() == pytest.approx(
        stats.linregress(listed.loc[means.index, "score_post"], means).slope
    )


def test_a_column_is_exported_only_if_it_is_listed(clinic):
    study, _ = clinic
    study.change({"analysis": {"groups": ["group"]}, "export": {"participant_columns": ["score_post"]}})
    assert "not exported: gender, group, student" in succeeds("export", "--study", study.folder)
    exported = pd.read_csv(study.folder / "bids/participants.tsv", sep="\t")
    assert list(exported) == [
        "participant_id",
        "original_id",
        "observer_kind",
        "seed_group",
        "fov",
        "score_post",
        "status",
    ]
    assert "not analysed: score_post, student" in succeeds("status", "--study", study.folder)


@pytest.mark.parametrize(
    ("section", "command"),
    [
        ({"analysis": {"groups": ["diagnsis"]}}, "analyze"),
        ({"export": {"participant_columns": ["diagnsis"]}}, "export"),
    ],
)
def test_a_name_that_no_file_has_is_refused(small_study, section, command):
    sit(small_study.change(section), "p1")
    (small_study.folder / "participants.csv").write_text("participant,diagnosis\np1,none\n")
    message = refusal(command, "--study", small_study.folder)
    assert "diagnsis" in message
    assert "diagnosis" in message


def test_the_report_names_this_release(analyze):
    assert __version__ not in ("0.1.0", "0.2.0")
    assert f"## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert f"pareidolab {__version__}" in analyze(ROOT / "tests/cases/reference.csv").report
