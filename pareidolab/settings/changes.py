"""Names the settings that have changed. Sessions, sweeps, training and grids all resume only if none has."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pareidolab.console import listing, quoted
from pareidolab.errors import UserError
from pareidolab.files import read_text, write_atomically
from pareidolab.settings.migration import upgraded_record


def differences(before: Mapping[str, object], after: Mapping[str, object], prefix: str = "") -> list[str]:
    """Each setting that has changed, in words. One that `before` did not know yet is no change."""
    found = []
    for key, old in before.items():
        new = after.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            found += differences(old, new, f"{prefix}{key}.")
        elif old != new:
            found.append("{} (was {}, now {})".format(f"{prefix}{key}", *quoted([old, new])))
    return found


def require_unchanged(before: Mapping[str, Any], now: Mapping[str, Any], problem: str, mend: str) -> None:
    if changed := differences(before, now):
        raise UserError(f"{problem}: {listing(changed)}.\n{mend}")


def hold_to(path: Path, settings: Mapping[str, Any], problem: str, mend: str) -> None:
    """Notes a long job's settings at its first start, and requires the same at each later one."""
    if path.exists():
        require_unchanged(upgraded_record(json.loads(read_text(path))), settings, problem, mend)
    write_atomically(path, json.dumps(settings))
