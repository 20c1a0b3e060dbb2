"""What `serve` and `export --jatos` check first, and what they keep to themselves until a participant has finished."""

import json
import zipfile

import numpy as np
import pytest
from PIL import Image

import pareidolab
from pareidolab.errors import UserError
from pareidolab.experiment.browser.registration import Registration

from support.browser import visiting
from support.helpers import make_study
from support.online import SIX, Caller, served

CODE = "C1A2B3C4"
URL = f"https://app.prolific.com/submissions/complete?cc={CODE}"
END_TEXTS = {"code": "Copy this, MARKED:", "finish": "MARKED button", "next_session": "MARKED tomorrow"}


def packed_files(study):
    pareidolab.Study(study.folder).export_jatos(study.folder / "study.jzip")
    with zipfile.ZipFile(study.folder / "study.jzip") as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist() if "/" in name}


def test_the_end_screens_texts_come_only_with_the_end(tmp_path):
    closing = f"Thank you! Your code is {CODE}."
    study = make_study(tmp_path, **SIX, text={"closing": closing}, online={"completion_code": CODE, "text": END_TEXTS})
    with served(study) as server:
        caller = Caller(server).begin()
        early = json.dumps([caller.call("/api/welcome"), caller.call("/api/standing")])
        assert (CODE in early, "MARKED" in early) == (False, False)
        assert caller.finish()["text"] == {"closing": closing} | END_TEXTS
        preview = Caller(server).begin(preview=server.preview.partition("=")[2]).finish()
        assert (preview["text"]["closing"], preview["code"]) == (closing, CODE)
    files = packed_files(study)
    assert [name for name, content in files.items() if CODE.encode() in content or b"MARKED" in content] == ["end.json"]


@pytest.mark.parametrize(
    ("sections", "online", "named"),
    [
        ({"text": {"consent": f"Your code is {CODE}."}}, {"completion_code": CODE}, r"\[text\]: `consent`"),
        ({"text": {"instructions": f"Type {CODE.lower()}."}}, {"completion_code": CODE}, "`instructions`"),
        (
            {"text": {"pause": f"Later, open {URL[8:]}."}},
            {"completion_url": URL},
            "`pause` contains the completion_url",
        ),
        ({}, {"completion_url": URL, "text": {"failed": f"Use {CODE}."}}, r"\[online.text\]: `failed`"),
        ({"participants": {"age": "number"}}, {"completion_code": "OWL", "questions": {"age": "OWL: age?"}}, "`age`"),
    ],
)
def test_a_code_in_a_public_text_is_refused(tmp_path, sections, online, named):
    study = make_study(tmp_path, **SIX, **sections, online=online)
    for start in (Registration, packed_files):
        with pytest.raises(UserError, match=named):
            start(study)


def test_a_text_that_only_resembles_the_code_or_link_is_accepted(tmp_path):
    online = {"completion_code": "DONE", "completion_url": "https://lab.example.org/"}
    text = {"consent": "ABANDONED sessions are not done. See https://lab.example.org/privacy."}
    assert (
        Registration(make_study(tmp_path, **SIX, text=text, online=online)).welcome()["text"]["consent"]
        == text["consent"]
    )


def test_with_a_link_no_code_is_packed_for_jatos(tmp_path):
    online = {"completion_code": CODE, "completion_url": URL}
    study = make_study(tmp_path, **SIX, text={"closing": f"Your code is {CODE}."}, online=online)
    with pytest.raises(UserError, match=r"`closing` contains the completion_code\. In JATOS"):
        packed_files(study)
    files = packed_files(study.change({"text": {"closing": "Goodbye."}}))
    assert json.loads(files["end.json"])["text"]["closing"] == "Goodbye."
    assert not any(CODE.encode() in content for content in files.values())


def test_an_image_that_was_edited_since_the_last_start_is_noticed(tmp_path):
    study = make_study(tmp_path, **SIX)
    Registration(study)
    edited = max(study.stimuli.glob("B/*.png"))
    Image.fromarray(np.zeros((32, 32), np.uint8)).save(edited)
    with pytest.raises(UserError, match=f"{edited.name} has changed"):
        Registration(study)


@pytest.mark.slow
def test_the_page_shows_the_end_texts_and_ends_politely_after_a_withdrawal(chromium, tmp_path):
    online = {"completion_code": CODE, "completion_url": URL, "text": {"code": "Copy this:", "finish": "To Prolific"}}
    study = make_study(tmp_path, **SIX, text={"closing": f"Thank you! Your code is {CODE}."}, online=online)
    with served(study) as server, visiting(chromium, server.link + "?id=anna") as visitor:
        visitor.join()
        visitor.start()
        visitor.answer(range(1, 7))
        visitor.wait_for("end")
        shown = [line for line in visitor.words().splitlines() if line][1:]
        assert shown == [f"Thank you! Your code is {CODE}.", "Copy this:", CODE, "To Prolific"]
        visitor.page.goto(server.link + "?id=ben")
        visitor.join()
        visitor.start()
        visitor.answer([1])
        visitor.wait_for_trial(2)
        pareidolab.Study(tmp_path).withdraw("ben")
        visitor.press(2)
        visitor.wait_for("withdrawn")
        assert "You have been withdrawn" in visitor.words()
        visitor.page.reload()
        visitor.wait_for("withdrawn")
    assert sorted(path.name for path in study.sessions.glob("web*")) == ["web0001.csv", "web0001.json"]
