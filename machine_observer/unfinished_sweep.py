"""The hidden folder in which an unfinished sweep keeps its rows."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pareidolab.errors import UserError
from pareidolab.files import patiently


class _RowLocation(NamedTuple):
    """Where a trial's row lies. Its line is the trial's number, a space and the row."""

    trial: int
    path: Path
    start: int
    end: int


@dataclass(frozen=True)
class UnfinishedSweep:
    """Each rank appends to a file of its own. A line that a crash cut short is ignored."""

    folder: Path

    @property
    def plan(self) -> Path:
        return self.folder / "plan.json"

    def trials(self) -> set[int]:
        return {place.trial for place in self._places()}

    def lines(self) -> Iterator[str]:
        """The saved rows, in the order of their trials."""
        places = {place.trial: place for place in self._places()}
        with ExitStack() as stack:
            files = {path: stack.enter_context(path.open("rb")) for path in self.folder.glob("*.rows")}
            for _, place in sorted(places.items()):
                files[place.path].seek(place.start)
                yield files[place.path].read(place.end - place.start).decode()

    def boxes_outside(self) -> int:
        """How many boxes were left out because they lay outside their image."""
        lines = (line.split() for path in self.folder.glob("*.outside") for line in path.read_bytes().splitlines())
        # A trial that was viewed again after a crash has two lines.
        return sum({words[0]: int(words[1]) for words in lines if len(words) == 2 and words[1].isdigit()}.values())

    @contextmanager
    def appending(self, rank: int) -> Iterator[Callable[[int, str, int], None]]:
        """Gives a function that saves a trial's number, its row, and how many of its boxes lay outside the image."""
        path = self.folder / f"{rank}.rows"
        with path.open("ab") as file:
            file.truncate(max((place.end for place in self._places() if place.path == path), default=0))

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

    def _places(self) -> Iterator[_RowLocation]:
        for path in self.folder.glob("*.rows"):
            with path.open("rb") as file:
                start = 0
                for line in file:
                    number = line.partition(b" ")[0]
                    if line.endswith(b"\n") and number.isdigit():
                        yield _RowLocation(int(number), path, start + len(number) + 1, start + len(line))
                    start += len(line)
