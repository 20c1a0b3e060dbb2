"""Reading text files, and writing so that a crash leaves the old content or the new."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from bs4.dammit import UnicodeDammit
from pydantic_core import from_json

from pareidolab.errors import NewerFormat, UserError

# What Excel and Notepad write, the likeliest first. They also write UTF-16, which is known by its byte order mark.
ENCODINGS = ["utf-8", "cp1252"]
LISTING_KEPT_S = 10
ABANDONED_AFTER_S = 3600
# About as long as a virus scanner or a sync client keeps a file open.
PATIENCE_S = 3.0
RETRY_EVERY_S = 0.02


def read_text(path: Path) -> str:
    """Returns the file's text, with every kind of line end as a newline."""
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS)
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
    if text and (decoded.contains_replacement_characters or not encoding.startswith(("utf-", *ENCODINGS))):
        raise UserError(
            f"{path} is not text in an encoding that can be read. Save it as UTF-8 (in Excel: 'CSV UTF-8')."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path, newest_version: int, *keys: str) -> dict[str, Any]:
    """Reads one of our JSON files. It must have a format version that we know, and these keys."""
    try:
        record = dict(from_json(read_text(path)))
        if record["format_version"] > newest_version:
            raise NewerFormat(f"{path} was written by a newer pareidolab. Upgrade to use it.")
        return record | {key: record[key] for key in keys}
    except (ValueError, TypeError, KeyError):
        raise UserError(f"{path} is damaged, or is not pareidolab's. Restore it from a backup.") from None


def flush_to_drive(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
    if sys.platform == "darwin":
        import fcntl

        # There fsync stops at the drive's cache. Network drives cannot do more.
        with suppress(OSError):
            fcntl.fcntl(file.fileno(), fcntl.F_FULLFSYNC)


def patiently(change: Callable[[], object], patience_s: float = PATIENCE_S) -> None:
    """Windows will not replace, move or delete a file while another program has it open."""
    deadline_s = time.monotonic() + patience_s
    while time.monotonic() < deadline_s:
        with suppress(PermissionError):
            change()
            return
        time.sleep(RETRY_EVERY_S)
    change()


def write_atomically(path: Path, content: bytes | str, patience_s: float = PATIENCE_S) -> None:
    with replacing(path, patience_s) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path, patience_s: float = PATIENCE_S) -> Iterator[BinaryIO]:
    """Opens a hidden file beside `path`, which takes the place of `path` only once it has been written completely."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with partial.open("wb") as file:
            yield file
            flush_to_drive(file)
        patiently(lambda: partial.replace(path), patience_s)
    finally:
        with suppress(OSError):
            partial.unlink()
    _remove_abandoned_parts(path)


def _remove_abandoned_parts(path: Path) -> None:
    # Listing the folder anew for each of thousands of files would take far longer than writing them.
    parts = _parts_in(path.parent.absolute(), time.monotonic() // LISTING_KEPT_S)
    for partial in (part for part in parts if part.name.startswith(f".{path.name}.")):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > ABANDONED_AFTER_S:
                partial.unlink()


@lru_cache(maxsize=16)
def _parts_in(folder: Path, period: float) -> list[Path]:
    """Returns the unfinished files in a folder, which is listed only once in each `period`."""
    return list(folder.glob(".*.part"))
