"""Keeps what is private to a lab out of the results and exports that it publishes."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

# Participants see these only at the end, so they may hold a completion code. Whoever knows it can claim a reward.
PRIVATE_SETTINGS = (
    *("online.completion_code", "online.completion_url", "text.closing"),
    *("online.text.code", "online.text.finish", "online.text.next_session"),
    *("online.declined_code", "online.declined_url", "online.too_small_code", "online.too_small_url"),
    *("online.full_code", "online.full_url", "online.contact", "online.text.write_to"),
)
# These hold sentences, in which a slash is no path.
WORDING = ("text", "online.text", "online.questions", "trial.labels", "participants")


def is_absolute_path(text: str) -> bool:
    """Says whether the text is an absolute path on any system, or a path from the user's home folder."""
    path = PureWindowsPath(text)
    return (bool(path.root) or text.startswith(("~/", "~\\"))) and len(path.parts) > 1


def without_folders(value: Any) -> Any:
    """Returns the value with each absolute path in it reduced to the name of its file."""
    if isinstance(value, Mapping):
        return {name: without_folders(item) for name, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item) for item in value]
    return PureWindowsPath(value).name if isinstance(value, str) and is_absolute_path(value) else value


def public_settings(settings: Mapping[str, Any], section: str = "") -> dict[str, Any]:
    """Returns a study's settings without completion codes, and without the folders of absolute paths."""
    public = {}
    for key, value in settings.items():
        name = f"{section}.{key}" if section else key
        if name in PRIVATE_SETTINGS:
            continue
        if isinstance(value, Mapping):
            public[key] = public_settings(value, name)
        else:
            public[key] = value if name in WORDING or section in WORDING else without_folders(value)
    return public
