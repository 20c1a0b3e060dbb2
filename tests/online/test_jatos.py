"""A packed study in real Chromium, on a stand-in for JATOS, and its results back in sessions."""

import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

import pareidolab
from pareidolab.errors import UserError
from pareidolab.formats.images import pixel_sha256
from pareidolab.study import StudyFolder

from support.browser import centre_of, visiting
from support.helpers import command, make_study
from support.jatos import hosting
from support.online import rows_of, sidecar_of

pytestmark = pytest.mark.slow
SIX = {"stimuli": {"size_px": 400, "filter_widths": [2, 4, 8], "images_per_cell": 2}, "session": {"repetitions": 1}}
URL = "https://school.example.org/credit.aspx?credit_token=s3cr3t&survey_code="


@pytest.fixture(scope="module")
def hosted(chromium, tmp_path_factory):
    """One person reloads, comes back and loses the connection; one drops out; a third finds no place."""
    folder = tmp_path_factory.mktemp("jatos")
    online = {"id_parameter": "sona", "completion_url": URL + "{id}", "max_participants": 2}
    make_study(folder / "faces", **SIX, online=online, participants={"age": "number"})
    assert command("pareidolab", "export", "--jatos", cwd=folder / "faces").returncode == 0
    with hosting(folder / "faces/faces.jzip") as jatos:
        with (
            visiting(chromium, jatos.link + "?sona=zq1xv") as first,
            visiting(chromium, jatos.link + "?sona=zq2xv") as second,
        ):
            # Both have seen an empty batch session, so the second's first write is rejected.
            second.wait_for("welcome")
            first.join(age="31")
            first.start()
            second.join()
            second.start()
            second.answer([1, 2], lambda _: 9)
            first.wait_for_trial(1)
            seen = pixel_sha256(np.ascontiguousarray(centre_of(first.screenshot(), 400, 400)[..., 0]))
            first.answer([1])
            first.wait_for_trial(2)
            first.page.reload()
            first.start()
            jatos.is_failing = True
            first.answer([2, 3])
            first.wait_for_trial(4)
            first.page.close()
            jatos.is_failing = False
            early = jatos.export_results(folder / "early.jrzip")
            first.open()
            first.start()
            first.answer([4, 5, 6])
            first.go_on("end")
            first.page.wait_for_selector("text=Redirected")
        with visiting(chromium, jatos.link + "?sona=zq3xv") as third:
            third.wait_for("full")
        with visiting(chromium, jatos.link + "?worker=Jatos") as lab:
            lab.join()
            lab.start()
            lab.answer(range(1, 7))
            lab.wait_for("end")
        return folder, jatos, early, jatos.export_results(folder / "all.jrzip"), seen


@pytest.fixture
def study(hosted, tmp_path):
    return StudyFolder.open(shutil.copytree(hosted[0] / "faces", tmp_path / "faces"))


def test_the_pack_has_what_jatos_needs_and_no_secret(hosted):
    _, jatos, *_ = hosted
    assert (jatos.version, jatos.study["endRedirectUrl"]) == ("3", URL + "[sona]")
    assert {"uuid", "title", "dirName"} <= jatos.study.keys()
    assert jatos.study["componentList"][0]["reloadable"]
    assert "GeneralMultiple" in jatos.study["batchList"][0]["allowedWorkerTypes"]
    assets = {name: content for name, content in jatos.files.items() if name.startswith(jatos.study["dirName"] + "/")}
    assert len(assets) == len(jatos.files) - 1
    assert not any(b"s3cr3t" in content or b"filter_width" in content for content in assets.values())
    assert "zq" not in json.dumps([own["id"][:18] for own in jatos.batch["data"].values()])
    assert sorted((own["place"], own["done"]) for own in jatos.batch["data"].values()) == [(0, True), (1, False)]


def test_reloads_are_merged_and_duplicates_dropped(hosted, study):
    _, jatos, early, everything, seen = hosted
    lines = b"".join(part for parts in jatos.results.values() for part in parts).splitlines()
    assert len(set(lines)) < len(lines)
    for results in (early, everything, everything):
        done = command("pareidolab", "import", results, cwd=study.folder)
    assert done.stdout.splitlines() == ["Not finished: web0002.", "Read 3 sessions and added 0 answers to sessions."]
    first, second = rows_of(study), rows_of(study, "web0002")
    assert (first["response"].tolist(), second["response"].tolist()) == (list("123456"), ["9", "9"])
    assert first.loc[0, ["stimulus_sha256", "age", "seed_group", "online"]].tolist() == [seen, "31", "A", "True"]
    assert (second["seed_group"][0], sidecar_of(study)["status"]) == ("B", "complete")
    assert len(rows_of(study, "pilot/preview0001")) == 6
    assert pd.read_csv(study.folder / "online/recruitment.csv")["recruited_id"][:2].tolist() == ["zq1xv", "zq2xv"]


def texts_in(results):
    with zipfile.ZipFile(results) as archive:
        return [archive.read(name).decode() for name in archive.namelist() if name.endswith("data.txt")]


@pytest.mark.parametrize("form", ["plain text", "saved in Notepad", "unpacked", "with a torn line"])
def test_each_form_of_export_gives_the_same(hosted, study, tmp_path, form):
    text, path = "".join(texts_in(hosted[3])), tmp_path / "results.txt"
    if form == "unpacked":
        shutil.unpack_archive(hosted[3], path := tmp_path / "results", "zip")
    elif form == "saved in Notepad":
        path.write_text(text, encoding="utf-16", newline="\r\n")
    else:
        path.write_text(text[:70] * (form == "with a torn line") + text)
    said = pareidolab.Study(study.folder).import_results(path)
    assert rows_of(study)["response"].tolist() == list("123456")
    assert ("1 line" in said[0]) == (form == "with a torn line")


def test_one_persons_bad_answer_keeps_nobody_else_out(hosted, study, tmp_path):
    (path := tmp_path / "results.txt").write_text("".join(texts_in(hosted[3])).replace('"response":9', '"response":99'))
    said = pareidolab.Study(study.folder).import_results(path)
    assert said[0] == "web0002 is kept up to trial 0: trial 1 has an answer that the task does not allow."
    assert len(rows_of(study)) == 6


def test_what_cannot_be_imported_or_packed_is_named(hosted, study, tmp_path):
    opened = pareidolab.Study(study.folder)
    (tmp_path / "cut.jrzip").write_bytes(hosted[3].read_bytes()[:200])
    for path, words in ((tmp_path / "cut.jrzip", "damaged"), (study.folder / "study.toml", "holds no results")):
        with pytest.raises(UserError, match=words):
            opened.import_results(path)
    with pytest.raises(UserError, match="already exists"):
        opened.export_jatos()
    shutil.rmtree(study.folder / "online")
    with pytest.raises(UserError, match="folder that they were exported from"):
        opened.import_results(hosted[3])
    with pytest.raises(UserError, match="several sessions"):
        opened.change(design={"sessions": 2}).export_jatos(tmp_path / "two.jzip")
