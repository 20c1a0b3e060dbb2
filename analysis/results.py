"""What an analysis produces, for any paradigm."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The report sorts its figures and tables under these headings.
Heading = Literal["Stimuli", "People", "Models", "Theory", "Data quality"]


class Unsupported(Exception):
    """The data cannot support an analysis. The message is the reason, as the report gives it."""


@dataclass(frozen=True)
class Plot:
    """A figure of the report, which is saved as `name`. It is drawn only when it is needed, by calling `draw`.

    A figure that `shows_people` is marked if the participants are simulated. `in_paper` names the figure of a
    published paper that it can be compared with.
    """

    name: str
    caption: str
    draw: Callable[[], "Figure"]
    heading: Heading = "People"
    shows_people: bool = True
    in_paper: str = ""


@dataclass(frozen=True)
class TableView:
    """How the report shows the table `name`. By default it has all `columns`. It is folded unless it `is_open`."""

    name: str
    caption: str
    heading: Heading = "People"
    columns: Sequence[str] = ()
    is_open: bool = True


@dataclass(kw_only=True)
class Contents:
    """What a section and the whole report both have.

    answer: The sentences of the summary at the top of the report.
    findings: The paragraphs of the Results.
    tables: The tables by name. Each is saved as a CSV file.
    views: The tables that the report also shows.
    plots: The figures.
    notes: What a reader must know in order to interpret the summary.
    left_out: The name of each analysis that the data could not support, with the reason.
    """

    answer: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    views: list[TableView] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)

    @contextmanager
    def attempt(self, analysis: str) -> Iterator[None]:
        """Runs one analysis. If it raises `Unsupported`, the reason is recorded and the other analyses go on."""
        try:
            yield
        except Unsupported as reason:
            self.left_out.append((analysis, str(reason)))

    def append(self, name: str, rows: pd.DataFrame) -> None:
        """Adds rows to a table, and starts the table if it is new. Without rows, nothing happens."""
        if len(rows):
            self.tables[name] = pd.concat([self.tables[name], rows], ignore_index=True) if name in self.tables else rows

    def rows(self, name: str) -> list[Any]:
        """Returns a table's rows as named tuples, or no rows if there is no such table."""
        return list(self.tables[name].itertuples()) if name in self.tables else []

    def where(self, name: str, column: str, *values: object) -> pd.DataFrame:
        """Returns the rows of a table whose `column` has one of the `values`."""
        table = self.tables.get(name, pd.DataFrame({column: []}))
        return table[table[column].isin(values)]

    def show(self, view: TableView) -> None:
        """Shows a table in the report, without its empty columns. A table without rows is not shown."""
        if len(table := self.tables.get(view.name, pd.DataFrame())):
            filled = [
                name for name in view.columns or table.columns if (table[name].notna() & table[name].ne("")).any()
            ]
            self.views.append(replace(view, columns=filled))

    def find(self, *sentences: str) -> None:
        """Adds a paragraph to the Results."""
        if paragraph := " ".join(filter(None, sentences)):
            self.findings.append(paragraph)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


@dataclass(kw_only=True)
class SectionResult(Contents):
    """What one section gives to the report. A section whose numbers other sections use returns a subclass.

    method: The sentences that describe this analysis in the Method.
    opening: The sentences that go to the very start of the summary, before those of earlier sections.
    """

    method: list[str] = field(default_factory=list)
    opening: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Results(Contents):
    """The contents of a whole report.

    method: The paragraphs of the Method.
    cautions: The warnings about sessions that were analysed together although they differ.
    """

    title: str
    simulated: bool = False
    cautions: list[str] = field(default_factory=list)
    method: list[str] = field(default_factory=list)

    def add(self, section: SectionResult) -> None:
        """Adds all of a section except its Method sentences, which each paradigm arranges into paragraphs."""
        self.answer = [*section.opening, *self.answer, *section.answer]
        self.findings += section.findings
        self.plots += section.plots
        self.left_out += section.left_out
        for text in section.notes:
            self.note(text)
        for name, table in section.tables.items():
            if name in self.tables:
                self.append(name, table)
            else:
                self.tables[name] = table
        for view in section.views:
            self.show(view)
