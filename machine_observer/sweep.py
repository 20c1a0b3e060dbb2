"""Runs a sweep, in which a model views thousands of noise images, as in Hamilton et al. (2024).

The images are made as they are needed, and are never stored.
"""

import csv
import json
import math
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from pareidolab.design import Cell, as_conditions
from pareidolab.errors import UserError
from pareidolab.files import patiently, read_text, write_atomically
from pareidolab.formats.columns import Row
from pareidolab.formats.images import Pixels, pixel_sha256
from pareidolab.formats.sessions import check_destination, read_sidecar, sidecar_path
from pareidolab.formats.tables.reading import read_table
from pareidolab.formats.tables.writing import format_cell, format_rows
from pareidolab.locks import locked
from pareidolab.machine_observer.distributed import rank, wait_for_all, world_size
from pareidolab.machine_observer.evaluation.upside_down import control_of_sweep
from pareidolab.machine_observer.machine_session import SCORE_SETTINGS, machine_sidecar, session_row, viewing_details
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.observe import require_answers
from pareidolab.machine_observer.observers.outside_boxes import boxes_left_out, outside_box_remarks
from pareidolab.machine_observer.sweep_migration import has_partial_checksum, lacks_viewing_size, record_full_checksum
from pareidolab.machine_observer.unfinished_sweep import UnfinishedSweep
from pareidolab.machine_observer.viewing import gives_boxes, view
from pareidolab.provenance import file_sha256
from pareidolab.settings.changes import require_unchanged, setting_differences
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.migration import upgraded_record
from pareidolab.work.progress import progress

SEED_GROUP = "sweep"
# A user's model views this many saved images again, which reveals changes that its checksum does not cover.
IMAGES_RECHECKED = 12
# Answers agree if their relative difference is below this, because two GPUs can round differently.
ANSWER_TOLERANCE = 1e-3
# The answer and the boxes' scores, as a row of the table has them.
SavedAnswer = tuple[str, str]


def sweep(model: Model, settings: CrossedSettings, images: int, folder: Path) -> Path:
    """Shows this number of `images` to the model, and returns the path of the table of its answers."""
    return Sweep(model, settings, images, folder).run()


