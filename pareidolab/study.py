"""A study folder: its settings and where its files lie."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pareidolab.data import PRESETS
from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.files import read_text, write_atomically
from pareidolab.formats.manifest import Stimulus, read_manifest, read_manifest_record
from pareidolab.paradigms import DEFAULT_PARADIGM, Paradigm, paradigm_named
from pareidolab.settings.base import Settings
from pareidolab.settings.changes import require_unchanged
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.editing import Sections, with_changes
from pareidolab.settings.reading import default_settings, read_settings
from pareidolab.settings.recognition import RecognitionSettings

SETTINGS_FILE = "study.toml"
SCRIPT = "run_session.py"
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class StudyFolder:
    folder: Path
    settings: Settings

    @classmethod
    def open(cls, folder: Path) -> "StudyFolder":
        if not (folder / SETTINGS_FILE).is_file():
            raise UserError(
                f"There is no {SETTINGS_FILE} in {folder.resolve()}. "
                "Go to a study's folder, name one with --study, or make one with `pareidolab init DIR`."
            )
        return cls(folder, read_settings(folder / SETTINGS_FILE))

    @classmethod
    def find(cls, folder: Path) -> "StudyFolder | None":
        """For commands that also work without a study."""
        return cls.open(folder) if (folder / SETTINGS_FILE).is_file() else None

    @classmethod
    def holding(cls, sessions: Sequence[Path]) -> "StudyFolder | None":
        """The study whose sessions/ these files are in, if they are all in the same one."""
        homes = {next((f.parent for f in path.resolve().parents if f.name == "sessions"), None) for path in sessions}
        home = homes.pop()
        return cls.find(home) if home and not homes else None

    @classmethod
    def create(cls, folder: Path, paradigm: str = DEFAULT_PARADIGM, sections: Sections | None = None) -> "StudyFolder":
        paradigm_named(paradigm)
        for taken in [folder / SETTINGS_FILE, folder / SCRIPT, *folder.glob("stimuli/*")]:
            if taken.exists():
                raise UserError(f"{taken} already exists. Choose a new folder for the study.")
        settings = with_changes((PRESETS / f"{paradigm}.toml").read_text(encoding="utf-8"), sections or {}, folder)
        for name in ("stimuli", "sessions"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(PRESETS / SCRIPT, folder / SCRIPT)
        write_atomically(folder / SETTINGS_FILE, settings)
        return cls.open(folder)

    @property
    def design(self) -> Design:
        return self.settings.design

    @property
    def paradigm(self) -> Paradigm:
        return paradigm_named(self.settings.paradigm)

    @property
    def crossed(self) -> CrossedSettings:
        if not isinstance(self.settings, CrossedSettings):
            raise UserError(f"This cannot be done in {self.folder.resolve()}, a {self.settings.paradigm} study.")
        return self.settings

    @property
    def recognition(self) -> RecognitionSettings:
        if not isinstance(self.settings, RecognitionSettings):
            raise UserError(
                "This is for a recognition study. Make one with `pareidolab init DIR --paradigm recognition`."
            )
        return self.settings

    @property
    def stimuli(self) -> Path:
        return self.folder / "stimuli"

    @property
    def manifest(self) -> Path:
        return self.stimuli / "manifest.csv"

    @property
    def sessions(self) -> Path:
        return self.folder / "sessions"

    @property
    def pilots(self) -> Path:
        return self.sessions / "pilot"

    @property
    def results(self) -> Path:
        return self.folder / "results"

    def current_stimuli(self) -> list[Stimulus]:
        """The manifest's stimuli, provided that they are the ones that study.toml describes."""
        stimuli = read_manifest(self.manifest)
        require_unchanged(
            read_manifest_record(self.manifest)["settings"],
            self.settings.stimulus_record(),
            f"{SETTINGS_FILE} has changed since the stimuli were made",
            "Undo that, or run `pareidolab stimuli` again.",
        )
        return stimuli

    def change(self, sections: Sections) -> "StudyFolder":
        """Sets values in study.toml and keeps its comments. Settings that would not open are not saved."""
        path = self.folder / SETTINGS_FILE
        write_atomically(path, with_changes(read_text(path), sections, self.folder))
        return self.open(self.folder)


def settings_near(folder: Path) -> CrossedSettings:
    """For commands that need no study: that of a folder that was named, or of this one, or else the defaults."""
    study = StudyFolder.find(folder) if folder == Path() else StudyFolder.open(folder)
    named = study and (folder != Path() or isinstance(study.settings, CrossedSettings))
    return study.crossed if study and named else default_settings()
