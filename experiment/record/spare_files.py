"""Files that are written beside a table when the table itself cannot be used."""

from itertools import count
from pathlib import Path

from pareidolab.files import write_atomically


def stand_in_path(path: Path) -> Path:
    """Returns the file that is written instead of `path` while another program, such as Excel, has `path` open."""
    return path.with_stem(f"{path.stem} (latest)")


def keep_as_found(path: Path, content: bytes) -> Path:
    """Saves the unexpected `content` of `path` under a new name, so that `path` can be rewritten. Returns the copy."""
    candidates = (path.with_stem(f"{path.stem} (as found {number})") for number in count(1))
    copy = next(candidate for candidate in candidates if not candidate.exists() or candidate.read_bytes() == content)
    write_atomically(copy, content)
    return copy
