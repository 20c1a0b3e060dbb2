"""The folder online/recruits/, where one file links each session to a Prolific or SONA ID and to a key."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.files import read_json, write_atomically
from pareidolab.provenance import digest

FORMAT_VERSION = 1
PARTICIPANT_PREFIX, PREVIEW_PREFIX = "web", "preview"
ONLINE_NAME = re.compile(rf"({PARTICIPANT_PREFIX}|{PREVIEW_PREFIX})[0-9]{{4,}}")
# A key is made by the browser. Its letter keeps a spreadsheet from taking it for a number.
KEY = re.compile(r"k[0-9a-f]{32}")
RECRUITED_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")


@dataclass(frozen=True)
class Recruit:
    """Someone who has joined online. `order` is higher for a recruit who was recorded later."""

    participant: str
    recruited_id: str
    key: str
    order: int = 0


def key_digest(key: str) -> str:
    """Returns a checksum that recognises a key, and from which the key cannot be worked out."""
    return digest("key", key)


def record_path(online_folder: Path, participant: str) -> Path:
    return online_folder / "recruits" / f"{participant}.json"


def record_paths(online_folder: Path) -> list[Path]:
    return sorted(path for path in online_folder.glob("recruits/*.json") if ONLINE_NAME.fullmatch(path.stem))


def write_recruit(online_folder: Path, recruit: Recruit) -> None:
    content = json.dumps({"format_version": FORMAT_VERSION} | asdict(recruit), indent=1)
    write_atomically(record_path(online_folder, recruit.participant), content + "\n")


def read_recruit(path: Path) -> Recruit:
    stored = read_json(path, FORMAT_VERSION, "recruited_id", "key", "order")
    if not (KEY.fullmatch(str(stored["key"])) and isinstance(stored["order"], int)):
        raise UserError(f"{path} is damaged. Restore it from a backup.")
    return Recruit(path.stem, str(stored["recruited_id"]), stored["key"], stored["order"])
