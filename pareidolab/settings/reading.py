"""Reads settings, and names what is wrong with them."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import tomlkit
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from tomlkit.exceptions import TOMLKitError

from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.loading import load_ours
from pareidolab.paradigms import DEFAULT_PARADIGM, paradigm_named
from pareidolab.settings.base import Settings
from pareidolab.settings.common import Section
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.migration import upgraded_settings

S = TypeVar("S", bound=Section)


def default_settings() -> CrossedSettings:
    """The paper's study."""
    return CrossedSettings.model_validate({})


def read_settings(path: Path) -> Settings:
    return settings_in(read_text(path), path)


def settings_in(text: str, path: Path) -> Settings:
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
    try:
        return settings_of(values, path.parent)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error.__cause__


def settings_of(values: Mapping[str, Any], folder: Path = Path()) -> Settings:
    """From the tables of a study.toml. Files that they name are looked for in `folder`."""
    paradigm = str(values.get("paradigm", DEFAULT_PARADIGM))
    kind: type[Settings] = load_ours(paradigm_named(paradigm).settings)
    try:
        return kind.model_validate(upgraded_settings(values), context={"folder": folder})
    except ValidationError as error:
        defaults = kind.model_validate({"paradigm": paradigm}).record()
        raise UserError(_explain(error.errors()[0], defaults).removeprefix(": ")) from None


def with_options(section: S, **options: object) -> S:
    """A section with the values that were given on the command line (not None) in place of its own."""
    try:
        return section.model_validate(
            section.model_dump(exclude_unset=True) | {k: v for k, v in options.items() if v is not None}
        )
    except ValidationError as error:
        raise UserError(_explain(error.errors()[0], section.model_dump()).removeprefix(": ")) from None


def _explain(error: ErrorDetails, defaults: Mapping[str, Any]) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        known = {name: name for name in defaults} | {
            name: f"{section}.{name}"
            for section, values in defaults.items()
            if isinstance(values, dict)
            for name in values
        }
        close = difflib.get_close_matches(str(error["loc"][-1]).lower(), known, n=1)
        return f"there is no setting {key}." + (f" Did you mean {known[close[0]]}?" if close else "")
    if key == "format_version":
        return f"format_version is {error['input']!r}, not 1 or 2. If a newer pareidolab made this study, upgrade."
    if error["type"] == "string_pattern_mismatch":
        return f"{key} takes up to 20 letters, digits or hyphens, not {error['input']!r}."
    reason = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    value = "" if isinstance(error["input"], dict | None) else f" = {error['input']!r}"
    return f"{key}{value}: {reason}."
