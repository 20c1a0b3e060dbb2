"""Nobody is lost or doubled, whatever happens to online/ and to the lab's list in it."""

import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import pareidolab
from pareidolab.experiment.browser.page_records import JoinRequest
from pareidolab.experiment.browser.registration import Registration
from pareidolab.study import StudyFolder

from support.helpers import ROOT, make_study
from support.online import SIX, Caller, answer, recruitment_list, rows_of, served, sidecar_of

STORED = ROOT / "tests/releases/0.2.0"


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study", **SIX)


@pytest.fixture
def path(study):
    return study.folder / "online/recruitment.csv"


def join(server, *recruited_ids):
    return [Caller(server, recruited_id).begin() for recruited_id in recruited_ids]


def listed_ids(study):
    return recruitment_list(study)["recruited_id"].tolist()


def test_a_stale_save_loses_nobody_and_keeps_the_labs_edits(study, path):
    with served(study) as server:
        join(server, "anna")
        opened_early = recruitment_list(study).assign(**{"Paid (£)": "=2+3"})
        late = join(server, "ben", "cleo")
        opened_early.to_csv(path, index=False)
        server.kill()
        server.start()
        assert [caller.finish()["isLast"] for caller in late] == [True, True]
        assert Caller(server, "BEN").join()[1] == {"reason": "other_browser"}
    listed = recruitment_list(study)
    assert listed[["recruited_id", "Paid (£)"]].to_numpy().tolist() == [["anna", "=2+3"], ["ben", ""], ["cleo", ""]]
    assert listed["key"].tolist()[1:] == [caller.key for caller in late]


@pytest.mark.parametrize("deleted", [["anna"], ["ben"], ["anna", "ben"]])
def test_a_deleted_row_is_not_written_back_and_the_lab_is_told_how_to_withdraw(study, path, deleted):
    with served(study) as server:
        callers = join(server, "anna", "ben")
        recruitment_list(study).query("recruited_id not in @deleted").to_csv(path, index=False)
        join(server, "cleo")
        expected = [name for name in ("anna", "ben", "cleo") if name not in deleted]
        assert listed_ids(study) == expected
        assert all(caller.finish()["isLast"] for caller in callers)
    assert "pareidolab withdraw web000" in server.complaints
    Registration(study)
    assert listed_ids(study) == expected


def test_a_list_that_a_spreadsheet_has_saved_keeps_its_rows_and_gets_its_ids_back(study, path):
    with served(study) as server:
        first, second, third = join(server, "00123", "123456789012345678", "cleo")
        rows = [
            "Participant;Bezahlt €;Recruited ID;KEY;my Notes",
            f"web0003;;;{third.key};ID removed on request",
            ";5,50;walk-in;;paid in cash",
            f"web0002;ja;1,23457E+17;{second.key};",
            f'web0001;nein;123;{first.key};"two\nlines"',
        ]
        path.write_bytes("\r\n".join(rows).encode("cp1252"))
        join(server, "dora")
    assert recruitment_list(study)[["participant", "recruited_id", "Bezahlt €", "my Notes"]].to_numpy().tolist() == [
        ["web0003", "", "", "ID removed on request"],
        ["", "walk-in", "5,50", "paid in cash"],
        ["web0002", "123456789012345678", "ja", ""],
        ["web0001", "00123", "nein", "two\nlines"],
        ["web0004", "dora", "", ""],
    ]


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-60]),
    "a workbook": lambda path: path.write_bytes(b"PK\3\4\0\0\xff\x81" * 20),
    "an open quote": lambda path: path.write_text(path.read_text().replace("anna", '"anna')),
    "a power cut": lambda path: path.write_bytes(path.read_bytes().partition(b"web0002")[0] + bytes(100)),
    "no header": lambda path: path.write_text(path.read_text().partition("\n")[2]),
    "a mistyped key": lambda path: path.write_text(path.read_text().replace(",k", ",xk").replace("xkey", "key")),
    "one column sorted": lambda path: (
        pd.read_csv(path).assign(recruited_id=["cleo", "ben", "anna"]).to_csv(path, index=False)
    ),
}


def test_a_damaged_list_blocks_no_join_and_is_made_whole(study, path, tmp_path):
    with served(study) as server:
        callers = join(server, "anna", "ben", "cleo")
    expected = [[f"web000{number}", caller.id, caller.key] for number, caller in enumerate(callers, start=1)]
    for name, damage in DAMAGE.items():
        copy = StudyFolder.open(shutil.copytree(study.folder, tmp_path / name))
        registration = Registration(copy)
        damage(copy.folder / "online/recruitment.csv")
        registration.join(key := "k" + "0" * 32, JoinRequest(id="dora"))
        found = recruitment_list(copy)[["participant", "recruited_id", "key"]].to_numpy().tolist()
        assert found == [*expected, ["web0004", "dora", key]], name
    assert '"anna' in (tmp_path / "an open quote/online/recruitment (as found 1).csv").read_text()


