"""A pack is the lab's private record of one JATOS export, in online/jatos/NAME.json.

The import needs it to work out which images and conditions each exported plan had.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.experiment.browser.private_folder import PrivateFolder
from pareidolab.experiment.plan import planner_of
from pareidolab.files import read_json, write_atomically
from pareidolab.formats.columns import Row
from pareidolab.formats.manifest import Stimulus
from pareidolab.seeds import seeded_by
from pareidolab.settings.base import Settings

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Pack:
    """The record of one export. `settings` is the name of a copy of study.toml, and `groups` has each plan's group.

    The participant with place n plays plan n modulo the number of plans.
    """

    name: str
    settings: str
    salt: str
    groups: list[Row]
    stimuli: list[Stimulus]

    def schedule(self, settings: Settings, plan: int | None) -> list[Row]:
        """Returns the trials of the plan with this index, or of the preview if `plan` is None."""
        rng = seeded_by("jatos", self.salt, plan)
        return planner_of(settings).schedule(self.stimuli, self.groups[plan or 0], plan is None, rng)

    def keep(self, private: PrivateFolder) -> None:
        write_atomically(_path(private, self.name), json.dumps({"format_version": FORMAT_VERSION} | asdict(self)))

    @classmethod
    def kept_in(cls, private: PrivateFolder, name: str) -> "Pack":
        if not (path := _path(private, name)).is_file():
            raise UserError(
                f"These results need {path}, which `export --jatos` wrote. Import them into the folder that they were "
                "exported from."
            )
        kept = read_json(path, FORMAT_VERSION, "settings", "salt", "groups", "stimuli")
        stimuli = [Stimulus(**fields) for fields in kept["stimuli"]]
        return cls(name, kept["settings"], kept["salt"], kept["groups"], stimuli)


def _path(private: PrivateFolder, name: str) -> Path:
    return private.path / "jatos" / f"{name}.json"
