"""Writes results to a folder: tables, figures, and one report that needs no other file."""

import base64
import math
import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from pareidolab.analysis.results import Results
from pareidolab.analysis.sources import Source
from pareidolab.console import progress
from pareidolab.files import read_text, write_atomically
from pareidolab.plotting import PNG_DPI, render
from pareidolab.provenance import versions
from pareidolab.tables import format_rows

CONTENTS = ".contents"
STATISTIC = re.compile(r"\b(?:F(?=\()|[pnrR](?=²? [=<]| &[lg]t;))")


def write_results(results: Results, sources: Sequence[Source], folder: Path) -> Path:
    files: dict[str, bytes | str] = {
        f"tables/{name}.csv": format_rows([table.columns, *table.itertuples(index=False)])
        for name, table in results.tables.items()
    }
    pictures = {}
    for plot in progress(results.plots, "Figures", len(results.plots)):
        rendered = render(plot.draw, results.simulated)
        files |= {f"figures/{plot.name}.{suffix}": content for suffix, content in rendered.items()}
        pictures[plot.name] = rendered["png"]
    files["report.html"] = _report(results, sources, pictures)

    # A table that these data no longer support must not linger from an earlier run.
    earlier = read_text(folder / CONTENTS).splitlines() if (folder / CONTENTS).is_file() else []
    for path in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
        if path.relative_to(folder).as_posix() in set(earlier) - set(files):
            path.unlink()
    write_atomically(folder / CONTENTS, "\n".join(files) + "\n")
    for name, content in files.items():
        write_atomically(folder / name, content)
    return folder / "report.html"


def _report(results: Results, sources: Sequence[Source], pictures: dict[str, bytes]) -> str:
    templates = Environment(
        loader=PackageLoader("pareidolab.analysis"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {
        "cell": _cell,
        "base64": lambda content: base64.b64encode(content).decode(),
        # A PNG holds its width in bytes 16 to 20.
        "width_in": lambda png: int.from_bytes(png[16:20], "big") / PNG_DPI,
        "apa": lambda text: Markup(STATISTIC.sub(r"<i>\g<0></i>", str(escape(text)))),
    }
    return templates.get_template("report.html").render(
        results=results, sources=sources, pictures=pictures, versions=versions("numpy", "scipy", "pandas", "matplotlib")
    )


def _cell(value: object, column: str) -> str:
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    if "p" in column.split("_"):
        return "< .001" if value < 0.001 else f"{value:.3f}".removeprefix("0")
    return (f"{value:.0f}" if abs(value) >= 1000 else f"{round(value, 12) + 0.0:.3g}").replace("-", "−")
