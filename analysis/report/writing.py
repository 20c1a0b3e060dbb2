"""Writes results to a folder: tables, figures, and one report that needs no other file."""

import base64
import math
import re
from pathlib import Path
from typing import get_args

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from pareidolab.analysis.report.folder import write_files
from pareidolab.analysis.report.rendering import render_all
from pareidolab.analysis.results import Part, Results
from pareidolab.formats.tables.writing import format_rows
from pareidolab.plotting import PNG_DPI
from pareidolab.provenance import versions
from pareidolab.sessions.roster import Roster

STATISTIC = re.compile(r"\b(?:F(?=\()|[pnrR](?=²? [=<]| &[lg]t;))")
MOST_ROWS_SHOWN = 300


def write_results(results: Results, roster: Roster, folder: Path, origin: str = "") -> Path:
    files: dict[str, bytes | str] = {}
    pictures = {}
    with render_all(results) as figures:
        for name, table in results.tables.items():
            files[f"tables/{name}.csv"] = format_rows([table.columns, *table.to_numpy(dtype=object).tolist()])
        for name, rendered in figures:
            files |= {f"figures/{name}.{suffix}": content for suffix, content in rendered.items()}
            pictures[name] = rendered["png"]
    files["report.html"] = _report(results, roster, pictures)
    write_files(folder, files, origin)
    return folder / "report.html"


def _report(results: Results, roster: Roster, pictures: dict[str, bytes]) -> str:
    templates = Environment(
        loader=PackageLoader("pareidolab.analysis.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {
        "cell": _cell,
        "base64": lambda content: base64.b64encode(content).decode(),
        # A PNG holds its width in bytes 16 to 20.
        "width_in": lambda png: int.from_bytes(png[16:20], "big") / PNG_DPI,
        "apa": lambda text: Markup(STATISTIC.sub(r"<i>\g<0></i>", str(escape(text)))),
    }
    parts = {
        part: ([p for p in results.plots if p.part == part], [v for v in results.views if v.part == part])
        for part in get_args(Part)
    }
    return templates.get_template("report.html").render(
        results=results,
        parts={part: contents for part, contents in parts.items() if any(contents)},
        most_rows=MOST_ROWS_SHOWN,
        sources=[file.source for file in roster.files],
        pictures=pictures,
        versions=versions("numpy", "scipy", "pandas", "statsmodels", "pingouin", "matplotlib"),
    )


def _cell(value: object, column: str) -> str:
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    if "p" in column.split("_"):
        return "< .001" if value < 0.001 else f"{value:.3f}".removeprefix("0")
    return (f"{value:.0f}" if abs(value) >= 1000 else f"{round(value, 12) + 0.0:.3g}").replace("-", "−")
