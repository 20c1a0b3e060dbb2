"""`pareidolab withdraw` removes one participant everywhere, and nothing else."""

import shutil
import subprocess
import threading
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

import pareidolab
from pareidolab.experiment.record.enrol import Request, enrolled
from pareidolab.study import StudyFolder

from support.helpers import ROOT, make_study, sit
from support.in_process import refusal, succeeds
from support.online import SIX, Caller, answer, event, files_holding, recruitment_list, rows_of, served
from support.virtual_lab import BIN

STORED = ROOT / "tests/releases/0.2.0"


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and ".locks" not in path.parts]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def withdraw(study, participant):
    return succeeds("withdraw", participant, "--yes", "--study", study.folder)


def stored(name, tmp_path):
    return StudyFolder.open(shutil.copytree(STORED / name, tmp_path / name))


@pytest.fixture(scope="module")
def analysed_study(tmp_path_factory):
    study = make_study(tmp_path_factory.mktemp("lab") / "study", **SIX)
    for number, participant in enumerate(["Zq7", "Zq70", "Zq8"]):
        sit(study, participant, first_rt=1 + number / 7)
    sit(study, "zq7", trials=2, pilot=True)
    succeeds("analyze", "--study", study.folder)
    succeeds("export", "--study", study.folder)
    return study


@pytest.fixture
def study(analysed_study, tmp_path):
    """Zq7 is in every place where a participant can be."""
    study = StudyFolder.open(shutil.copytree(analysed_study.folder, tmp_path / "study"))
    table, sidecar = study.sessions / "Zq7.csv", study.sessions / "Zq7.json"
    (study.sessions / "old").mkdir()
    for name in ("Zq7 (latest)", "monday", "old/first one"):
        shutil.copy(table, study.sessions / f"{name}.csv")
        shutil.copy(sidecar, study.sessions / f"{name}.json")
    (study.sessions / "Zq7 (as found 1).csv").write_bytes(b"\0\1 damaged")
    (study.sessions / ".Zq7.json.4242.part").write_bytes(sidecar.read_bytes()[:200])
    everyone = pd.concat([rows_of(study, "Zq8"), rows_of(study, "Zq7"), rows_of(study, "Zq70")])
    everyone.to_csv(study.sessions / "everyone.csv", sep=";", index=False, encoding="utf-16", lineterminator="\r\n")
    listed = 'Participant;Größe;Notes\r\nZq70;1,80;\r\nZQ7;1,65;"came late,\r\ntwice"\r\n\r\nZq8;1,70;"ok"'
    (study.folder / "participants.csv").write_bytes(listed.encode("cp1252"))
    return study


def test_a_lab_participant_is_removed_everywhere_and_nothing_else_changes(study):
    (study.folder / "results/my notes.txt").write_text("Check the outlier.")
    (study.folder / "bids/sub-Zq7/photo.jpg").write_bytes(b"a photograph")
    before = contents(study.folder)
    said = withdraw(study, "zQ7")
    after = contents(study.folder)
    assert files_holding(study.folder, "Zq7,", "Zq7;", 'Zq7"', "Zq7\t", "Zq7.", "Zq7_", "Zq7 ") == set()
    assert [name for name in after if name.startswith(("results", "bids/sub-Zq7/"))] == [
        name for name in before if name.endswith(("my notes.txt", "photo.jpg"))
    ]
    changed = {"participants.csv", "sessions/everyone.csv", "bids/participants.tsv", "bids/README"}
    assert {name for name in after if after[name] != before[name]} == changed
    assert sorted(name for name in after if name.startswith("sessions/")) == [
        f"sessions/{name}" for name in ("Zq70.csv", "Zq70.json", "Zq8.csv", "Zq8.json", "everyone.csv")
    ]
    assert after["participants.csv"] == 'Participant;Größe;Notes\r\nZq70;1,80;\r\n\r\nZq8;1,70;"ok"'.encode("cp1252")
    lines = before["sessions/everyone.csv"].decode("utf-16").splitlines(keepends=True)
    assert after["sessions/everyone.csv"] == "".join(lines[:7] + lines[13:]).encode("utf-16")
    assert b"data of 2 participants" in after["bids/README"]
    removed, _, left = said.partition("left for you to do")
    for words in ("sessions/monday.csv", "pilot/zq7.json", "6 rows of sessions/everyone.csv", "results/", "sub-Zq7/"):
        assert words in removed
    assert ("results/my notes.txt" in left, "bids/sub-Zq7/photo.jpg" in left) == (True, True)


