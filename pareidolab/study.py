"""A study folder: its settings and where its files lie."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from pareidolab.console import listing
from pareidolab.data import PRESETS
from pareidolab.errors import UserError
from pareidolab.files import read_text, write_atomically
from pareidolab.formats.manifest import Stimulus, read_manifest, settings_of_manifest
from pareidolab.settings.counting import CountingSettings
from pareidolab.settings.reading import Settings, differences, read_settings
from pareidolab.settings.recognition import RecognitionSettings

SETTINGS_FILE = "study.toml"


@dataclass(frozen=True)
class Study:
    folder: Path
    settings: Settings

    @classmethod
    def open(cls, folder: Path) -> "Study":
        if not (folder / SETTINGS_FILE).is_file():
            raise UserError(
                f"There is no {SETTINGS_FILE} in {folder.resolve()}. "
                "Go to a study's folder, name one with --study, or make one with `pareidolab init DIR`."
            )
        return cls(folder, read_settings(folder / SETTINGS_FILE))

    @classmethod
    def find(cls, folder: Path) -> "Study | None":
        """For commands that also work without a study."""
        return cls.open(folder) if (folder / SETTINGS_FILE).is_file() else None

    @classmethod
    def holding(cls, sessions: Sequence[Path]) -> "Study | None":
        """The study whose sessions/ these files are in, if they are all in the same one."""
        homes = {next((f.parent for f in path.resolve().parents if f.name == "sessions"), None) for path in sessions}
        home = homes.pop()
        return cls.find(home) if home and not homes else None

    @classmethod
    def create(cls, folder: Path, paradigm: str = "counting") -> "Study":
        presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
        if paradigm not in presets:
            raise UserError(f"There is no paradigm '{paradigm}'. Choose {' or '.join(presets)}.")
        copies = {SETTINGS_FILE: presets[paradigm], "run_session.py": PRESETS / "run_session.py"}
        for taken in [*(folder / name for name in copies), *folder.glob("stimuli/*")]:
            if taken.exists():
                raise UserError(f"{taken} already exists. Choose a new folder for the study.")
        for name in ("stimuli", "sessions"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name, source in copies.items():
            shutil.copyfile(source, folder / name)
        return cls.open(folder)

    @property
    def counting(self) -> CountingSettings:
        if not isinstance(self.settings, CountingSettings):
            raise UserError(f"This is for counting studies, and {self.folder.resolve()} is a recognition study.")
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
        changed = differences(settings_of_manifest(self.manifest), self.settings.stimuli.model_dump(), "stimuli.")
        if changed:
            raise UserError(
                f"{SETTINGS_FILE} has changed since the stimuli were made: {listing(changed)}.\n"
                "Undo that, or run `pareidolab stimuli` again."
            )
        return stimuli

    def save_setting(self, section: str, key: str, value: object) -> None:
        """Change one value in study.toml and keep its comments."""
        document = tomlkit.parse(read_text(self.folder / SETTINGS_FILE))
        document.setdefault(section, {})[key] = value
        write_atomically(self.folder / SETTINGS_FILE, tomlkit.dumps(document))


def settings_near(folder: Path) -> CountingSettings:
    """For commands that need no study: that of a folder that was named, or of this one, or else the defaults."""
    study = Study.find(folder) if folder == Path() else Study.open(folder)
    named = study and (folder != Path() or study.settings.paradigm == "counting")
    return study.counting if study and named else CountingSettings()
