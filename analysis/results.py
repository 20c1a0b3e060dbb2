"""What an analysis produces, for any paradigm."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Unsupported(Exception):
    """The data cannot support an analysis. The message is the reason, as the report gives it."""


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    draw: Callable[[], "Figure"]


@dataclass
class Results:
    """`cautions` change what the answer means. `table_captions` names the tables that the report shows."""

    title: str
    simulated: bool = False
    cautions: list[str] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)
    method: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    table_captions: dict[str, str] = field(default_factory=dict)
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

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