def test_a_withdrawal_that_is_killed_at_any_point_can_be_run_again(study, tmp_path, monkeypatch):
    finished = StudyFolder.open(shutil.copytree(study.folder, tmp_path / "finished"))
    withdraw(finished, "Zq7")
    unlink, kills = Path.unlink, 0
    # Each run gets one deletion further than the last.
    while (study.sessions / "Zq7.csv").exists():
        deletions = count()

        def dying(path, missing_ok=False, deletions=deletions):
            if path.exists() and next(deletions) == 1:
                raise SystemExit
            unlink(path, missing_ok)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "unlink", dying)
            try:
                pareidolab.Study(study.folder).withdraw("Zq7")
            except SystemExit:
                kills += 1
    if list(study.sessions.rglob("*[Zz]q7.[cj]*")):
        withdraw(study, "Zq7")
    assert kills > 20
    assert contents(study.folder) == contents(finished.folder)


def test_nothing_is_removed_without_a_confirmation_or_for_an_unknown_or_running_id(study):
    sit(study, "Zq9", trials=2)
    before = contents(study.folder)
    for unknown in ("Zq", "Zq07", "*", "../study"):
        assert f"no participant '{unknown}'" in refusal("withdraw", unknown, "--yes", "--study", study.folder)
    with enrolled(study, Request("Zq9")):
        assert "being run right now" in refusal("withdraw", "zq9", "--yes", "--study", study.folder)

    def answering(typed):
        command = [BIN / "pareidolab", "withdraw", "Zq9"]
        return subprocess.run(command, cwd=study.folder, input=typed, capture_output=True, text=True)

    for typed in ("n\n", ""):
        asked = answering(typed)
        assert (asked.returncode, "sessions/Zq9.csv" in asked.stderr) == (1, True)
    assert contents(study.folder) == before
    assert answering("y\n").returncode == 0
    # The results and the export are from before Zq9 came.
    assert before.keys() - contents(study.folder).keys() == {"sessions/Zq9.csv", "sessions/Zq9.json"}


def test_clicks_go_and_a_workbook_is_named(tmp_path):
    study = stored("locating", tmp_path)
    pd.DataFrame({"participant": ["P02", "P01"]}).to_excel(study.folder / "participants.xlsx", index=False)
    workbook = (study.folder / "participants.xlsx").read_bytes()
    assert "participants.xlsx is an Excel workbook" in (said := withdraw(study, "p01"))
    assert "delete row 3" in said
    assert (study.folder / "participants.xlsx").read_bytes() == workbook
    assert sorted(path.name for path in study.sessions.rglob("P0*")) == ["P02.csv", "P02.csv", "P02.json"]


def test_a_copy_without_its_zeros_goes_but_a_namesake_stays(tmp_path):
    study = make_study(tmp_path, **SIX)
    for number, participant in enumerate(["007", "08", "8"]):
        sit(study, participant, first_rt=1 + number / 7)
    pd.read_csv(study.sessions / "007.csv").to_csv(study.sessions / "from Excel.csv", index=False)
    (tmp_path / "participants.tsv").write_text("id\tscore\n7\t8\n8\t7\n08\t9\n")
    withdraw(study, "007")
    withdraw(study, "08")
    assert sorted(path.name for path in study.sessions.glob("[!.]*")) == ["8.csv", "8.json"]
    assert (tmp_path / "participants.tsv").read_text() == "id\tscore\n8\t7\n"


def test_a_running_server_lets_go_of_a_withdrawn_participant(tmp_path):
    study = make_study(tmp_path, **SIX, online={"max_participants": 2})
    with served(study) as server:
        staying, leaving = Caller(server, "anna").begin(), Caller(server, "5f3aZQ").begin()
        leaving.send(*map(answer, leaving.trials[:2]))
        stale_list = (tmp_path / "online/recruitment.csv").read_bytes()
        assert Caller(server, "cleo").join()[1] == {"reason": "full"}

        def keep_saving():
            while leaving.send(event("pause"))[0] == 200:
                pass

        (page := threading.Thread(target=keep_saving)).start()
        assert "web0002 (recruited as 5f3aZQ)" in withdraw(study, "5F3Azq")
        page.join()
        assert leaving.send(answer(leaving.trials[2])) == leaving.join() == (410, {"reason": "withdrawn"})
        assert files_holding(tmp_path, "web0002", "5f3aZQ", leaving.key) == set()
        assert staying.call("/api/welcome")[1]["isFull"] is False
        server.kill()
        (tmp_path / "online/recruitment.csv").write_bytes(stale_list)
        server.start()
        Caller(server, "cleo").begin()
        assert leaving.call("/api/standing")[0] == 410
        assert staying.finish()["isLast"]
    assert recruitment_list(study)["participant"].tolist() == ["web0001", "web0003"]
    assert files_holding(tmp_path, "web0002", "5f3aZQ", leaving.key) == set()
    assert "withdrawn already" in withdraw(study, "WEB0002")


