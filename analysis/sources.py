"""Finds the session files that the user named, and opens each once."""

import glob
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.provenance import file_sha256
from pareidolab.sessions import Sidecar, read_sidecar
from pareidolab.tables import Table, read_table

TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
MAX_FILES = 5000
MAX_TOTAL_MB = 500


@dataclass(frozen=True)
class Source:
    """`name` is the path without the folders that all inputs share, so that results can be passed on."""

    name: str
    path: Path
    sha256: str
    sidecar: Sidecar | None

    def table(self, known_columns: Collection[str]) -> Table:
        return read_table(self.path, known_columns)

    @property
    def is_pilot(self) -> bool:
        return self.path.resolve().parent.name.lower() == "pilot" or bool(self.sidecar and self.sidecar.pilot)

    @property
    def ends_torn(self) -> bool:
        """A crash cut the last line short, perhaps in the middle of a number."""
        unfinished = self.sidecar is not None and self.sidecar.status != "complete"
        return unfinished and self.path.suffix == ".csv" and not self.path.read_bytes().endswith(b"\n")


def find_files(arguments: Sequence[str]) -> list[Path]:
    """Files, folders, and patterns that the shell left unexpanded (as Windows does)."""
    found: dict[Path, Path] = {}
    for argument in arguments:
        named = Path(argument).expanduser()
        matches = [named] if named.exists() else [Path(match) for match in glob.glob(str(named))]  # noqa: PTH207
        if not matches:
            raise UserError(f"Nothing matches {argument}.")
        for match in matches:
            found |= {path.resolve(): path for path in _tables_in(match)}
    if not found:
        raise UserError(f"There are no session files (.csv, .tsv or .xlsx) in {', '.join(arguments)}.")
    if len(found) > MAX_FILES or sum(path.stat().st_size for path in found) > MAX_TOTAL_MB * 1e6:
        raise UserError(f"The input is above the limit of {MAX_FILES:,} files or {MAX_TOTAL_MB} MB in all.")
    return [found[path] for path in sorted(found)]


def _tables_in(path: Path) -> list[Path]:
    if path.name.startswith(("~$", "._")) or path.suffix == ".json" or path.name in ("boxes", "roc"):
        return []
    if path.is_dir():
        return [
            table for inner in path.iterdir() if inner.suffix.lower() in TABLE_SUFFIXES for table in _tables_in(inner)
        ]
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".psydat"):
        raise UserError(f"{path} is in a format that cannot be read. Use the session's CSV, or save it as .xlsx.")
    return [path]


def open_sources(paths: Sequence[Path]) -> list[Source]:
    folders = [path.resolve().parent for path in paths]
    one_drive = len({folder.anchor for folder in folders}) == 1
    shared = os.path.commonpath(folders) if one_drive else ""
    names = [path.resolve().relative_to(shared) if shared else path for path in paths]
    return [
        Source(n.as_posix(), path, file_sha256(path), read_sidecar(path)) for n, path in zip(names, paths, strict=True)
    ]
