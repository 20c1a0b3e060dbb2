"""Writes results to a folder: tables, figures, and one report that needs no other file."""

import base64
import io
import math
import re
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from pareidolab.analysis.report.folder import write_files
from pareidolab.analysis.report.rendering import render_all
from pareidolab.analysis.results import Heading, Results
from pareidolab.formats.tables.writing import csv_cell, format_cell, format_rows, join_cells
from pareidolab.plotting import PNG_DPI
from pareidolab.provenance import versions
from pareidolab.sessions.roster import Roster

STATISTIC = re.compile(r"\b(?:[Ft](?=\()|(?:[pnrRdM]|SD)(?=²? [=<]| &[lg]t;))")
MOST_ROWS_SHOWN = 300
ROWS_AT_ONCE = 50_000


def write_results(results: Results, roster: Roster, folder: Path, origin: str = "") -> Path:
    files: dict[str, bytes | str] = {}
    pictures = {}
    with render_all(results) as figures:
        for name, table in results.tables.items():
            files[f"tables/{name}.csv"] = _as_csv(table)
        for name, rendered in figures:
            files |= {f"figures/{name}.{suffix}": content for suffix, content in rendered.items()}
            pictures[name] = rendered["png"]
    files["report.html"] = _report(results, roster, pictures)
    write_files(folder, files, origin)
    return folder / "report.html"


def _as_csv(table: pd.DataFrame) -> bytes:
    """Returns the table as CSV. It converts some rows at a time, so that the text is in memory only once."""
    text = io.BytesIO()
    text.write(format_rows([table.columns]).encode())
    for start in range(0, len(table), ROWS_AT_ONCE):
        columns = [_formatted(column) for _, column in table.iloc[start : start + ROWS_AT_ONCE].items()]
        text.write(join_cells(zip(*columns, strict=True)).encode())
    return text.getvalue()


def _formatted(column: "pd.Series[Any]") -> list[str]:
    if column.dtype == object and not pd.api.types.is_string_dtype(column):
        # In a column of mixed types, 1 and True must not be taken for the same value.
        return list(map(csv_cell, column.tolist()))
    codes, values = pd.factorize(column, use_na_sentinel=False)
    # A number never needs quotes.
    cells = map(format_cell if column.dtype == float else csv_cell, values.tolist())
    formatted: list[str] = np.array(list(cells), object)[codes].tolist()
    return formatted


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
    headings = {}
    for heading in get_args(Heading):
        plots = [plot for plot in results.plots if plot.heading == heading]
        views = [view for view in results.views if view.heading == heading]
        if plots or views:
            headings[heading] = plots, views
    return templates.get_template("report.html").render(
        results=results,
        headings=headings,
        most_rows=MOST_ROWS_SHOWN,
        sources=[file.source for file in roster.files],
        pictures=pictures,
        versions=versions("numpy", "scipy", "pandas", "statsmodels", "pingouin", "matplotlib"),
    )


def _cell(value: object, column: str) -> str:
    """Returns a value as the report's tables show it. A column with p in its name has p values."""
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    if "p" in column.split("_"):
        return "< .001" if value < 0.001 else f"{value:.3f}".removeprefix("0")
    return (f"{value:.0f}" if abs(value) >= 1000 else f"{round(value, 12) + 0.0:.3g}").replace("-", "−")
