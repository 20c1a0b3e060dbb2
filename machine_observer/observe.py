"""A model views a set of images, and its counts become a session."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path

from pareidolab.console import progress
from pareidolab.errors import UserError
from pareidolab.folders import LITTER
from pareidolab.formats.images import IMAGE_SUFFIXES, Pixels, files_in, find_images, pixel_sha256, read_image
from pareidolab.formats.manifest import Stimulus, read_manifest
from pareidolab.formats.sessions import BOX_COLUMNS, Row, boxes_path, check_destination, write_session
from pareidolab.formats.tables import write_table
from pareidolab.machine_observer.machine_session import (
    COLUMNS,
    blank_counts,
    machine_sidecar,
    session_row,
)
from pareidolab.machine_observer.registry import Model
from pareidolab.stimuli.contact_sheet import SHEET_NAME, tile, write_sheet
from pareidolab.study import Study

SHEET_ROWS = 6
SHEET_COLUMNS = 9


@dataclass(frozen=True)
class ImageSet:
    """Files to view. A stimulus with an empty hash is taken as it is found. `skipped` names other files."""

    folder: Path
    stimuli: Sequence[Stimulus]
    skipped: Sequence[str] = ()

    @classmethod
    def of_study(cls, study: Study) -> "ImageSet":
        return cls(study.stimuli, study.current_stimuli())

    @classmethod
    def of_folder(cls, folder: Path) -> "ImageSet":
        """Any images, under their file names. A study's own images keep their conditions."""
        names = [p.relative_to(folder).as_posix() for p in find_images(folder) if p.name != SHEET_NAME]
        if not names:
            raise UserError(f"{folder} holds no images but a contact sheet.")
        known = {
            (home / stimulus.file).resolve(): stimulus
            for home in (folder, folder.resolve().parent)
            if (home / "manifest.json").is_file()
            for stimulus in read_manifest(home / "manifest.csv")
        }
        unknown = Stimulus("", "", "", {})
        found = [known.get((folder / name).resolve(), unknown) for name in names]
        stimuli = [Stimulus(n, n, s.sha256, s.conditions) for n, s in zip(names, found, strict=True)]
        others = [path for path in files_in(folder) if path.suffix.lower() not in IMAGE_SUFFIXES]
        return cls(
            folder, stimuli, [path.name for path in others if path.stem != "manifest" and path.name not in LITTER]
        )

    def read(self, stimulus: Stimulus) -> Pixels:
        return stimulus.read(self.folder) if stimulus.sha256 else read_image(self.folder / stimulus.file)


@dataclass(frozen=True)
class Observation:
    session: Path
    boxes: Path
    contact_sheet: Path
    counts: list[int]
    blank_counts: dict[str, int]


def observe(model: Model, images: ImageSet, out: Path, replace: bool = False) -> Observation:
    """Write the counts to `out`, and the boxes and a contact sheet to boxes/ beside it."""
    check_destination(out, replace)
    on_sheet, sheet_columns = _choose_for_sheet(images.stimuli)
    rows: list[Row] = []
    boxes: list[Row] = []
    tiles = {}
    sizes: Counter[tuple[int, ...]] = Counter()
    seen = model.detect.view(partial(images.read, stimulus) for stimulus in images.stimuli)
    for index, (pixels, found) in enumerate(progress(seen, model.name, len(images.stimuli))):
        stimulus, counted = images.stimuli[index], model.counted(found)
        shown = stimulus.trial_columns() | {"stimulus_sha256": stimulus.sha256 or pixel_sha256(pixels)}
        rows.append(session_row(model, index + 1, shown, found))
        for box, score in zip(counted.boxes.tolist(), counted.scores.tolist(), strict=True):
            values = [round(edge, 2) for edge in box] + [round(score, 5)]
            boxes.append(shown | dict(zip(BOX_COLUMNS[2:], values, strict=True)))
        sizes[pixels.shape[:2]] += 1
        if index in on_sheet:
            tiles[index] = tile(pixels, f"{stimulus.name}: {len(counted)}", counted.boxes.tolist())

    blank, table = blank_counts(model, sizes.most_common(1)[0][0]), boxes_path(out)
    write_table(table, BOX_COLUMNS, boxes)
    write_sheet(table.with_suffix(".png"), [tiles[index] for index in on_sheet], sheet_columns)
    write_session(out, COLUMNS, rows, machine_sidecar(model, sizes, blank))
    return Observation(out, table, table.with_suffix(".png"), [row["response"] for row in rows], blank)


def _choose_for_sheet(stimuli: Sequence[Stimulus]) -> tuple[list[int], int]:
    """The first images of each width, a width to a column, so that the sheet is no selection of hits."""
    by_width: defaultdict[float, list[int]] = defaultdict(list)
    for index, stimulus in enumerate(stimuli):
        by_width[float(stimulus.conditions.get("filter_width", 0))].append(index)
    if len(by_width) == 1:
        return list(range(len(stimuli)))[: SHEET_ROWS * SHEET_COLUMNS], SHEET_COLUMNS
    rows = zip_longest(*(by_width[width][:SHEET_ROWS] for width in sorted(by_width)))
    return [index for row in rows for index in row if index is not None], len(by_width)
