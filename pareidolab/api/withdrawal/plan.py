"""The steps of a withdrawal, which are listed to the user before any of them is taken."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pareidolab.files import patiently


@dataclass(frozen=True)
class Step:
    """`what` names what the step removes, as in 'sessions/P01.csv' or '1 row of participants.csv'."""

    what: str
    take: Callable[[], object]


@dataclass
class Plan:
    """The steps must be taken in order: whatever identifies the participant goes last, so a second run can finish.

    `left_to_the_user` has a sentence for each thing that we must not or cannot change.
    """

    study_folder: Path
    steps: list[Step] = field(default_factory=list)
    left_to_the_user: list[str] = field(default_factory=list)

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.study_folder).as_posix()

    def delete(self, path: Path) -> None:
        self.steps.append(Step(self.name_of(path), lambda: delete_file(path)))

    def leave(self, path: Path, advice: str) -> None:
        self.left_to_the_user.append(f"{self.name_of(path)} {advice}")


def delete_file(path: Path) -> None:
    patiently(lambda: path.unlink(missing_ok=True))


def remove_empty_folders(folder: Path) -> None:
    for inner in [*sorted(folder.rglob("*"), reverse=True), folder]:
        if inner.is_dir() and not any(inner.iterdir()):
            patiently(inner.rmdir)


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())
