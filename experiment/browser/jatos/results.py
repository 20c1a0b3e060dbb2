"""Reads the results that JATOS exports. Each line has its participant's key, so file names and order do not matter."""

import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, ValidationError

from pareidolab.errors import UserError
from pareidolab.experiment.browser.page_records import AnswerRecord, EventRecord, FromThePage, JoinRequest
from pareidolab.experiment.browser.recruitment.recruits import KEY
from pareidolab.files import read_text

MOST_MB = 500


class JoinRecord(JoinRequest):
    """A participant's first record, which says that they joined. `place` is None for a preview."""

    type: Literal["joined"]
    at: AwareDatetime
    place: int | None = Field(ge=0)


class Line(FromThePage):
    """One record, with the export and the participant that it belongs to. `number` counts that browser's records."""

    pack: str = Field(pattern=r"^[0-9a-f]{16}$")
    key: str = Field(pattern=f"^{KEY.pattern}$")
    number: int
    record: Annotated[JoinRecord | AnswerRecord | EventRecord, Field(discriminator="type")]


@dataclass
class JatosResults:
    """`people` has each participant's lines by their key, in order and without duplicates."""

    people: dict[str, list[Line]] = field(default_factory=dict)
    unreadable: int = 0


def read_results(path: Path) -> JatosResults:
    results, found = JatosResults(), defaultdict[str, dict[int, Line]](dict)
    for text in _texts(path):
        # A record that was cut short must not take the next one with it.
        for piece in filter(str.strip, text.replace('{"pack":', '\n{"pack":').split("\n")):
            try:
                line = Line.model_validate_json(piece)
            except ValidationError:
                results.unreadable += 1
            else:
                found[line.key].setdefault(line.number, line)
    if not found:
        raise UserError(
            f"{path} holds no results of a pareidolab study. In JATOS, choose Export Results and then JATOS Results "
            "Archive."
        )
    results.people = {key: [lines[number] for number in sorted(lines)] for key, lines in found.items()}
    return results


def _texts(path: Path) -> list[str]:
    if path.is_dir():
        # Safari unpacks what it downloads.
        files = sorted(path.rglob("data.txt"))
        _require_small(path, sum(file.stat().st_size for file in files))
        return list(map(read_text, files))
    if path.suffix.lower() not in (".jrzip", ".zip"):
        _require_small(path, path.stat().st_size)
        return [read_text(path)]
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.rpartition("/")[2] == "data.txt"]
            _require_small(path, sum(member.file_size for member in members))
            return [archive.read(member).decode(errors="replace") for member in members]
    except (zipfile.BadZipFile, RuntimeError, EOFError):
        raise UserError(f"{path} is damaged, or has a password. Download it from JATOS again.") from None


def _require_small(path: Path, size: int) -> None:
    if size > MOST_MB * 1e6:
        raise UserError(f"{path} holds more than the limit of {MOST_MB} MB. Export the results in parts.")
