"""Hashes, versions and times that say where a result came from."""

import hashlib
import platform
from datetime import datetime
from importlib import metadata
from pathlib import Path

from pareidolab._version import __version__


def file_sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def digest(*values: object) -> str:
    """Returns a short checksum of the values, which can name a file without showing them."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]


def versions(*distributions: str) -> dict[str, str]:
    """Returns the versions of pareidolab, Python, the system, and those of the named packages that are installed."""
    found = {"pareidolab": __version__, "python": platform.python_version(), "system": platform.platform()}
    for name in distributions:
        for distribution in metadata.distributions(name=name):
            found.setdefault(name, distribution.version)
    return found


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
