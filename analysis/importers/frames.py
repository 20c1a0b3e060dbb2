"""Data frames as inputs. Their numbers go into the trial table as they are, and never through text."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from pareidolab.errors import UserError
from pareidolab.formats.tables.reading import tidy_cells
from pareidolab.formats.tables.table import Table, column_key
from pareidolab.sessions.reading.sources import Source

# Messages count rows as a spreadsheet would, in which the header is on line 1.
FIRST_LINE = 2


@dataclass(frozen=True)
class FrameTable(Table):
    """A column becomes text only if it is asked for as text."""

    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    texts: dict[int, list[str]] = field(default_factory=dict)

    def cells_at(self, position: int) -> list[str]:
        if position >= self.frame.shape[1]:
            return super().cells_at(position - int(self.frame.shape[1]))
        if position not in self.texts:
            self.texts[position] = _as_text(self.frame.iloc[:, position])
        return self.texts[position]

    def numbers(self, name: str, cells: Sequence[str] | None = None) -> list[float]:
        if cells is None and self.header.count(name) == 1 and self.header.index(name) < self.frame.shape[1]:
            column = self.frame.iloc[:, self.header.index(name)]
            if column.dtype == np.float64 or pd.api.types.is_integer_dtype(column):
                return list(column.to_numpy(float, na_value=np.nan).tolist())
        return super().numbers(name, cells)


def _as_text(column: "pd.Series[object]") -> list[str]:
    if column.dtype == object:
        # A list of keys cannot be compared with others until it is text.
        column = column.map(str, na_action="ignore")
    codes, values = pd.factorize(column)
    texts = [str(value).removesuffix(".0") if column.dtype.kind == "f" else str(value) for value in values.to_numpy()]
    # A missing value has the code -1, and so takes the empty text at the end.
    return list(np.array([*tidy_cells(texts), ""], object)[codes])


@dataclass(frozen=True, eq=False)
class FrameSource(Source):
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def sha256(self) -> str:
        columns = (
            pd.util.hash_array(np.array(self.table(()).cells_at(place), object)) for place in range(self.frame.shape[1])
        )
        return hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()

    def table(self, known_columns: Collection[str]) -> Table:
        header = [column_key(str(name)) for name in self.frame.columns]
        return FrameTable(self.path, header, [], range(FIRST_LINE, FIRST_LINE + len(self.frame)), frame=self.frame)


def source_in_memory(item: object, number: int) -> Source:
    """Returns a data frame, or a model's observation, as the input with this number."""
    if hasattr(item, "sidecar") and hasattr(item, "trials"):
        name = f"{item.sidecar.participant} ({number})"
        return FrameSource(name, Path(name), None, item.sidecar, frame=item.trials)
    if not isinstance(item, pd.DataFrame):
        raise UserError(
            f"A {type(item).__name__} cannot be analysed. Give data frames, observations, paths or a Study."
        )
    name = f"data frame {number}"
    named_levels = [level for level in item.index.names if level is not None and level not in item.columns]
    return FrameSource(name, Path(name), None, frame=item.reset_index(named_levels) if named_levels else item)
