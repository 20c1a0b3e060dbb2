"""The report as a page, on paper, as a manuscript, in a notebook and as tables for other programs."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pareidolab
from pareidolab.analysis.report.layout import Layout
from pareidolab.analysis.report.manuscript import manuscript as manuscript_of
from pareidolab.analysis.report.markup import as_html, as_markdown
from pareidolab.analysis.report.names import Names
from pareidolab.analysis.report.tables import parts_of
from pareidolab.analysis.results import InnerHeading, Plot, Reference, Results, SectionResult, Subheading, TableView
from pareidolab.design import Factor

from support.in_process import Analysis

# The width of A4 paper between the report's margins.
PRINTED_WIDTH_PX = round(180 / 25.4 * 96)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """A rating study of the lab's own images, with a factor between participants and one within."""
    folder, rng = tmp_path_factory.mktemp("page"), np.random.default_rng(0)
    (folder / "own").mkdir()
    for number in range(12):
        Image.fromarray(rng.integers(256, size=(24, 24), dtype=np.uint8)).save(folder / f"own/p{number}.png")
    conditions = {
        "file": [f"p{number}.png" for number in range(12)],
        "category": ["everyday objects with faces", "everyday objects without faces"] * 6,
        "source": [f"album {number}" for number in range(12)],
    }
    pd.DataFrame(conditions).to_csv(folder / "own/conditions.csv", index=False)
    study = pareidolab.Study.create(
        folder / "study", "rating", factors={"exposure_s": [0.1, 0.5]}, design={"between": ["exposure_s"]}
    )
    study.make_stimuli(folder / "own")
    study.simulate(10, effects={"category": 2})
    return Analysis(folder / "study/results", folder / "study/sessions")


def test_the_navigation_stays_in_view_and_every_table_prints_whole(found, chromium):
    page = chromium.new_page(viewport={"width": 390, "height": 800})
    page.goto((found.folder / "report.html").as_uri() + "#inputs")
    assert page.evaluate("[scrollY > 2000, document.querySelector('nav').getBoundingClientRect().top]") == [True, 0]
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    places = page.eval_on_selector_all("a[href^='#']", "links => links.map(link => link.hash)")
    assert [place for place in places if not page.query_selector(place)] == []

    shown = "tables => tables.map(table => table.checkVisibility() && table.getBoundingClientRect().right)"
    assert not all(page.eval_on_selector_all("table", shown))
    page.set_viewport_size({"width": PRINTED_WIDTH_PX, "height": 1000})
    page.emulate_media(media="print")
    assert all(0 < right <= PRINTED_WIDTH_PX + 1 for right in page.eval_on_selector_all("table", shown))


def test_tables_have_readable_headings_and_their_files_have_groups_and_notes(found):
    headings = re.findall(r"<th[ >][^<]*", found.report)
    assert any("Exposure (s)" in heading for heading in headings)
    assert not [cell for cell in re.findall(r"<t[hd][ >][^<]*", found.report) if re.search(r"\w[_:]\w", cell)]
    trials = found["trials"]
    assert (trials["about_source"] == trials["stimulus"].str.replace("p", "album ")).all()
    groups = trials.groupby("participant")["exposure_s"].first()
    assert found["quality"].set_index("participant")["exposure_s"].to_dict() == groups.to_dict()


def test_a_wide_table_is_divided_without_losing_a_column():
    table = pd.DataFrame({"exposure_s": [0.1], **{f"score{n}": [n + 0.256] for n in range(30)}})
    table = table.assign(ci_low=-0.5, ci_high=0.012, p=0.0002)
    names = Names({"exposure_s": Factor(name="exposure_s", scale="linear", unit="s")})
    parts = parts_of(table, TableView("wide", ""), names)
    assert len(parts) > 1
    assert {(part[0].heading, *part[0].cells) for part in parts} == {("Exposure (s)", "0.1")}
    cells = [column.cells[0] for part in parts for column in part[1:]]
    assert cells == [*(f"{n}.26" for n in range(30)), "[−0.50, 0.012]", "< .001"]
    assert parts[-1][-2].heading == "95% CI"