def test_an_id_that_two_participants_share_must_be_told_apart(tmp_path):
    study = stored("online", tmp_path)
    sit(study, "recruit2", fields={"age": "30"})
    assert "lab:recruit2, web0002" in refusal("withdraw", "recruit2", "--yes", "--study", study.folder)
    withdraw(study, "lab:recruit2")
    assert sorted(path.stem for path in study.sessions.glob("*.csv")) == ["web0001", "web0002", "web0003"]
    withdraw(study, "recruit2")
    assert recruitment_list(study)[["recruited_id", "paid"]].to_numpy().tolist() == [
        ["recruit1", "yes"],
        ["recruit3", ""],
    ]
    assert files_holding(study.folder, "web0002", "recruit2") == set()


def test_a_list_that_is_held_open_is_named_and_a_second_run_finishes(tmp_path, monkeypatch):
    study, replace = stored("online", tmp_path), Path.replace

    def as_on_windows(source, target):
        if target.name == "recruitment.csv":
            raise PermissionError(13, "Permission denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        said = refusal("withdraw", "recruit3", "--yes", "--study", study.folder)
    assert "online/recruitment.csv (Permission denied). If the file is open in another program" in said
    withdraw(study, "recruit3")
    assert files_holding(study.folder, "web0003", "recruit3") == set()


def test_a_damaged_list_keeps_no_trace_of_them(tmp_path):
    study = stored("online", tmp_path)
    path = study.folder / "online/recruitment.csv"
    path.write_text(path.read_text().replace("yes", '"yes'))
    withdraw(study, "recruit2")
    assert files_holding(study.folder, "web0002", "recruit2") == set()
    assert recruitment_list(study)["recruited_id"].tolist() == ["recruit1", "recruit3"]


@pytest.mark.parametrize("online_folder", ["kept", "restored afterwards", "without the list"])
def test_a_later_import_does_not_bring_them_back(tmp_path, online_folder):
    study = stored("jatos", tmp_path)
    if online_folder == "without the list":
        (study.folder / "online/recruitment.csv").unlink()
    said = withdraw(study, "web0001")
    assert online_folder == "without the list" or "all.jrzip is from JATOS" in said
    if online_folder == "restored afterwards":
        shutil.rmtree(study.folder / "online")
        shutil.copytree(STORED / "jatos/online", study.folder / "online")
    assert "because of a withdrawal: 1 session" in succeeds(
        "import", study.folder / "all.jrzip", "--study", study.folder
    )
    assert [path.stem for path in study.sessions.glob("*.csv")] == ["web0002"]
    assert recruitment_list(study)[["participant", "recruited_id"]].to_numpy().tolist() == [["web0002", "second"]]


@pytest.mark.parametrize("typed", ["web0001", "P01", "recruited"])
def test_a_corrected_id_is_still_the_same_participant(tmp_path, typed):
    study = stored("online", tmp_path)
    recruited = recruitment_list(study)["recruited_id"][0]
    table = study.sessions / "web0001.csv"
    table.write_text(table.read_text().replace("web0001", "P01"))
    withdraw(study, recruited if typed == "recruited" else typed)
    assert not list(study.sessions.glob("web0001*"))
    assert not files_holding(study.folder, recruited)
    assert (study.sessions / "web0002.csv").exists()


def test_copies_in_the_studys_other_folders_are_named(tmp_path):
    study = stored("online", tmp_path)
    shutil.copytree(study.sessions, study.folder / "sessions_backup")
    shutil.make_archive(study.folder / "backup", "zip", study.sessions)
    left = withdraw(study, "web0001").partition("left for you")[2]
    assert "sessions_backup/web0001.csv" in left
    assert "backup.zip" in left
    assert "web0002" not in left


@pytest.mark.parametrize("command", ["analyze", "export"])
def test_trials_that_outlive_a_withdrawal_are_not_published(tmp_path, command):
    study = stored("online", tmp_path)
    pd.read_csv(study.sessions / "web0001.csv").to_excel(tmp_path / "all data.xlsx", index=False)
    withdraw(study, "web0001")
    shutil.copy(tmp_path / "all data.xlsx", study.sessions)
    assert "web0001 has withdrawn, but their trials are still in all data.xlsx" in refusal(
        command, "--study", study.folder
    )
