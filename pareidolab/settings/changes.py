"""Compares recorded settings with the present ones, so that stimuli, sweeps and training are never mixed up."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pareidolab.console import listing, quoted
from pareidolab.errors import UserError
from pareidolab.files import read_text, write_atomically
from pareidolab.settings.migration import upgraded_record


def setting_differences(before: Mapping[str, object], after: Mapping[str, object], prefix: str = "") -> list[str]:
    """Describes each setting that has changed. A setting that `before` does not have is not counted as a change."""
    found = []
    for key, old in before.items():
        new = after.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            found += setting_differences(old, new, f"{prefix}{key}.")
        elif old != new:
            was, now = quoted([old, new])
            found.append(f"{prefix}{key} (was {was}, now {now})")
    return found


def require_unchanged(before: Mapping[str, Any], now: Mapping[str, Any], problem: str, remedy: str) -> None:
    if changed := setting_differences(before, now):
        raise UserError(f"{problem}: {listing(changed)}.\n{remedy}")


def require_same_settings(path: Path, settings: Mapping[str, Any], problem: str, remedy: str) -> None:
    """Saves a long job's settings at its first start, and requires the same settings at each later start."""
    if path.exists():
        require_unchanged(upgraded_record(json.loads(read_text(path))), settings, problem, remedy)
    write_atomically(path, json.dumps(settings))
