"""Where results go. A ledger of what was written there keeps anything else from being replaced."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.files import patiently, read_text, write_atomically
from pareidolab.folders import shared_folder
from pareidolab.sessions.roster import Roster

LEDGER = ".contents"
ORIGIN = "# origin"
PEOPLES_TABLES = {"tables/person_means.csv", "tables/observers.csv"}


@dataclass
class Ledger:
    """Each file's possible hashes; release 0.1.0 listed names alone. `origin` stands for the inputs' folder."""

    hashes: dict[str, list[str]] = field(default_factory=dict)
    origin: str = ""

    @classmethod
    def of(cls, folder: Path) -> "Ledger":
        lines = read_text(folder / LEDGER).splitlines() if (folder / LEDGER).is_file() else []
        hashes = {name: own for name, *own in (line.split("\t") for line in lines)}
        return cls(hashes, "".join(hashes.pop(ORIGIN, [])))

    def write(self, folder: Path) -> None:
        lines = [[ORIGIN, self.origin], *([name, *own] for name, own in self.hashes.items())]
        write_atomically(folder / LEDGER, "".join("\t".join(line) + "\n" for line in lines))

    def wrote(self, folder: Path, name: str) -> bool:
        known = self.hashes.get(name)
        return known is not None and (not known or _digest((folder / name).read_bytes()) in known)


def _digest(content: bytes | str) -> str:
    content = content.encode() if isinstance(content, str) else content
    # Git changes line ends on Windows, which is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def write_files(folder: Path, files: Mapping[str, bytes | str], origin: str = "") -> None:
    earlier = Ledger.of(folder)
    if foreign := [name for name in files if (folder / name).exists() and not earlier.wrote(folder, name)]:
        raise UserError(
            f"{folder} has {listing(foreign)}, which analyze did not write or which has been edited since. "
            "Nothing was changed. Move it, or choose another --out."
        )
    # A table that these data no longer support must not linger from an earlier run.
    for path in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
        name = path.relative_to(folder).as_posix()
        if name not in files and earlier.wrote(folder, name):
            patiently(path.unlink)
    hashes = {name: [_digest(content)] for name, content in files.items()}
    # Until all are written, a kill may leave any file in its old state or its new one.
    old = {name: [_digest((folder / name).read_bytes())] for name in files if (folder / name).exists()}
    Ledger({name: own + old.get(name, []) for name, own in hashes.items()}, origin).write(folder)
    for name, content in files.items():
        write_atomically(folder / name, content)
    Ledger(hashes, origin).write(folder)


def _inputs_folder(roster: Roster) -> Path:
    sessions = roster.people or roster.sessions
    one_in_each_folder = {source.folder: source.path for session in sessions for source in session.sources}
    return shared_folder(one_in_each_folder.values())


def origin_of(roster: Roster, home: Path) -> str:
    """The same for as long as the inputs' folder keeps its place in `home`, and no trace of a path."""
    folder = _inputs_folder(roster)
    inside = folder.is_relative_to(home.resolve())
    return _digest((folder.relative_to(home.resolve()) if inside else folder).as_posix())


def default_folder(roster: Roster, home: Path) -> Path:
    """results/ in `home`, unless that would put these results in the place of another data set's."""
    earlier = Ledger.of(home / "results")
    name = _inputs_folder(roster).name or "other"
    if not roster.people:
        is_sweep = all(session.sidecar and session.sidecar.settings for session in roster.sessions)
        if is_sweep or not PEOPLES_TABLES.isdisjoint(earlier.hashes):
            return home / f"results-{'machines' if name == 'sessions' else name}"
    is_the_studys = _inputs_folder(roster) == (home / "sessions").resolve()
    # 0.1.0 recorded no origin. In a study, its results are most likely those of the study's sessions.
    unknown_is_same = is_the_studys or not (home / "sessions").is_dir()
    is_same = earlier.origin == origin_of(roster, home) if earlier.origin else unknown_is_same
    return home / ("results" if is_same or not earlier.hashes else f"results-{name}")
