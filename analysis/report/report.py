"""The report that `analyze` returns, which can be shown or saved."""

import base64
import html
import io
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from pareidolab.analysis.reading.procedure.set_aside import NOT_FOR_ANALYSIS
from pareidolab.analysis.report.folder import default_folder, origin_of
from pareidolab.analysis.report.markup import as_html
from pareidolab.analysis.report.writing import write_results
from pareidolab.analysis.results import Results
from pareidolab.errors import UserError
from pareidolab.plotting import drawn, house_style
from pareidolab.sessions.roster import Roster
from pareidolab.work.progress import working

NOTEBOOK_DPI = 130

# These reasons for excluding a trial are short labels in the tables, and need more words in the summary.
IN_FULL = {
    "simulated, beside real people": "they are simulated, and the study now has real participants",
    "timed image interrupted, or shown again": "a pause or a stop interrupted a trial with a timed image",
}


@dataclass(kw_only=True, repr=False)
class Report(Results):
    """What `analyze` returns: the text, tables and figures of a report.

    Attributes:
        settings: The settings and options with which the data were analysed.
        roster: The sessions that were read.
        home: The study's folder.
    """

    settings: dict[str, Any]
    roster: Roster
    home: Path

    def figure(self, name: str) -> Figure:
        """Draws one figure, and returns it as a Matplotlib figure.

        Args:
            name: The name of one of the `plots`.
        """
        plots = {plot.name: plot for plot in self.plots}
        if name not in plots:
            raise UserError(f"There is no figure '{name}'. There are: {', '.join(plots)}.")
        figure = drawn(plots[name].draw, self.simulated and plots[name].shows_people)
        # A notebook shows a figure by itself only after pyplot has been used, or if it has this method.
        figure._repr_png_ = partial(_as_png, figure)  # type: ignore[attr-defined]
        return figure

    @working("Writing the report")
    def save(self, folder: str | Path | None = None) -> Path:
        """Writes the tables, the figures, manuscript.md and report.html, whose path it returns.

        Args:
            folder: Where to write them. The default is the study's results/.
        """
        chosen = Path(folder) if folder else default_folder(self.roster, self.home)
        return write_results(self, self.roster, chosen, origin_of(self.roster, self.home))

    def summary(self) -> list[str]:
        """Returns the lines that the command prints: the cautions, the summary, the exclusions and the notes."""
        return [
            *self.cautions,
            *self.answer,
            *self._exclusions(),
            *self.notes,
            *dict.fromkeys(f"The analysis “{analysis}” was left out: {reason}" for analysis, reason in self.left_out),
        ]

    def _exclusions(self) -> list[str]:
        """Returns a line for each reason. A model's trials are in the total only if some of them had that reason."""
        lines = []
        for row in self.rows("exclusions"):
            trials = self.tables["trials"]
            trials = trials[~trials["excluded"].isin(NOT_FOR_ANALYSIS)]
            is_model = trials["observer_kind"] == "machine"
            total = len(trials) if (trials.loc[is_model, "excluded"] == row.reason).any() else int((~is_model).sum())
            lines.append(f"Excluded {row.trials:,} of {total:,} trials: {IN_FULL.get(row.reason, row.reason)}.")
        return lines

    def __repr__(self) -> str:
        return "\n".join([*self.summary(), f"Tables: {', '.join(self.tables)}."])

    def _repr_html_(self) -> str:
        parts = [
            f"<h3>{html.escape(self.title)}</h3>",
            *(f"<p>{as_html(line)}</p>" for line in repr(self).split("\n")),
        ]
        if plot := self.main_figure:
            png = base64.b64encode(_as_png(self.figure(plot.name))).decode()
            parts.append(f'<img alt="{html.escape(plot.caption)}" src="data:image/png;base64,{png}">')
            parts.append(f"<p>{as_html(plot.caption)}</p>")
        return "".join(parts)


def _as_png(figure: Figure) -> bytes:
    png = io.BytesIO()
    with house_style():
        figure.savefig(png, format="png", dpi=NOTEBOOK_DPI)
    return png.getvalue()
