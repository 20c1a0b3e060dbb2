"""Reads settings, and names what is wrong with them or has changed."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import tomlkit
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from tomlkit.exceptions import TOMLKitError

from pareidolab.console import quoted
from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.settings.common import Section
from pareidolab.settings.counting import CountingSettings
from pareidolab.settings.recognition import RecognitionSettings

S = TypeVar("S", bound=Section)
Settings = CountingSettings | RecognitionSettings
PARADIGMS: dict[str, type[Settings]] = {"counting": CountingSettings, "recognition": RecognitionSettings}


def read_settings(path: Path) -> Settings:
    text = read_text(path)
    try:
        values = tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        number = getattr(error, "line", 0)
        line = "".join(text.splitlines()[number - 1 : number]).strip()
        where = f" That line reads: {line}" if line else ""
        raise UserError(f"{path}: {error}.{where}\nText goes in straight quotes, and decimals take a point.") from None
    if not values:
        raise UserError(
            f"{path} has no settings. Restore it from a backup; each session's .json also records its settings."
        )
    paradigm = PARADIGMS.get(str(values.get("paradigm", "counting")))
    if paradigm is None:
        raise UserError(f"{path}: paradigm must be {' or '.join(PARADIGMS)}, not {values['paradigm']!r}.")
    try:
        return paradigm.model_validate(values)
    except ValidationError as error:
        raise UserError(f"{path}: {_explain(error.errors()[0], paradigm())}") from None


def with_options(section: S, **options: object) -> S:
    """A section with the values that were given on the command line (not None) in place of its own."""
    try:
        return section.model_validate(section.model_dump() | {k: v for k, v in options.items() if v is not None})
    except ValidationError as error:
        raise UserError(_explain(error.errors()[0], section).removeprefix(": ")) from None


def _explain(error: ErrorDetails, defaults: Section) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        known = {name: name for name in defaults.model_dump()} | {
            name: f"{section}.{name}"
            for section, values in defaults.model_dump().items()
            if isinstance(values, dict)
            for name in values
        }
        close = difflib.get_close_matches(str(error["loc"][-1]).lower(), known, n=1)
        return f"there is no setting {key}." + (f" Did you mean {known[close[0]]}?" if close else "")
    if key == "format_version":
        return f"format_version is {error['input']!r}, not 1. If a newer pareidolab made this study, upgrade."
    if error["type"] == "string_pattern_mismatch":
        return f"{key} takes up to 20 letters, digits or hyphens, not {error['input']!r}."
    reason = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    value = "" if isinstance(error["input"], dict) else f" = {error['input']!r}"
    return f"{key}{value}: {reason}."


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
