"""Finds our columns in a lab's table, PsychoPy Builder's included."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.tables import Table, column_key

OBVIOUS_NAMES = {
    "participant": ("participant_id", "subject", "subject_id"),
    "rt": ("response_time", "reaction_time", "rt_(s)", "rt_s"),
    "stimulus": ("image_file", "image"),
    "pilot": ("piloting",),
}
NO_KEY = ("", "none", "[]", "na", "n/a", "nan")


def parse_mapping(options: Sequence[str], known: Collection[str]) -> dict[str, str]:
    """From `--column ours=yours` options."""
    mapping = {}
    for option in options:
        ours, _, yours = (column_key(part) for part in option.partition("="))
        if ours not in known or not yours:
            raise UserError(
                f"--column {option}: write OURS=YOURS, as in filter_width=width. OURS is one of {', '.join(known)}."
            )
        mapping[ours] = yours
    return mapping


def names_to_look_for(ours: Collection[str], mapping: Mapping[str, str]) -> set[str]:
    return {*ours, *mapping.values(), *(name for names in OBVIOUS_NAMES.values() for name in names)}


def locate(table: Table, ours: Collection[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """The table's name for each of our columns that it has."""
    found = {}
    for name in ours:
        candidates = [*([mapping[name]] if name in mapping else []), name, *OBVIOUS_NAMES.get(name, ())]
        present = [candidate for candidate in candidates if candidate in table.header]
        if present:
            found[name] = present[0]
    return found


def require(table: Table, found: Mapping[str, str], needed: Sequence[str]) -> None:
    for name in needed:
        if name not in found:
            others = [column for column in table.header if column and column not in found.values()]
            guess = difflib.get_close_matches(name, others, n=1, cutoff=0.5) or ["YOUR_COLUMN"]
            raise UserError(
                f"{table.path} has no column {name}. If it has another name there, add --column {name}={guess[0]}\n"
                f"Its other columns: {listing(others, 12) or 'none'}."
            )


def with_builder_keys(table: Table, found: Mapping[str, str], is_trial: Sequence[bool]) -> dict[str, str]:
    """Adds the keyboard component that took answers during trials, and not the one on the instructions."""
    found = dict(found)
    if "response" not in found:
        components = [name for name in table.header if name.endswith(".keys")]
        # A loop repeats its components' columns under its own name.
        components = [name for name in components if name.partition(".")[2] not in components]
        pressed = {
            name: [cell for cell, trial in zip(table.text(name), is_trial, strict=True) if trial and cell]
            for name in components
        }
        answering = [name for name in components if any(re.search(r"\d", cell) for cell in pressed[name])]
        answering = answering or [name for name in components if pressed[name]] or components[:1]
        if len(answering) > 1:
            raise UserError(
                f"{table.path} has several keyboard components in its trials: {listing(answering)}. "
                f"Name the one with the answer, as in --column response={answering[0]}"
            )
        if answering:
            found["response"] = answering[0]
    times = found.get("response", "").removesuffix(".keys") + ".rt"
    if times in table.header:
        found.setdefault("rt", times)
    return found


def items_of(cell: str) -> list[str]:
    """The keys, or times, in a cell such as 3, num_3, None or ['3', 'num_2']."""
    if cell.lower() in NO_KEY:
        return []
    items = re.split(r",\s+|',\s*'", cell[1:-1]) if cell[0] + cell[-1] == "[]" else [cell]
    return [item.strip(" '\"").lower().removeprefix("num_") for item in items]
