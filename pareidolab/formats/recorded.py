"""What a study's manifest and sidecars say about its past, for decisions that study.toml alone cannot make.

A file that is damaged is passed over here. The commands that need it report it.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# In a manifest's record: whether settings that study.toml leaves out take the defaults of its own paradigm.
PARADIGM_DEFAULTS = "paradigm_defaults"
MANIFEST_RECORD = "stimuli/manifest.json"


def sidecars_in(folder: Path) -> Iterator[dict[str, Any]]:
    """Yields the sidecar of each session of the study in `folder`, as plain data."""
    for path in sorted((folder / "sessions").rglob("*.json")):
        if "observer_kind" in (sidecar := _record(path)):
            yield sidecar


def is_online(folder: Path) -> bool:
    """Returns whether the study has been served or packed for JATOS, so that it may have participants elsewhere."""
    return (folder / "online/settings").is_dir()


def has_participants(folder: Path) -> bool:
    """Returns whether a real person may have begun the study."""
    return is_online(folder) or any(sidecar["observer_kind"] == "human" for sidecar in sidecars_in(folder))


def recorded_settings(folder: Path) -> Iterator[dict[str, Any]]:
    """Yields the settings that the stimuli were made with, and then those of each session."""
    yield _record(folder / MANIFEST_RECORD).get("settings", {})
    for sidecar in sidecars_in(folder):
        yield sidecar.get("settings", {})


def began_with_counting_defaults(manifest: Path) -> bool:
    """Returns whether the study's first stimuli were made by a release that gave every paradigm those defaults."""
    record = _record(manifest.with_suffix(".json"))
    return bool(record) and not record.get(PARADIGM_DEFAULTS)


def has_used_default(folder: Path, section: str, name: str, default: object) -> bool:
    """Returns whether the study has so far had the counting paradigm's `default` for a setting that it leaves out."""
    if began_with_counting_defaults(folder / MANIFEST_RECORD):
        return True
    values = (settings[section][name] for settings in recorded_settings(folder) if name in settings.get(section, {}))
    return bool(next(values, None) == default)


def _record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) and isinstance(record.get("settings", {}), dict) else {}
