"""A model views a set of images, and its counts become a session."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from pareidolab.console import progress
from pareidolab.errors import UserError
from pareidolab.images import Pixels, find_images, pixel_sha256, read_image
from pareidolab.machine_observer.models import Model
from pareidolab.manifest import Stimulus, read_manifest
from pareidolab.provenance import now, versions
from pareidolab.sessions import COUNTING_COLUMNS, Row, Sidecar, read_sidecar, sidecar_path, write_session
from pareidolab.stimuli.contact_sheet import SHEET_NAME, tile, write_sheet
from pareidolab.study import Study
from pareidolab.tables import write_table

BOX_COLUMNS = ("stimulus", "stimulus_sha256", "x1", "y1", "x2", "y2", "score")
BLANK_LEVELS = {"black": 0, "grey": 128, "white": 255}
SHEET_ROWS = 6
SHEET_COLUMNS = 9


@dataclass(frozen=True)
class ImageSet:
    """Files to view. A stimulus with an empty hash is taken as it is found."""

    folder: Path
    stimuli: Sequence[Stimulus]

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
        return cls(folder, [Stimulus(n, n, s.sha256, s.conditions) for n, s in zip(names, found, strict=True)])

    def __iter__(self) -> Iterator[Pixels]:
        for stimulus in self.stimuli:
            yield stimulus.read(self.folder) if stimulus.sha256 else read_image(self.folder / stimulus.file)


@dataclass(frozen=True)
class Observation:
    session: Path
    boxes: Path
    contact_sheet: Path
    counts: list[int]
    blank_counts: dict[str, int]


def observe(model: Model, images: ImageSet, out: Path, replace: bool = False) -> Observation:
    """Write the counts to `out`, and the boxes and a contact sheet to boxes/ beside it."""
    _check_destination(out, replace)
    on_sheet, sheet_columns = _choose_for_sheet(images.stimuli)
    rows: list[Row] = []
    boxes: list[Row] = []
    tiles = {}
    sizes = []
    viewed = progress(zip(images.stimuli, images, strict=True), model.name, len(images.stimuli))
    for index, (stimulus, pixels) in enumerate(viewed):
        found = model.detect(pixels)
        shown = stimulus.trial_columns() | {"stimulus_sha256": stimulus.sha256 or pixel_sha256(pixels)}
        observer = {"participant": model.name, "observer_kind": "machine", "repetition": 1}
        rows.append(shown | observer | {"trial": index + 1, "response": len(found)})
        for box, score in zip(found.boxes.tolist(), found.scores.tolist(), strict=True):
            values = [round(edge, 2) for edge in box] + [round(score, 5)]
            boxes.append(shown | dict(zip(BOX_COLUMNS[2:], values, strict=True)))
        sizes.append(pixels.shape[:2])
        if index in on_sheet:
            tiles[index] = tile(pixels, f"{stimulus.name}: {len(found)}", found.boxes.tolist())

    blank = blank_counts(model, max(set(sizes), key=sizes.count))
    result = Observation(
        out,
        out.parent / "boxes" / out.name,
        out.parent / "boxes" / f"{out.stem}.png",
        [row["response"] for row in rows],
        blank,
    )
    write_table(result.boxes, BOX_COLUMNS, boxes)
    write_sheet(result.contact_sheet, [tiles[index] for index in on_sheet], sheet_columns)
    write_session(out, COUNTING_COLUMNS, rows, machine_sidecar(model, sizes, blank))
    return result


def blank_counts(model: Model, shape: tuple[int, ...]) -> dict[str, int]:
    """What the model counts where there is nothing: the floor of its curve."""
    return {name: len(model.detect(np.full(shape, level, np.uint8))) for name, level in BLANK_LEVELS.items()}


def machine_sidecar(model: Model, sizes: Iterable[tuple[int, ...]], blank: dict[str, int]) -> Sidecar:
    return Sidecar(
        participant=model.name,
        observer_kind="machine",
        status="complete",
        model=model.description | {"input_sizes_px": sorted(set(sizes)), "blank_counts": blank},
        versions=versions("torch", "opencv-python", "numpy"),
        events=[{"event": "completed", "time": now()}],
    )


def _check_destination(out: Path, replace: bool) -> None:
    if out.suffix.lower() != ".csv":
        raise UserError(f"--out must end in .csv, not '{out.name}'.")
    if out.exists() or sidecar_path(out).exists():
        sidecar = read_sidecar(out)
        if not sidecar or sidecar.observer_kind != "machine":
            raise UserError(f"{out} or its .json exists and is not a machine's session. Choose another --out.")
        if out.exists() and not replace:
            raise UserError(f"{out} already exists. Choose another --out, or add --replace.")


def _choose_for_sheet(stimuli: Sequence[Stimulus]) -> tuple[list[int], int]:
    """The first images of each width, a width to a column, so that the sheet is no selection of hits."""
    by_width: defaultdict[float, list[int]] = defaultdict(list)
    for index, stimulus in enumerate(stimuli):
        by_width[float(stimulus.conditions.get("filter_width", 0))].append(index)
    if len(by_width) == 1:
        return list(range(len(stimuli)))[: SHEET_ROWS * SHEET_COLUMNS], SHEET_COLUMNS
    rows = zip_longest(*(by_width[width][:SHEET_ROWS] for width in sorted(by_width)))
    return [index for row in rows for index in row if index is not None], len(by_width)
