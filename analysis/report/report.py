"""The report that `analyze` returns, which can be shown or saved."""

import base64
import html
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from pareidolab.analysis.report.folder import default_folder, origin_of
from pareidolab.analysis.report.writing import write_results
from pareidolab.analysis.results import Results
from pareidolab.errors import UserError
from pareidolab.plotting import drawn, render
from pareidolab.sessions.roster import Roster


@dataclass(kw_only=True, repr=False)
class Report(Results):
    """The contents of a report, with the `settings` that were used, the sessions, and the study's folder `home`."""

    settings: dict[str, Any]
    roster: Roster
    home: Path

    def figure(self, name: str) -> Figure:
        """Draws the figure of this name, and returns it. The names are those of `plots`."""
        plots = {plot.name: plot for plot in self.plots}
        if name not in plots:
            raise UserError(f"There is no figure '{name}'. There are: {', '.join(plots)}.")
        return drawn(plots[name].draw, self.simulated and plots[name].shows_people)

    def save(self, folder: str | Path | None = None) -> Path:
        """Writes the tables, the figures and report.html, whose path it returns."""
        chosen = Path(folder) if folder else default_folder(self.roster, self.home)
        return write_results(self, self.roster, chosen, origin_of(self.roster, self.home))

    def summary(self) -> list[str]:
        """Returns the lines that the command prints: the cautions, the summary, the exclusions and the notes."""
        excluded = self.tables["exclusions"].itertuples() if "exclusions" in self.tables else ()
        return [
            *self.cautions,
            *self.answer,
            *(f"Excluded, {row.reason}: {row.trials:,} of {len(self.tables['trials']):,} trials." for row in excluded),
            *self.notes,
            *(f"Left out. {analysis}: {reason}" for analysis, reason in self.left_out),
        ]

    def __repr__(self) -> str:
        return "\n".join([*self.summary(), f"Tables: {', '.join(self.tables)}."])

    def _repr_html_(self) -> str:
        parts = [
            f"<h3>{html.escape(self.title)}</h3>",
            *(f"<p>{html.escape(line)}</p>" for line in repr(self).split("\n")),
        ]
        if self.plots:
            png = base64.b64encode(
                render(self.plots[0].draw, self.simulated and self.plots[0].shows_people)["png"]
            ).decode()
            parts.append(
                f'<img width="720" alt="{html.escape(self.plots[0].caption)}" src="data:image/png;base64,{png}">'
            )
        return "".join(parts)
