"""Reads and writes the hidden folder in which an unfinished sweep keeps its rows."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pareidolab.errors import UserError
from pareidolab.files import patiently


class _RowLocation(NamedTuple):
    """The file and the range of bytes that hold a trial's row. Its line has the trial's number, a space and the row."""

    trial: int
    path: Path
    start: int
    end: int


@dataclass(frozen=True)
class UnfinishedSweep:
    """The rows that a sweep has saved so far.

    Each process appends to a separate file, which is named by its rank. A line that a crash cut short is ignored.
    """

    folder: Path

    @property
    def plan(self) -> Path:
        return self.folder / "plan.json"

    def trials(self) -> set[int]:
        """Returns the numbers of the trials that are saved."""
        return {location.trial for location in self._locations()}

    def lines(self) -> Iterator[str]:
        """Yields the saved rows, in the order of their trials."""
        locations = {location.trial: location for location in self._locations()}
        with ExitStack() as stack:
            files = {path: stack.enter_context(path.open("rb")) for path in self.folder.glob("*.rows")}
            for _, location in sorted(locations.items()):
                files[location.path].seek(location.start)
                yield files[location.path].read(location.end - location.start).decode()

    def boxes_outside(self) -> int:
        """Returns how many boxes were left out because they lay outside their image."""
        # A trial that was viewed again after a crash has two lines, and must count only once.
        count_by_trial = {}
        for path in self.folder.glob("*.outside"):
            for line in path.read_bytes().splitlines():
                words = line.split()
                if len(words) == 2 and words[1].isdigit():
                    count_by_trial[words[0]] = int(words[1])
        return sum(count_by_trial.values())

    @contextmanager
    def appending(self, rank: int) -> Iterator[Callable[[int, str, int], None]]:
        """Gives a function that saves a trial's number, its row, and how many of its boxes lay outside the image."""
        path = self.folder / f"{rank}.rows"
        with path.open("ab") as file:
            file.truncate(max((location.end for location in self._locations() if location.path == path), default=0))

            def save(trial: int, row: str, boxes_outside: int) -> None:
                if boxes_outside:
                    with path.with_suffix(".outside").open("ab") as counts:
                        counts.write(f"\n{trial} {boxes_outside}".encode())
                file.write(f"{trial} {row}".encode())
                file.flush()

            yield save

    def join(self, out: Path, trials: int, header: str) -> None:
        if missing := trials - len(self.trials()):
            raise UserError(f"{self.folder} lacks {missing} rows. All ranks must write to the same file system.")
        with (self.folder / "joined").open("w", encoding="utf-8", newline="") as joined:
            joined.write(header)
            joined.writelines(self.lines())
        patiently(lambda: (self.folder / "joined").replace(out))

    def _locations(self) -> Iterator[_RowLocation]:
        for path in self.folder.glob("*.rows"):
            with path.open("rb") as file:
                start = 0
                for line in file:
                    number = line.partition(b" ")[0]
                    if line.endswith(b"\n") and number.isdigit():
                        yield _RowLocation(int(number), path, start + len(number) + 1, start + len(line))
                    start += len(line)
