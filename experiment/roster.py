"""Who has taken part in a study, how far they came, and which group is next."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pareidolab.experiment.recorder import split_torn_line
from pareidolab.experiment.task import Task
from pareidolab.sessions import Row, Sidecar, read_sidecar


@dataclass(frozen=True)
class Entry:
    path: Path
    sidecar: Sidecar
    done: int

    @property
    def total(self) -> int:
        return len(self.sidecar.trial_order) or self.done

    @property
    def holds_a_place(self) -> bool:
        """A session that was stopped before its first answer is a false start."""
        return self.done > 0 or self.sidecar.status == "running"

    def is_in(self, group: Row) -> bool:
        return group.items() <= self.sidecar.observer.items()


def read_roster(folder: Path) -> list[Entry]:
    paths = [path.with_suffix(".csv") for path in sorted(folder.glob("*.json"))]
    return [
        Entry(path, sidecar, max(0, len(split_torn_line(path)[0].splitlines()) - 1))
        for path in paths
        if (sidecar := read_sidecar(path))
    ]


def next_group(groups: Sequence[Row], peers: Sequence[Entry], fov: str) -> Row:
    """The group with the fewest people at this field of view, then the fewest overall, then the first."""

    def crowding(group: Row) -> tuple[int, int]:
        members = [entry for entry in peers if entry.holds_a_place and entry.is_in(group)]
        return sum(entry.is_in({"fov": fov}) for entry in members), len(members)

    return min(groups, key=crowding)


def assign(task: Task, groups: Sequence[Row], peers: Sequence[Entry], fov: str) -> Row:
    group = next_group(groups, peers, fov)
    return group | task.extra_duties(group, [entry.sidecar.observer for entry in peers if entry.holds_a_place])