def test_a_list_that_is_held_open_blocks_no_join_and_catches_up(study, path, monkeypatch, capsys):
    registration, replace = Registration(study), Path.replace
    registration.join("k" + "1" * 32, JoinRequest(id="anna"))

    def as_on_windows(source, target):
        if target == path:
            raise PermissionError(13, "Permission denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        registration.join(key := "k" + "2" * 32, JoinRequest(id="ben"))
    assert (registration.standing(key)["done"], listed_ids(study)) == (0, ["anna"])
    assert "close it there" in capsys.readouterr().out
    registration.tidy()
    assert listed_ids(study) == ["anna", "ben"]


@pytest.mark.parametrize("header", ["participant,recruited_id,key,paid", '"participant,recruited_id,key', "?"])
def test_a_folder_of_the_last_release_no_longer_depends_on_its_list(tmp_path, header):
    study = StudyFolder.open(shutil.copytree(STORED / "online", tmp_path / "study"))
    before = recruitment_list(study)[["participant", "recruited_id", "key"]]
    path = study.folder / "online/recruitment.csv"
    path.write_text("\n".join([header, *path.read_text().splitlines()[1:], ""]))
    Registration(study)
    path.unlink()
    assert Registration(study).standing(before["key"][2])["done"] == 2
    pd.testing.assert_frame_equal(recruitment_list(study)[before.columns], before)


def test_participants_go_on_after_online_is_restored_from_an_older_backup(tmp_path):
    study = make_study(tmp_path / "study", **SIX, online={"completion_url": "https://example.org/done?who={id}"})
    with served(study) as server:
        join(server, "anna")
        shutil.copytree(study.folder / "online", tmp_path / "backup")
        server.kill()
        study.change({"online": {"max_participants": 50}})
        server.start()
        (ben,) = join(server, "ben")
        ben.send(*map(answer, ben.trials[:2]))
        server.kill()
        shutil.rmtree(study.folder / "online")
        shutil.copytree(tmp_path / "backup", study.folder / "online")
        study.change({"online": {"max_participants": 60}})
        server.start()
        join(server, "cleo")
        assert ben.call("/api/standing")[1].get("done") == 2
        assert ben.finish()["url"] == "https://example.org/done?who=ben"
    listed = recruitment_list(study).set_index("participant")["recruited_id"]
    assert listed.to_dict() == {"web0001": "anna", "web0002": "ben", "web0003": "cleo"}
    assert rows_of(study, "web0002")["response"].tolist() == list("123456")
    assert ben.key not in json.dumps(sidecar_of(study, "web0002"))


def forget_the_recruits(study):
    """Leaves online/ as a backup from just after the export has it."""
    (study.folder / "online/recruitment.csv").unlink()
    shutil.rmtree(study.folder / "online/recruits", ignore_errors=True)


@pytest.mark.parametrize("imported_by", ["0.2.0 alone", "this release too"])
def test_an_import_after_a_restore_doubles_nobody(tmp_path, imported_by):
    study = pareidolab.Study(shutil.copytree(STORED / "jatos", tmp_path / "study"))
    if imported_by == "this release too":
        study.import_results(study.folder / "all.jrzip")
    forget_the_recruits(study)
    study.import_results(study.folder / "all.jrzip")
    assert sorted(path.stem for path in study.folder.glob("sessions/*.csv")) == ["web0001", "web0002"]
    assert [rows_of(study, name)["response"].tolist() for name in ("web0001", "web0002")] == [
        list("123456"),
        list("234567"),
    ]
    assert listed_ids(study) == ["first", "second"]


def test_a_twin_who_joined_in_the_same_second_is_not_taken_for_an_imported_participant(tmp_path):
    study = pareidolab.Study(shutil.copytree(STORED / "jatos", tmp_path / "study"))
    key, sitting = recruitment_list(study)["key"][0], sidecar_of(study)["events"][1]["id"]
    with zipfile.ZipFile(study.folder / "all.jrzip") as archive:
        text = "".join(archive.read(name).decode() for name in archive.namelist() if name.endswith("data.txt"))
    first = "\n".join(line for line in text.splitlines() if key in line)
    twin = first.replace(key, "k" + "0" * 32).replace('"first"', '"twin"').replace(sitting, "0" * 16)
    (results := tmp_path / "results.txt").write_text(f"{twin}\n{first}\n")
    forget_the_recruits(study)
    study.import_results(results)
    listed = recruitment_list(study).set_index("participant")["recruited_id"]
    assert listed.to_dict() == {"web0001": "first", "web0002": "twin"}


def test_a_join_reads_no_other_session(study, monkeypatch):
    with served(study) as server:
        join(server, "anna", "ben")[0].finish()
    registration, opened, open_file = Registration(study), [], Path.open

    def noting(path, *arguments, **options):
        opened.append(path.name)
        return open_file(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", noting)
    registration.join("k" + "0" * 32, JoinRequest(id="cleo"))
    assert any("web0003" in name for name in opened)
    assert [name for name in opened if "web0001" in name or "web0002" in name] == []
