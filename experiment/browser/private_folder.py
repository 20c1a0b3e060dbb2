"""The folder online/ of a study. It holds what must stay hidden from participants and out of exports."""

import secrets
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.files import read_text, write_atomically
from pareidolab.locks import locked
from pareidolab.provenance import digest
from pareidolab.settings.base import Settings
from pareidolab.settings.reading import settings_in
from pareidolab.study import SETTINGS_FILE

FOR_THE_OWNER = 0o700
OUR_NAMES = {"settings", "secret.txt", "recruitment.csv", "recruits", "withdrawn"}


@dataclass(frozen=True)
class PrivateFolder:
    study_folder: Path

    @property
    def location(self) -> Path:
        """Where the folder is, if the study has one. `path` makes it."""
        return self.study_folder / "online"

    @cached_property
    def path(self) -> Path:
        """The folder's path. The folder is created if it does not exist."""
        path = self.location
        path.mkdir(mode=FOR_THE_OWNER, exist_ok=True)
        names = {entry.name for entry in path.iterdir() if not entry.name.startswith(".")}
        if names and not names & OUR_NAMES:
            raise UserError(f"{path} holds something else, and online sessions need that name. Rename it.")
        # Many labs keep a study in git, and publish that.
        if not (path / ".gitignore").exists():
            write_atomically(path / ".gitignore", "*\n")
        return path

    @cached_property
    def secret(self) -> str:
        path = self.path / "secret.txt"
        if not path.exists():
            write_atomically(path, secrets.token_hex(16))
        return read_text(path).strip()

    def locked(self, name: str) -> AbstractContextManager[None]:
        """Waits until no other process or thread holds the lock with this name."""
        return locked(self.path / ".locks" / f"{name}.lock")

    def keep_settings(self) -> str:
        """Copies study.toml, so that participants finish with the settings they began with. Returns the copy's name."""
        text = read_text(self.study_folder / SETTINGS_FILE)
        write_atomically(self.path / "settings" / f"{digest(text)}.toml", text)
        return digest(text)

    def note_as_served(self, name: str) -> None:
        """Tells `status` which copy of study.toml the server has started with."""
        write_atomically(self.path / "settings" / "served.txt", name)

    def served_settings(self) -> Settings | None:
        path = self.location / "settings" / "served.txt"
        name = read_text(path).strip() if path.is_file() else ""
        return self.settings(name) if name and self.has_settings(name) else None

    def has_settings(self, name: str) -> bool:
        return (self.path / "settings" / f"{name}.toml").is_file()

    def settings(self, name: str) -> Settings:
        path = self.path / "settings" / f"{name}.toml"
        if not path.is_file():
            raise UserError(f"{path} is missing. Restore the folder {self.path} from a backup.")
        return settings_in(read_text(path), self.study_folder / SETTINGS_FILE)
