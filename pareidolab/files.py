"""Reading the project's text files, and writing so that a crash leaves the old content or the new."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pareidolab.errors import UserError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').") from None


def read_json(path: Path, newest_version: int, *keys: str) -> dict[str, Any]:
    """One of our JSON records, which must have a format version that we know, and these keys."""
    try:
        record = dict(json.loads(read_text(path)))
        if record["format_version"] > newest_version:
            raise UserError(f"{path} was written by a newer pareidolab. Upgrade to use it.")
        return record | {key: record[key] for key in keys}
    except (ValueError, TypeError, KeyError):
        raise UserError(f"{path} is damaged, or is not pareidolab's. Restore it from a backup.") from None


def write_atomically(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_empty(folder: Path, advice: str) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty. {advice}")


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """A path to build a folder at. It takes the place of the missing or empty `folder` only once it is whole."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        staged = Path(scratch) / "staged"
        yield staged
        if folder.exists():
            folder.rmdir()
        staged.rename(folder)