def test_the_manuscript_has_the_text_and_only_figures_that_exist(found):
    manuscript = (found.folder / "manuscript.md").read_text(encoding="utf-8")
    assert re.findall(r"^## (.*)", manuscript, re.MULTILINE) == ["Method", "Results", "References", "Figures"]
    assert "**The participants are simulated." in manuscript
    assert "**[To be added: what the images showed" in manuscript
    mentioned = re.findall(r"Figure \w+", manuscript.partition("## References")[0])
    assert mentioned == [f"Figure {number + 1}" for number in range(len(mentioned))]
    assert mentioned == re.findall(r"\*\*(Figure \w+)\*\*", manuscript) != []
    assert all((found.folder / file).is_file() for file in re.findall(r"!\[\]\((.*?)\)", manuscript))


def test_a_figure_is_cited_with_its_result_and_empty_headings_are_dropped():
    results = Results(title="")
    results.add(SectionResult(findings=[Subheading("Catch trials"), "All were right."]))
    means = Plot("means", "The mean d′ by size, with 95% confidence intervals. Dots are means.", print, priority=1)
    results.add(SectionResult(plots=[means, Plot("other", "Other things.", print)]))
    headings = [Subheading("Empty"), InnerHeading("Empty"), Subheading("Size of the face"), InnerHeading("Meta-d′")]
    results.add(SectionResult(findings=[*headings, "Size mattered.", InnerHeading("Empty")]))
    assert manuscript_of(results, Layout.of(results)).partition("## Results")[2].split("\n\n")[1:] == [
        "### Catch Trials",
        "All were right.",
        "### Size of the Face",
        "#### Meta-*d*′",
        "Size mattered. Figure 1 shows the mean *d*′ by size.",
        "## Figures",
        "**Figure 1**",
        "*The Mean d′ by Size*",
        "![](figures/means.png)",
        "*Note.* Values are shown with 95% confidence intervals. Dots are means.\n",
    ]


def test_symbols_are_italic_and_panel_letters_are_not():
    assert as_markdown("(c) The criterion (c), Cohen's d, two SDs of 1/f^1.5 noise.") == (
        "(c) The criterion (*c*), Cohen's *d*, two *SD*s of 1/*f*<sup>1.5</sup> noise."
    )


def test_a_labs_names_stay_text():
    text = "The *b* <img src=x> [a](b) group, t(9) = 2.30, p < .05, dz = 1, 95% CI [1, 2]"
    assert as_markdown(text) == (
        r"The \*b\* \<img src=x> [a]\(b) group, *t*(9) = 2.30, *p* < .05, *d*<sub>z</sub> = 1, 95% CI [1, 2]"
    )
    assert "&lt;img src=x&gt; [a](b) group, <i>t</i>(9) = 2.30, <i>p</i> &lt; .05" in as_html(text)


def test_a_section_can_cite_describe_and_offer_the_main_figure():
    cited, unused = Reference("Ay & Bee", 2001, "Ay, A., & Bee, B. (2001)."), Reference("Cee", 2002, "Cee, C. (2002).")
    plots = [Plot("first", "", print), Plot("second", "", print, priority=2)]
    section = SectionResult(plots=plots, references=[unused], tables={"effects": pd.DataFrame({"p": [1]})})
    section.describe("Stimuli", f"They were new ({section.cite(cited)}).")
    results = Results(title="")
    results.add(section, folder="emotion")
    results.add(section)
    results.begin_subsections({"Stimuli": [["There were ten."]], "Participants": [["Two", "took part."]]})
    assert results.method == ["Two took part.", "There were ten.", "They were new (Ay & Bee, 2001)."]
    assert (results.cited, results.main_figure.name) == ([cited], "second")
    assert list(results.tables) == ["emotion/effects", "effects"]


def test_in_a_notebook_a_figure_shows_itself():
    trials = pd.DataFrame({"participant": [1, 1, 2, 2], "pose": ["up", "down"] * 2, "response": [6, 2, 7, 4]})
    report = pareidolab.analyze(trials, response="rating", within="pose")
    figure = pickle.loads(pickle.dumps(report.figure(report.main_figure.name)))
    assert figure._repr_png_().startswith(b"\x89PNG")
