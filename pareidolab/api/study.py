"""A study as Python users hold it. Each method imports its stage when it runs."""

import html
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pareidolab.console import plural
from pareidolab.design import Design
from pareidolab.errors import require_extra
from pareidolab.loading import load_ours
from pareidolab.paradigms import DEFAULT_PARADIGM
from pareidolab.sessions.participants import find_list
from pareidolab.sessions.reading.options import ReadingOptions
from pareidolab.sessions.roster import Roster, roster_of
from pareidolab.settings.base import Settings
from pareidolab.study import PathLike, StudyFolder

if TYPE_CHECKING:
    import pandas as pd

    from pareidolab.analysis.report.report import Report
    from pareidolab.api.power import Power
    from pareidolab.experiment.psychopy.checks import Verdict
    from pareidolab.experiment.record.recorder import Recorder
    from pareidolab.machine_observer.observation import Observation
    from pareidolab.machine_observer.registry import ModelLike
    from pareidolab.stimuli.install import BuiltStimuli


@dataclass(frozen=True, repr=False)
class Status:
    """`problems` must be fixed before the sessions can be analysed."""

    text: str
    problems: list[str]

    def __repr__(self) -> str:
        return "\n".join([self.text, *self.problems])


class Study:
    """A study's folder. Every call reads study.toml anew, so the file may be edited meanwhile."""

    def __init__(self, folder: PathLike = ".") -> None:
        self.folder = StudyFolder.open(Path(folder)).folder

    @classmethod
    def open(cls, folder: PathLike = ".") -> "Study":
        return cls(folder)

    @classmethod
    def create(cls, folder: PathLike, paradigm: str = DEFAULT_PARADIGM, **sections: Mapping[str, object]) -> "Study":
        """A new folder from the paradigm's preset, with `sections` as in `change`."""
        return cls(StudyFolder.create(Path(folder), paradigm, sections).folder)

    @property
    def _opened(self) -> StudyFolder:
        return StudyFolder.open(self.folder)

    @property
    def settings(self) -> Settings:
        return self._opened.settings

    @property
    def design(self) -> Design:
        return self._opened.design

    @property
    def manifest(self) -> "pd.DataFrame":
        """One row for each image, with its conditions and its file's path."""
        import pandas as pd

        study = self._opened
        return pd.DataFrame(s.trial_columns() | {"file": study.stimuli / s.file} for s in study.current_stimuli())

    def change(self, **sections: Mapping[str, object]) -> "Study":
        """Sets values in study.toml, as in change(stimuli={"size_px": 512}). `factors` replaces all the factors."""
        self._opened.change(sections)
        return self

    def make_stimuli(self, source: PathLike | None = None, seed: int | None = None) -> "BuiltStimuli":
        study = self._opened
        built: BuiltStimuli = load_ours(study.paradigm.stimuli)(study, Path(source) if source else None, seed)
        return built

    def run(
        self,
        participant: str | None = None,
        *,
        gender: str | None = None,
        fov: str | None = None,
        seed_group: str | None = None,
        pilot: bool = False,
        windowed: bool = False,
        accept_changes: bool = False,
        fields: Mapping[str, object] | None = None,
    ) -> "Recorder | None":
        """Runs a person in PsychoPy. Without an ID a dialog asks, and None means that it was cancelled."""
        require_extra("experiment")
        from pareidolab.experiment.psychopy.dialog import ask_participant
        from pareidolab.experiment.psychopy.session import run_session
        from pareidolab.experiment.record.enrol import Request

        study, typed = self._opened, {name: str(value) for name, value in (fields or {}).items()}
        given = Request(participant or "", gender, fov, seed_group, pilot, accept_changes, typed)
        request = given if participant is not None else ask_participant(study, given)
        return run_session(study, request, windowed) if request else None

    def check(self, windowed: bool = False) -> tuple[list["Verdict"], dict[str, object]]:
        """Each test of the apparatus, and what a session would record of it."""
        require_extra("experiment")
        from pareidolab.experiment.psychopy.checks import check_apparatus

        return check_apparatus(self._opened, windowed)

    def serve(self, host: str = "127.0.0.1", port: int = 8000, accept_changes: bool = False) -> None:
        """Prints the study's link, and serves it until Ctrl+C. Port 0 is any free one."""
        require_extra("online")
        from pareidolab.experiment.browser.serving import serve

        serve(self._opened, host, port, accept_changes, partial(print, flush=True))

    def export_jatos(self, out: PathLike | None = None) -> list[str]:
        """Packs the study for JATOS, and returns what should be known about it."""
        from pareidolab.experiment.browser.jatos.export import export_jatos

        return export_jatos(self._opened, Path(out or self.folder / f"{self.folder.resolve().name}.jzip"))

    def import_results(self, file: PathLike) -> list[str]:
        """Adds the sessions in what JATOS has exported, and returns what was done."""
        from pareidolab.experiment.browser.jatos.importing import import_results

        return import_results(self._opened, Path(file))

    def withdraw(self, participant: str, confirm: Callable[[str], bool] | None = None) -> list[str]:
        """Removes a participant from the study for good, and returns lines that say what was removed.

        `participant` is an ID from the lab, a name such as web0007, or a Prolific or SONA ID, in any letter case.
        `confirm`, if given, is called with the list of what will be removed. Nothing is removed unless it returns True.
        """
        from pareidolab.api.withdrawal.withdrawing import withdraw

        return withdraw(self._opened, participant, confirm)

    def simulate(
        self, participants: int | None = None, half_field: int | None = None, seed: int = 0, **parameters: object
    ) -> list[Path]:
        """Adds simulated people's sessions. `parameters` are those of their model, such as `effects`."""
        from pareidolab.experiment.simulated.player import people_of, simulate

        study = self._opened
        return simulate(study, participants, half_field, seed, people_of(study, parameters))

    def observe(self, model: "ModelLike", **options: Any) -> "Observation":
        """Adds a model's session. The options are those of `pareidolab.observe`."""
        from pareidolab.api.observing import observe

        return observe(model, self, out=options.pop("out", True), **options)

    def sweep(self, model: "ModelLike", count: int = 5000, **options: Any) -> Path:
        """Writes a model's answers to `count` fresh images to sweep/."""
        from pareidolab.api.observing import sweep

        return sweep([model], count, self.folder, **options)[0]

    def analyze(self, **options: Any) -> "Report":
        from pareidolab.api.analysing import analyze

        return analyze(study=self.folder, **options)

    def power(self, **options: Any) -> "Power":
        from pareidolab.api.power import power

        return power(self.folder.resolve(), **options)

    def status(self, session: str | None = None) -> Status:
        from pareidolab.experiment.record.status import describe_study

        study = self._opened
        roster = _roster(study, [study.sessions, study.pilots], session)
        return Status(describe_study(study, roster), roster.objections())

    def export(self, out: PathLike | None = None, session: str | None = None) -> list[str]:
        """Writes a BIDS data set, and returns what should be known about it."""
        from pareidolab.experiment.export.bids import export_bids

        study, folder = self._opened, Path(out or self.folder / "bids")
        roster = _roster(study, [study.sessions], session)
        remarks = export_bids(study, roster, folder)
        people = plural(len(roster.people), "participant")
        return [*remarks, f"Wrote {people} to {folder}. Add Authors and License to dataset_description.json."]

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        design = self.design
        factors = [f"{factor.name}: {', '.join(map(str, factor.levels))}" for factor in design.factors]
        return "\n  ".join([f"A {design.paradigm} study in {self.folder}", *factors])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}\n\n{html.escape(repr(self.status()))}</pre>"


def _roster(study: StudyFolder, folders: list[Path], session: str | None) -> Roster:
    """Reads the study's sessions as `analyze` does, with any files of other programs among them."""
    from pareidolab.analysis.importers import importing

    options = ReadingOptions.parse(session=session, design=study.design, keep=study.settings.export.participant_columns)
    options = options.with_settings(study.settings.analysis, study.design)
    return roster_of(folders, study.design, replace(options, participants=find_list(study.folder)), importing)
