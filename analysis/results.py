"""What an analysis produces, for any paradigm."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Heading = Literal["Stimuli", "People", "Models", "Theory", "Data quality"]


class Unsupported(Exception):
    """The data cannot support an analysis. The message is the reason, as the report gives it."""


@dataclass(frozen=True)
class Plot:
    """`in_paper` names its counterpart. Only a figure that `shows_people` is marked when they are simulated."""

    name: str
    caption: str
    draw: Callable[[], "Figure"]
    heading: Heading = "People"
    shows_people: bool = True
    in_paper: str = ""


@dataclass(frozen=True)
class TableView:
    """A table as the report shows it: these `columns`, or all, and folded away unless it `is_open`."""

    name: str
    caption: str
    heading: Heading = "People"
    columns: Sequence[str] = ()
    is_open: bool = True


@dataclass
class Results:
    """`cautions` and `notes` change what the answer means. `method` and `findings` are paragraphs."""

    title: str
    simulated: bool = False
    cautions: list[str] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)
    method: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    views: list[TableView] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)

    @contextmanager
    def attempt(self, analysis: str) -> Iterator[None]:
        """Run one analysis; if the data cannot support it, record why and let the rest run."""
        try:
            yield
        except Unsupported as reason:
            self.left_out.append((analysis, str(reason)))

    def append(self, name: str, rows: pd.DataFrame) -> None:
        if len(rows):
            self.tables[name] = pd.concat([self.tables[name], rows], ignore_index=True) if name in self.tables else rows

    def rows(self, name: str) -> list[Any]:
        return list(self.tables[name].itertuples()) if name in self.tables else []

    def where(self, name: str, column: str, *values: object) -> pd.DataFrame:
        table = self.tables.get(name, pd.DataFrame({column: []}))
        return table[table[column].isin(values)]

    def show(self, view: TableView) -> None:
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
