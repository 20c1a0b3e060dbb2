"""The Python interface to a study. Each method imports the code that it needs when it is called."""

import html
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pareidolab.console import plural
from pareidolab.design import Design
from pareidolab.errors import UserError, require_extra
from pareidolab.loading import load_ours
from pareidolab.paradigms import DEFAULT_PARADIGM
from pareidolab.sessions.participants import find_list
from pareidolab.sessions.reading.options import ReadingOptions
from pareidolab.sessions.roster import Roster, roster_of
from pareidolab.settings.base import Settings
from pareidolab.study import PHOTOGRAPHS, PathLike, StudyFolder
from pareidolab.work.progress import working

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
class StudyStatus:
    """What `Study.status` returns.

    Attributes:
        text: What `pareidolab status` prints.
        problems: The problems that you must fix before the sessions can be analysed.
    """

    text: str
    problems: list[str]

    def __repr__(self) -> str:
        return "\n".join([self.text, *self.problems])


class Study:
    """A study's folder. Every call reads study.toml again, so you may edit that file between calls.

    Args:
        folder: The folder of an existing study. To make a new study, use `Study.create`.

    Example:
        >>> study = Study.create("faces", stimuli={"size_px": 64, "images_per_cell": 1})
        >>> study = study.change(session={"repetitions": 1})
        >>> len(study.make_stimuli().stimuli) == len(study.manifest)
        True
        >>> [path.name for path in study.simulate(participants=3)]
        ['sim01.csv', 'sim02.csv', 'sim03.csv']
        >>> study.status().problems
        []
    """

    def __init__(self, folder: PathLike = ".") -> None:
        self.folder = StudyFolder.open(Path(folder)).folder

    @classmethod
    def open(cls, folder: PathLike = ".") -> "Study":
        """Opens an existing study, as `Study(folder)` does.

        Args:
            folder: The study's folder.
        """
        return cls(folder)

    @classmethod
    def create(
        cls, folder: PathLike, paradigm: str | None = None, *, example: str | None = None, **sections: object
    ) -> "Study":
        """Makes a new study folder from a paradigm's preset, or from one of the example studies.

        Args:
            folder: A new folder for the study.
            paradigm: "counting", "rating", "detection", "locating" or "recognition". The default is "counting".
            example: The name of an example study to start from, instead of a paradigm.
            **sections: Changes to its settings, as in `change`.
        """
        if example and paradigm:
            raise UserError("Name a paradigm or an example, and not both.")
        if not example:
            return cls(StudyFolder.create(Path(folder), paradigm or DEFAULT_PARADIGM, sections).folder)
        from pareidolab.examples.writing import write_example

        return cls(write_example(Path(folder), example, sections).folder)

    @property
    def _opened(self) -> StudyFolder:
        return StudyFolder.open(self.folder)

    @property
    def settings(self) -> Settings:
        """The settings in study.toml, with a default for each setting that the file leaves out."""
        return self._opened.settings

    @property
    def design(self) -> Design:
        """The study's factors with their levels, its response and its timing."""
        return self._opened.design

    @property
    def manifest(self) -> "pd.DataFrame":
        """A table with one row for each image, with its conditions and the path of its file."""
        import pandas as pd

        study = self._opened
        images = study.current_stimuli()
        return pd.DataFrame(image.trial_columns() | {"file": study.stimuli / image.file} for image in images)

    def change(self, **sections: object) -> "Study":
        """Sets values in study.toml, and returns the study.

        Args:
            **sections: The new values for each section, as in `stimuli={"size_px": 512}`. `factors` replaces all the
                factors. A section with several entries takes a list, as in `phases=[{"name": "test"}]`.
        """
        self._opened.change(sections)
        return self

    @working("Making the stimuli")
    def make_stimuli(self, source: PathLike | None = None, seed: int | None = None) -> "BuiltStimuli":
        """Generates the study's images, or imports your own.

        Args:
            source: A folder of your own images to import.
            seed: A new random seed, which is saved in study.toml.
        """
        study = self._opened
        is_of_photographs = getattr(study.settings.stimuli, "is_imported", False)
        if not source and is_of_photographs and (study.folder / PHOTOGRAPHS).is_dir() and not study.manifest.exists():
            source = study.folder / PHOTOGRAPHS
        built: BuiltStimuli = load_ours(study.paradigm.stimuli)(study, Path(source) if source else None, seed)
        from pareidolab.experiment.record.starting import require_enough_images

        # An import may have changed the factors in study.toml.
        require_enough_images(self.settings, built.stimuli)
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
        """Runs a participant in PsychoPy, or continues their unfinished session.

        Args:
            participant: The participant's ID. Without one, a dialog asks for it.
            gender: The participant's gender, if the study records it.
            fov: "full" or "half", for the share of the screen's height that the image fills.
            seed_group: The set of images to show. By default, the sets are given out in balance.
            pilot: Saves the session in sessions/pilot/, where it is left out of the analysis.
            windowed: Uses a window and not the full screen, for trying the study out.
            accept_changes: Runs even though the settings have changed since earlier participants took part.
            fields: The answers to the study's own questions about the participant, by name.

        Returns the record of the session, or None if the dialog was cancelled.
        """
        require_extra("experiment")
        from pareidolab.experiment.psychopy.dialog import ask_participant
        from pareidolab.experiment.psychopy.session import run_session
        from pareidolab.experiment.record.enrol import Request

        study, typed = self._opened, {name: str(value) for name, value in (fields or {}).items()}
        given = Request(participant or "", gender, fov, seed_group, pilot, accept_changes, typed)
        request = given if participant is not None else ask_participant(study, given)
        return run_session(study, request, windowed) if request else None

    def check(self, windowed: bool = False) -> tuple[list["Verdict"], dict[str, object]]:
        """Tests the apparatus. Returns the verdict of each test, and what a session would record about it.

        Args:
            windowed: Uses a window and not the full screen.
        """
        require_extra("experiment")
        from pareidolab.experiment.psychopy.checks import check_apparatus

        return check_apparatus(self._opened, windowed)

    def serve(self, host: str = "127.0.0.1", port: int = 8000, accept_changes: bool = False) -> None:
        """Prints the study's link, and serves the study until you press Ctrl+C.

        Args:
            host: The address to listen on. With "0.0.0.0", other computers can connect, but without encryption.
            port: The port to listen on. With 0, any free port is used.
            accept_changes: Runs even though the settings have changed since earlier participants took part.
        """
        require_extra("online")
        from pareidolab.experiment.browser.serving import serve

        serve(self._opened, host, port, accept_changes, partial(print, flush=True))

    @working("Exporting")
    def export_jatos(self, out: PathLike | None = None) -> list[str]:
        """Packs the study into a file for JATOS, and returns lines of advice about it.

        Args:
            out: The file to write. The default is NAME.jzip in the study.
        """
        from pareidolab.experiment.browser.jatos.export import export_jatos

        return export_jatos(self._opened, Path(out or self.folder / f"{self.folder.resolve().name}.jzip"))

    @working("Importing")
    def import_results(self, file: PathLike) -> list[str]:
        """Adds the sessions in a results file from JATOS, and returns lines that say what was added.

        Args:
            file: The file that you exported from JATOS.
        """
        from pareidolab.experiment.browser.jatos.importing import import_results

        return import_results(self._opened, Path(file))

    def withdraw(self, participant: str, confirm: Callable[[str], bool] | None = None) -> list[str]:
        """Permanently removes a participant from the study, and returns lines that say what was removed.

        Args:
            participant: An ID from the lab, a name such as web0007, or a Prolific or SONA ID, in any letter case.
            confirm: A function that is called with the list of what will be removed. Nothing is removed unless it
                returns True. Without it, nothing is asked.
        """
        from pareidolab.api.withdrawal.withdrawing import withdraw

        return withdraw(self._opened, participant, confirm)

    @working("Simulating")
    def simulate(
        self, participants: int | None = None, half_field: int | None = None, seed: int = 0, **parameters: object
    ) -> list[Path]:
        """Adds the sessions of simulated participants, and returns the paths of their files.

        Args:
            participants: Their number. The default is the paper's in a published design, and otherwise 16 or more.
            half_field: The number of further participants, who see the images at half of the screen's height.
            seed: The random seed. The same seed gives the same answers.
            **parameters: The parameters of the simulation, such as `effects={"symmetric": 1.5}`, or `peak_width` in
                cycles per image.
        """
        from pareidolab.experiment.simulated.player import people_of, simulate

        study = self._opened
        return simulate(study, participants, half_field, seed, people_of(study, parameters))

    def observe(self, model: "ModelLike", **options: Any) -> "Observation":
        """Shows the study's images to a model, and saves its answers as a session.

        Args:
            model: The model, as for `pareidolab.observe`.
            **options: The other arguments of `pareidolab.observe`.
        """
        from pareidolab.api.observing import observe

        return observe(model, self, out=options.pop("out", True), **options)

    def sweep(self, model: "ModelLike", count: int = 5000, **options: Any) -> Path:
        """Shows many new images to a model, writes its answers to sweep/, and returns that table's path.

        Args:
            model: The model, as for `pareidolab.observe`.
            count: The number of images, which are divided among the study's conditions.
            **options: `out`, `seed`, `device`, `name` and the model's settings, as in `machine-observer sweep`.
        """
        from pareidolab.api.observing import sweep

        return sweep([model], count, self.folder, **options)[0]

    def analyze(self, **options: Any) -> "Report":
        """Analyses the study's sessions, and returns the report.

        Args:
            **options: The arguments of `pareidolab.analyze`.
        """
        from pareidolab.api.analysing import analyze

        return analyze(study=self.folder, **options)

    def power(self, **options: Any) -> "Power":
        """Estimates the power of the study by simulation.

        Args:
            **options: The arguments of `pareidolab.power`.
        """
        from pareidolab.api.power import power

        return power(self.folder.resolve(), **options)

    @working("Reading the sessions")
    def status(self, session: str | None = None) -> StudyStatus:
        """Says who has taken part, and what must be fixed.

        Args:
            session: Which of a participant's repeated sessions to use, as in `pareidolab.analyze`.
        """
        from pareidolab.experiment.record.status import describe_study

        study = self._opened
        roster = _roster(study, [study.sessions, study.pilots], session)
        return StudyStatus(describe_study(study, roster), roster.objections())

    @working("Exporting")
    def export(self, out: PathLike | None = None, session: str | None = None) -> list[str]:
        """Writes the sessions and stimuli as a BIDS data set, and returns lines of advice about it.

        Args:
            out: The folder to write. The default is bids/ in the study.
            session: Which of a participant's repeated sessions to use, as in `pareidolab.analyze`.
        """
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

    options = ReadingOptions.parse(
        study.design, {"session": session, "keep": study.settings.export.participant_columns}
    )
    options = options.with_settings(study.settings.analysis, study.design)
    return roster_of(folders, study.design, replace(options, participants=find_list(study.folder)), importing)