class Sweep:
    """One model's sweep, whose answers go into folder/MODEL.csv.

    Creating a Sweep checks that anything stored there belongs to the same sweep. Nothing is written until `run`. The
    `plan` is the record of all settings that decide the answers.
    """

    def __init__(self, model: Model, settings: CrossedSettings, images: int, folder: Path) -> None:
        require_answers(model)
        self.settings = settings
        self.images = images
        self.design = settings.design
        self.cells = self.design.stimulus_cells()
        self.columns = [column.name for column in self.design.machine_columns]
        self.out = folder / f"{model.name}.csv"
        self.unfinished = UnfinishedSweep(folder / f".{model.name}.parts")
        self.is_finished = self.out.exists()
        earlier = self._earlier_plan()
        self.plan = {"images": images, "generator": settings.stimuli.generator, **settings.stimulus_record()}
        del self.plan["stimuli"]["seed_groups"], self.plan["stimuli"]["images_per_cell"]
        self.plan["stimuli"] = _without_local_folders(self.plan["stimuli"])
        self.plan["model"] = {
            key: value for key, value in model.description.items() if key not in ("device", "precision")
        }
        if earlier is not None and lacks_viewing_size(earlier):
            self.model = replace(model, view_px="native")
        else:
            self.model = model.for_generated_images()
            self.plan["model"]["view_px"] = self.model.view_px
        if earlier is not None:
            self._require_same_sweep(earlier)

    def run(self) -> Path:
        """Shows the model the images that it has not yet answered, and returns the path of the finished table.

        Each row is saved at once, so a sweep that was stopped continues where it was. Under torchrun, each of the n
        processes takes every n-th image, and the process with rank 0 joins their rows.
        """
        wait_for_all()
        if self.is_finished:
            if rank() == 0:
                record_full_checksum(self.out, self.model)
            return self.out
        refusal = f"This sweep is already running in {self.out.parent}."
        with locked(self.unfinished.folder / f"{rank()}.lock", patience_s=0, refusal=refusal):
            # Another command may have begun a sweep here since this one was checked.
            if earlier := self._earlier_plan():
                self._require_same_plan(earlier)
            write_atomically(self.unfinished.plan, json.dumps(self.plan))
            self._view_share()
        wait_for_all()
        if rank() == 0:
            self._finish()
        wait_for_all()
        return self.out

    def pixels_of(self, trial: int) -> Pixels:
        """Returns the image of this trial, counted from 1. It is drawn on the model's GPU if the model uses one."""
        device = str(self.model.description.get("device"))
        gpu = device if device.startswith("cuda") else ""
        return self.settings.stimuli.picture(*self._image_of(trial), gpu).pixels

    def _image_of(self, trial: int) -> tuple[Cell, str, int]:
        """Returns the trial's cell, seed group and image number. Cells take turns, so a partial sweep is balanced."""
        index, turn = divmod(trial - 1, len(self.cells))
        return self.cells[turn], SEED_GROUP, index + 1

    def _rows(self, trials: Sequence[int]) -> Iterator[Row]:
        checksums = {}

        def draw(trial: int) -> Pixels:
            # This runs on a worker thread. On the main thread, the checksums would keep a GPU waiting.
            pixels = self.pixels_of(trial)
            checksums[trial] = pixel_sha256(pixels)
            return pixels

        seen = view(self.model, (partial(draw, trial) for trial in trials))
        for trial, (pixels, output) in zip(trials, seen, strict=True):
            cell, group, index = self._image_of(trial)
            name = self.settings.stimuli.name_of(cell, group, index)
            shown = {"stimulus": name, "stimulus_sha256": checksums.pop(trial), "seed_group": group}
            yield session_row(self.model, self.design, trial, shown | as_conditions(cell), output, pixels.shape)

    def _view_share(self) -> None:
        """Shows the model this process's share of the remaining trials, and saves each row."""
        done = self.unfinished.trials()
        todo = [trial for trial in range(1 + rank(), self.images + 1, world_size()) if trial not in done]
        outside_so_far = boxes_left_out(self.model)
        with self.unfinished.appending(rank()) as save:
            for row in progress(self._rows(todo), self.model.name, len(todo)):
                outside = boxes_left_out(self.model) - outside_so_far
                outside_so_far += outside
                save(row["trial"], format_rows([[row.get(name) for name in self.columns]]), outside)

    def _finish(self) -> None:
        """Writes the sidecar and the finished table, and removes the folder of unfinished rows."""
        first = self.pixels_of(1)
        outside = self.unfinished.boxes_outside()
        has_boxes = gives_boxes(self.model, first.copy)
        details = viewing_details(self.model, self.design, [first.shape])
        if has_boxes:
            saved = csv.DictReader(self.unfinished.lines(), self.columns)
            rows = [row | as_conditions(self._image_of(int(row["trial"]))[0]) for row in saved]
            details |= control_of_sweep(self.model, self.design, rows, self.pixels_of)
        sidecar = machine_sidecar(self.model, self.design, details, has_boxes, outside)
        sidecar.model_copy(update={"settings": self.plan}).write(self.out)
        self.unfinished.join(self.out, self.images, format_rows([self.columns]))
        patiently(lambda: shutil.rmtree(self.unfinished.folder))
        for remark in outside_box_remarks(self.model.name, outside):
            print(remark)

    def _earlier_plan(self) -> dict[str, Any] | None:
        """Returns the plan of a finished or unfinished sweep that is stored here, or None if there is none."""
        if self.out.exists():
            sidecar = read_sidecar(self.out)
            if not sidecar or "images" not in sidecar.settings:
                raise UserError(f"{self.out} already exists, and is not this sweep. Choose another --out.")
            return sidecar.settings
        if sidecar_path(self.out).exists() and not self.unfinished.folder.exists():
            check_destination(self.out, replace=False)
        return upgraded_record(json.loads(read_text(self.unfinished.plan))) if self.unfinished.plan.exists() else None

    def _require_same_plan(self, earlier: Mapping[str, Any]) -> None:
        """Refuses to go on if the `earlier` plan differs in a setting that affects the answers."""
        ignored = ["code_sha256"] if has_partial_checksum(earlier, self.model) else []
        recorded = earlier.get("model", {})
        has_other_threshold = recorded.get("threshold") != self.plan["model"].get("threshold")
        if has_other_threshold and not gives_boxes(self.model, partial(self.pixels_of, 1)):
            ignored += SCORE_SETTINGS
        earlier = {**earlier, "model": {key: value for key, value in recorded.items() if key not in ignored}}
        earlier["stimuli"] = _without_local_folders(earlier.get("stimuli", {}))
        if self.is_finished:
            problem, remedy = f"{self.out} already exists, and is not this sweep", "Choose another --out."
        else:
            problem = "An unfinished sweep had other settings"
            remedy = f"Use those, choose another --out, or delete {self.unfinished.folder}."
        if any(change.startswith("model.code_sha256") for change in setting_differences(earlier, self.plan)):
            remedy = f"The model's file, or a file that it imports, has changed. {remedy}"
        require_unchanged(earlier, self.plan, problem, remedy)

    def _require_same_sweep(self, earlier: Mapping[str, Any]) -> None:
        """Refuses to go on if the plan differs, or if a user's model no longer gives the saved answers.

        A checksum covers only code, so it does not reveal new weights or data. If the checksum is partial, every saved
        answer is checked, and otherwise only a few.
        """
        self._require_same_plan(earlier)
        if not self.model.is_users_code:
            return
        saved = self._saved_answers()
        trials = sorted(saved)
        is_same_code = not has_partial_checksum(earlier, self.model)
        if is_same_code:
            # The first trials cover the cells in turn, and the last ones are the most recent.
            trials = sorted({*trials[: IMAGES_RECHECKED // 2], *trials[-IMAGES_RECHECKED // 2 :]})
        else:
            trials = trials[rank() :: world_size()]
        current = self._answers(trials)
        changed = [trial for trial in trials if not _agree(saved[trial], current[trial])]
        if changed and not gives_boxes(self.model, partial(self.pixels_of, 1)):
            # Release 0.2.0 saved no score for a model that gives one number, so then only the answers are compared.
            changed = [trial for trial in changed if not _agree(saved[trial], (current[trial][0], ""))]
        if changed and not (is_same_code and self._answers_at_random(current)):
            stored_in = self.out if self.is_finished else self.unfinished.folder
            raise UserError(
                f"{self.model.name} now answers trial {changed[0]} differently from the sweep in {stored_in}, so its "
                "weights, its data or a module that it uses has changed. The saved answers have been kept. "
                "Undo the change, or choose another --out."
            )

    def _answers_at_random(self, first: Mapping[int, SavedAnswer]) -> bool:
        """Returns whether the model answers the same trials differently a second time.

        If it does, a changed answer is no evidence that the model has changed.
        """
        second = self._answers(list(first))
        return not all(_agree(first[trial], second[trial]) for trial in first)

    def _answers(self, trials: Sequence[int]) -> dict[int, SavedAnswer]:
        rows = progress(self._rows(trials), f"Checking the saved answers of {self.model.name}", len(trials))
        return {row["trial"]: (format_cell(row["response"]), row["scores"]) for row in rows}

    def _saved_answers(self) -> dict[int, SavedAnswer]:
        """Returns the stored answer to each trial that is done, by the trial's number."""
        if self.is_finished:
            table = read_table(self.out, self.columns)
            table.require("trial", "response")
            answers = zip(map(format_cell, table.numbers("response")), table.text("scores"), strict=True)
            return dict(zip(map(int, table.required_numbers("trial")), answers, strict=True))
        rows = csv.DictReader(self.unfinished.lines(), self.columns)
        return {int(row["trial"]): (row["response"], row["scores"]) for row in rows}


def _without_local_folders(settings: Mapping[str, object]) -> dict[str, object]:
    """Returns the settings with each absolute path replaced by the file's name and checksum.

    Reports quote these settings, and must not reveal the user's folders.
    """
    shareable = dict(settings)
    for name, value in settings.items():
        if isinstance(value, str) and PureWindowsPath(value).root:
            shareable[name] = PureWindowsPath(value).name
            if Path(value).is_file():
                shareable[f"{name}_sha256"] = file_sha256(Path(value))
    return shareable


def _agree(first: SavedAnswer, second: SavedAnswer) -> bool:
    """Returns whether two answers and their scores are equal within ANSWER_TOLERANCE."""
    before, after = (_numbers(answer) for answer in (first, second))
    return len(before) == len(after) and all(map(partial(math.isclose, rel_tol=ANSWER_TOLERANCE), before, after))


def _numbers(cells: Iterable[str]) -> list[float]:
    return [float(word.replace(",", ".")) for cell in cells for word in cell.split()]
