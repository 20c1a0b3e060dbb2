"""Decides which of a person's parts are one session, such as its blocks, and which are separate sessions."""

import re
from collections.abc import Sequence

from pareidolab.sessions.names import label_key
from pareidolab.sessions.parts import SessionPart

BY_NUMBERS, BY_BLOCKS, BY_IMAGES, BY_RESTART = "numbers", "blocks", "images", "restart"
JOINED_NOTES = {
    BY_BLOCKS: "Blocks were joined into one session for: {}.",
    BY_IMAGES: "Trials that show different images under one ID were joined as blocks of one session for: {}.",
    BY_RESTART: "Trial numbers start again within the file, which was taken to mark blocks of one session, for: {}.",
}


def group_into_sessions(
    parts: Sequence[SessionPart], restarts_are_usual: bool
) -> tuple[list[list[SessionPart]], set[str]]:
    """Returns a participant's sessions, each with its parts in order, and the reasons why parts were joined."""
    if len(parts) == 1:
        return [list(parts)], set()
    sessions: list[list[SessionPart]] = []
    grounds: set[str] = set()
    for part in sorted(parts, key=_order):
        for session in sessions:
            found = {"" if difference(part, other) else _ground(part, other, restarts_are_usual) for other in session}
            if "" not in found:
                session.append(part)
                grounds |= found
                break
        else:
            sessions.append([part])
    return sessions, grounds


def natural_order(text: str) -> list[tuple[int, str]]:
    """Returns a key for sorting, by which block2 comes before block10."""
    return [(int(digits or -1), word) for digits, word in re.findall(r"(\d+)|(\D+)", text)]


def _order(part: SessionPart) -> tuple[object, ...]:
    block = min(map(natural_order, part.blocks), default=[])
    first_trial = part["trial"].min() if part.numbered else 0
    return part.restart, block, first_trial, natural_order(part.source.name), part.first_line


def difference(part: SessionPart, other: SessionPart) -> str:
    """Says in words why two parts cannot be one session. Returns an empty text if they can be."""
    if other in part.edited or part in other.edited:
        return "they are the same session, but one was edited"
    stated = [
        ("session", {label_key(part.marks["session"])}, {label_key(other.marks["session"])}),
        ("date", {part.marks["day"]}, {other.marks["day"]}),
        ("start", _starts(part), _starts(other)),
    ]
    if part.kind != "machine":
        stated += [
            (name, set(map(label_key, part.values(name))), set(map(label_key, other.values(name))))
            for name in part.file.schema.per_person
        ]
    for name, values, others in stated:
        if values - {""} and others - {""} and values.isdisjoint(others):
            return f"their {name} differs ({' and '.join(sorted([min(values - {''}), min(others - {''})]))})"
    return "their files are named as different sessions" if part.session_in_name != other.session_in_name else ""


def _starts(part: SessionPart) -> set[str]:
    return {source.sidecar.started for source in part.sidecars if source.sidecar}


def _ground(part: SessionPart, other: SessionPart, restarts_are_usual: bool) -> str:
    """Returns the reason for taking two parts as one session, or an empty text if there is none."""
    same_start = part.marks["started"] == other.marks["started"]
    if part.numbered and other.numbered and set(part.places).isdisjoint(other.places):
        return BY_NUMBERS
    if part.kind == "machine" or not (part.file.is_imported or other.file.is_imported):
        return ""
    if part.blocks and other.blocks and part.blocks.isdisjoint(other.blocks):
        return BY_BLOCKS
    images, other_images = part.values("stimulus"), other.values("stimulus")
    never_restart = part.file.numbers_never_restart and other.file.numbers_never_restart
    if images and other_images and images.isdisjoint(other_images):
        return BY_IMAGES
    if part.file is other.file and same_start and restarts_are_usual and not never_restart:
        return BY_RESTART
    return ""
