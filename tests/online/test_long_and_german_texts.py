"""Long texts and labels, the screen after declining, and a study in German."""

import os

import pytest

from pareidolab.errors import UserError
from pareidolab.experiment.languages import number_in
from pareidolab.experiment.markdown_text import as_html, as_plain_text, is_document

from support.browser import visiting
from support.helpers import enrolled, make_study
from support.online import SIX, rows_of, served

LAPTOP = {"width": 1366, "height": 768}
TABLE = "| Teil | Minuten |\n|---|--:|\n| Übung | 2 |\n| Bilder | 18 |"
LONG = "\n\n".join(f"Absatz {number}: Sie sehen nacheinander wolkige Bilder." for number in range(24))


def save_screenshot(visitor, name):
    if folder := os.environ.get("PAREIDOLAB_SCREENSHOTS"):
        visitor.page.screenshot(path=f"{folder}/{name}.png")


def test_a_star_between_letters_stays_and_a_table_has_rows():
    greeting = "Teilnehmer*innen, liebe Proband*innen"
    assert (as_html(greeting), as_plain_text(greeting)) == (f"<p>{greeting}</p>\n", greeting)
    assert as_html("*Liebe* **Proband*innen**") == "<p><em>Liebe</em> <strong>Proband*innen</strong></p>\n"
    assert '<td class="align-right">18</td>' in as_html(TABLE)
    assert as_plain_text(TABLE) == "Teil  |  Minuten\nÜbung  |  2\nBilder  |  18"
    assert is_document(TABLE)


def test_numbers_have_the_decimal_mark_of_the_language():
    assert [number_in(code, 3.5) for code in ("de", "pt-BR", "en", "de-CH")] == ["3,5", "3,5", "3.5", "3.5"]


def test_the_lab_refuses_a_number_that_may_be_thousands(tmp_path):
    study = make_study(tmp_path, **SIX, participants={"income": "number"})
    assert enrolled(study, "p1", fields={"income": "0.125"}).sidecar.observer["income"] == "0.125"
    for typed in ("1.000", "1,000"):
        with pytest.raises(UserError, match="without a separator"):
            enrolled(study, "p2", fields={"income": typed})


def read_to_the_end(visitor, screen):
    """Presses the space bar until the button is in view. The screen must stay until then."""
    page, presses = visitor.page, 0
    visitor.wait_for(screen)
    while page.locator("#overlay button").first.evaluate("(it) => it.getBoundingClientRect().bottom > innerHeight + 1"):
        visitor.press("Space")
        presses += 1
        page.wait_for_timeout(500)
        assert (page.get_attribute("body", "data-screen"), presses < 10) == (screen, True)
    assert presses > 0
    save_screenshot(visitor, f"end-of-{screen}")


@pytest.mark.slow
def test_space_scrolls_a_long_text_first_and_german_numbers_are_right(chromium, tmp_path):
    text = {"instructions": f"{LONG}\n\n{TABLE}\n\nLeertaste drücken.", "deadline": "Sie haben {seconds} s."}
    online = {"text": {"language": "de", "welcome": LONG}}
    study = make_study(
        tmp_path, **SIX, text=text, trial={"deadline_s": 30.5}, participants={"income": "number"}, online=online
    )
    with served(study) as server, visiting(chromium, server.link, **LAPTOP) as visitor:
        read_to_the_end(visitor, "welcome")
        visitor.press("Space")
        visitor.press_on("fields", ["Tab", *"1.000", "Enter"])
        assert "without a separator" in visitor.words()
        visitor.press_on("fields", ["Control+a", *"1000", "Enter"])
        visitor.go_on("ready")
        read_to_the_end(visitor, "text")
        assert ("Sie haben 30,5 s." in visitor.words(), visitor.page.locator("td").count()) == (True, 4)
        visitor.press("Space")
        visitor.answer(range(1, 7))
        visitor.wait_for("end")
    assert set(rows_of(study)["income"]) == {"1000"}


@pytest.mark.slow
@pytest.mark.parametrize("width", [1366, 700])
def test_long_end_labels_wrap_within_a_margin(chromium, tmp_path, width):
    labels = ["überhaupt keine Ähnlichkeit mit einem Gesicht", "sieht ganz genau wie ein echtes Gesicht aus"]
    study = make_study(tmp_path, **SIX, trial={"response": "rating", "scale": [0, 10], "labels": labels})
    with served(study) as server, visiting(chromium, server.link, width=width, height=768) as visitor:
        visitor.join()
        visitor.start()
        visitor.wait_for_trial(1)
        save_screenshot(visitor, f"labels-{width}")
        for label in labels:
            box = visitor.page.get_by_text(label).bounding_box()
            assert min(box["x"], width - box["x"] - box["width"]) >= 15
            assert box["y"] + box["height"] <= 768


@pytest.mark.slow
def test_after_declining_the_explanation_comes_first_and_agrees_with_the_link(chromium, tmp_path):
    online = {"declined_code": "NO123", "declined_url": "https://example.org/no"}
    study = make_study(tmp_path, **SIX, text={"consent": "Do you agree?"}, online=online)
    with served(study) as server, visiting(chromium, server.link, **LAPTOP) as visitor:
        visitor.page.get_by_role("button", name="I do not agree").click()
        visitor.page.wait_for_selector(".reward")
        save_screenshot(visitor, "declined")
        assert list(filter(None, visitor.words().splitlines()))[1:] == [
            "You have chosen not to take part, and nothing was recorded.",
            "Please enter this code on the site where you found the study:",
            "NO123",
            "Back to the site where you found the study",
        ]
