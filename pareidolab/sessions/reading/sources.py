"""Finds the files that the user named, and their sidecars. What is passed over is named in a note."""

import glob
import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pareidolab.console import listing
from pareidolab.errors import NewerFormat, UserError
from pareidolab.folders import shared_folder
from pareidolab.formats.sessions import Sidecar, read_sidecar
from pareidolab.formats.tables import UNREADABLE_FORMATS, WORKBOOK_SUFFIXES, Table, check_size, parse_table, read_table
from pareidolab.provenance import file_sha256
from pareidolab.sessions.reading.jspsych import holds_jspsych_json, read_jspsych_json

TABLE_SUFFIXES = {".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES}
OUR_SUBFOLDERS = {"boxes", "clicks", "roc", "pilot"}
MAX_FILES = 5000
MAX_TOTAL_MB = 500


@dataclass(frozen=True, eq=False)
class Source:
    """A table with the sidecar beside it. `name` has no more of the path than it needs, so results can be passed on.

    Where only a sidecar is left, `path` is the table that it would go with. A data frame has its `text` instead.
    """

    name: str
    path: Path
    sidecar: Sidecar | None
    text: str | None = None

    @property
    def sha256(self) -> str:
        return file_sha256(self.path) if self.text is None else hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def is_pilot(self) -> bool:
        in_pilot_folder = self.text is None and self.path.resolve().parent.name.lower() == "pilot"
        return in_pilot_folder or bool(self.sidecar and self.sidecar.pilot)

    def table(self, known_columns: Collection[str]) -> tuple[Table, bool]:
        """The table, and whether a crash cut its last line short."""
        if self.text is not None:
            return parse_table(self.path, self.text, known_columns), False
        check_size(self.path)
        if holds_jspsych_json(self.path):
            return read_jspsych_json(self.path), False
        if self.sidecar and self.sidecar.status in ("running", "aborted") and self.path.suffix == ".csv":
            content = self.path.read_bytes().rstrip(b"\0")
            if not content.endswith((b"\n", b"\r")):
                # The cut may be in the middle of a number, or of a letter.
                return parse_table(self.path, content.decode(errors="replace"), known_columns), True
        table = read_table(self.path, known_columns)
        return table, table.ends_short

    def without_path(self, error: UserError) -> str:
        """The error's first line, as a report may quote it."""
        folder, name = self.path.parent, Path(self.name).parent
        text = str(error).splitlines()[0]
        return text.replace(str(folder / self.path.stem), (name / self.path.stem).as_posix())


@dataclass
class Inputs:
    tables: list[Source] = field(default_factory=list)
    lone_sidecars: list[Source] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_inputs(arguments: Sequence[str | Path]) -> Inputs:
    """From files, folders, and patterns that the shell left unexpanded (as Windows does)."""
    named: list[Path] = []
    for argument in arguments:
        path = Path(argument).expanduser()
        matches = [path] if path.exists() else [Path(match) for match in glob.glob(str(path))]  # noqa: PTH207
        if not matches:
            raise UserError(f"Nothing matches {argument}.")
        named += matches
    inputs = inputs_in(named)
    if not inputs.tables:
        places = listing(map(str, arguments))
        raise UserError(" ".join([f"There are no session files (CSV, .xlsx or jsPsych's) in {places}.", *inputs.notes]))
    return inputs


def inputs_in(named: Sequence[Path]) -> Inputs:
    inputs = Inputs()
    folders = [path for path in named if path.is_dir() and path.name not in OUR_SUBFOLDERS - {"pilot"}]
    inside = [path for folder in folders for path in sorted(folder.iterdir()) if not _is_hidden(path)]
    candidates = [path for path in named if path.is_file() and not path.name.startswith(("~$", "._"))]
    candidates += [path for path in inside if path.is_file() and path.suffix.lower() in {*TABLE_SUFFIXES, ".json"}]
    found = {path.resolve(): path for path in candidates if path.suffix.lower() != ".json" or holds_jspsych_json(path)}
    if len(found) > MAX_FILES or sum(path.stat().st_size for path in found) > MAX_TOTAL_MB * 1e6:
        raise UserError(f"The input is above the limit of {MAX_FILES:,} files or {MAX_TOTAL_MB} MB in all.")
    paths = [found[path] for path in sorted(found)]
    inputs.tables = [_open(name, path, inputs.notes) for name, path in zip(_short_names(paths), paths, strict=True)]

    for folder in sorted({path.parent for path in found} | {folder.resolve() for folder in folders}):
        was_named = folder in map(Path.resolve, folders)
        taken = {path.stem for path in folder.iterdir() if path.suffix.lower() in TABLE_SUFFIXES}
        for path in sorted(folder.glob("*.json")):
            if path.stem not in taken and not _is_hidden(path) and not holds_jspsych_json(path):
                table = path.with_suffix(".csv")
                source = _open(table.name, table, inputs.notes if was_named else [])
                inputs.lone_sidecars += [source] if source.sidecar else []
    inputs.notes += _passed_over(inside, found, folders)
    return inputs


def _is_hidden(path: Path) -> bool:
    """Such as the ._A01.csv that macOS leaves on a USB stick, and the ~$A01.xlsx of an open workbook."""
    return path.name.startswith((".", "~$"))


def _open(name: str, path: Path, notes: list[str]) -> Source:
    try:
        return Source(name, path, None if holds_jspsych_json(path.with_suffix(".json")) else read_sidecar(path))
    except NewerFormat:
        raise
    except OSError as error:
        notes.append(f"The sidecar of {name} cannot be opened ({error.strerror}).")
        return Source(name, path, None)
    except UserError as error:
        source = Source(name, path, None)
        notes.append(f"{source.without_path(error)} Until then, that session's settings and plan are not known.")
        return source


def _passed_over(inside: Sequence[Path], read: Collection[Path], folders: Sequence[Path]) -> list[str]:
    stems = {path.stem for path in read}
    unreadable = [path for path in inside if path.suffix.lower() in UNREADABLE_FORMATS and path.stem not in stems]
    notes = [
        f"Not read: {path.name} is {UNREADABLE_FORMATS[path.suffix.lower()]}, a format that cannot be read."
        for path in unreadable
    ]
    subfolders = [
        path.name
        for path in inside
        if path.is_dir() and path.name not in OUR_SUBFOLDERS and path not in folders
        if any(inner.suffix.lower() in TABLE_SUFFIXES and inner.resolve() not in read for inner in path.glob("*"))
    ]
    return notes + ([f"Not read: the tables in the subfolder {listing(subfolders)}."] if subfolders else [])


def _short_names(paths: Sequence[Path]) -> list[str]:
    """The file's name, its folder's if there are several folders, and more only where names would be alike."""
    parts = [path.resolve().parts for path in paths]
    shared = len(shared_folder(paths).parts)
    depths = [min(len(own) - shared, 2) for own in parts]
    while True:
        names = ["/".join(own[-depth:]) for own, depth in zip(parts, depths, strict=True)]
        uses = Counter(names)
        if len(uses) == len(names):
            return names
        depths = [depth + (uses[name] > 1) for depth, name in zip(depths, names, strict=True)]
