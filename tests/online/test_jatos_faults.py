"""A JATOS study whose WebSocket is lost, that is served over plain http, or whose answers are refused."""

import pytest

import pareidolab

from support.browser import launch_options, visiting
from support.helpers import make_study
from support.jatos import hosting
from support.online import recruitment_list, rows_of

pytestmark = pytest.mark.slow
TWO = {"stimuli": {"size_px": 32, "filter_widths": [2], "images_per_cell": 2}, "session": {"repetitions": 1}}


@pytest.fixture
def study(tmp_path):
    make_study(tmp_path, **TWO, online={"completion_code": "C0FFEE", "max_participants": 4, "declined_code": "N0PE42"})
    return pareidolab.Study(tmp_path)


def hosted(study, name="study"):
    study.export_jatos(study.folder / f"{name}.jzip")
    return hosting(study.folder / f"{name}.jzip")


def test_plain_http_without_a_websocket_ends_with_a_code_that_survives_a_reload(playwright, study):
    # Chromium trusts 127.0.0.1 as if it were https, so the stand-in on this computer gets another name.
    options = launch_options("--host-resolver-rules=MAP jatos.test 127.0.0.1", "--no-proxy-server")
    with hosted(study) as jatos, playwright.chromium.launch(**options) as browser:
        link = jatos.link.replace("127.0.0.1", "jatos.test")
        with visiting(browser, f"{link}?id=never") as never, visiting(browser, f"{link}?id=lost") as lost:
            assert never.page.evaluate("crypto.subtle") is None
            never.page.evaluate("jatos.socket = 'closed'")
            for visitor in (never, lost):
                visitor.join()
            for visitor in (lost, never):
                visitor.start()
                lost.page.evaluate("jatos.socket = 'silent'")
                visitor.answer([1, 2])
            for visitor in (lost, never):
                visitor.wait_for("end")
                assert "C0FFEE" in visitor.words()
            jatos.refuses_with = 403
            lost.page.reload()
            lost.wait_for("end")
            assert "C0FFEE" in lost.words()
        with visiting(browser, f"{link}?id=LOST") as again:
            again.wait_for("other_browser")
        study.import_results(jatos.export_results(study.folder / "all.jrzip"))
    assert [rows_of(study, who)["response"].tolist() for who in ("web0001", "web0002")] == [["1", "2"]] * 2


def test_a_permanent_refusal_is_named_and_the_answers_follow_later(chromium, study):
    with hosted(study) as jatos, visiting(chromium, jatos.link) as visitor:
        visitor.join()
        visitor.start()
        visitor.wait_for_trial(1)
        jatos.refuses_with = 400
        visitor.press(1)
        visitor.wait_for("refused")
        for jatos.refuses_with in (403, 413):
            visitor.page.reload()
            visitor.wait_for("refused")
            assert "no connection" not in visitor.words()
        jatos.refuses_with = None
        visitor.page.reload()
        visitor.start()
        visitor.answer([2])
        visitor.wait_for("end")
        study.import_results(jatos.export_results(study.folder / "all.jrzip"))
    assert rows_of(study)["response"].tolist() == ["1", "2"]


def test_an_empty_visit_to_an_earlier_export_does_not_keep_out_the_real_session(chromium, study):
    results = [study.folder / "first.jrzip", study.folder / "second.jrzip"]
    with hosted(study, "first") as jatos, visiting(chromium, f"{jatos.link}?id=anna") as visitor:
        visitor.join()
        visitor.wait_for("ready")
        jatos.export_results(results[0])
    with hosted(study, "second") as jatos, visiting(chromium, f"{jatos.link}?id=anna") as visitor:
        visitor.join()
        visitor.start()
        visitor.answer([1, 2])
        visitor.wait_for("end")
        jatos.export_results(results[1])
    for path in results * 2:
        study.import_results(path)
    assert [path.stem for path in study.folder.glob("sessions/*.csv")] == ["web0001"]
    assert rows_of(study)["response"].tolist() == ["1", "2"]
    ((recruited_id, key),) = recruitment_list(study)[["recruited_id", "key"]].to_numpy()
    assert (recruited_id, key in (study.folder / "online/recruits/web0001.json").read_text()) == ("anna", True)
    study.withdraw("anna")
    for path in reversed(results):
        study.import_results(path)
    assert not list(study.folder.glob("sessions/*.csv"))
