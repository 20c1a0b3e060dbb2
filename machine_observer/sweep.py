"""The paper's machine experiment: thousands of noise images, made as they are needed and never stored."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from pareidolab.console import listing, progress
from pareidolab.errors import UserError
from pareidolab.files import patiently, read_text, write_atomically
from pareidolab.formats.images import Pixels, pixel_sha256
from pareidolab.formats.sessions import check_destination, read_sidecar, sidecar_path
from pareidolab.formats.tables import format_rows
from pareidolab.machine_observer.distributed import rank, wait_for_all, world_size
from pareidolab.machine_observer.machine_session import COLUMNS, blank_counts, machine_sidecar, session_row
from pareidolab.machine_observer.registry import Model
from pareidolab.settings.counting import StimulusSettings
from pareidolab.settings.reading import differences
from pareidolab.stimuli.families.gaussian import GENERATOR, image_name, noise_image

SEED_GROUP = "sweep"


def cell_of(trial: int, stimuli: StimulusSettings) -> tuple[float, int]:
    """The width and image number of a trial (from 1). Widths take turns, so any stretch is balanced."""
    index, turn = divmod(trial - 1, len(stimuli.filter_widths))
    return sorted(stimuli.filter_widths)[turn], index + 1


def sweep(model: Model, stimuli: StimulusSettings, images: int, folder: Path) -> Path:
    """Write folder/MODEL.csv. Rows are saved as they come, so a stopped sweep goes on where it was.

    Under torchrun each rank takes every n-th image, and rank 0 joins the parts.
    """
    out, parts = folder / f"{model.name}.csv", folder / f".{model.name}.parts"
    plan = {
        "images": images,
        "generator": GENERATOR,
        "stimuli": stimuli.model_dump(exclude={"seed_groups", "images_per_width"}),
        "model": {key: value for key, value in model.description.items() if key != "device"},
    }
    if out.exists():
        sidecar = read_sidecar(out)
        if not sidecar or sidecar.settings != plan:
            raise UserError(f"{out} already exists, and is not this sweep. Choose another --out.")
        return out
    if sidecar_path(out).exists() and not parts.exists():
        check_destination(out, replace=False)
    if (parts / "plan.json").exists() and (changed := differences(json.loads(read_text(parts / "plan.json")), plan)):
        raise UserError(f"An unfinished sweep had other settings: {listing(changed)}. Use those, or delete {parts}.")
    write_atomically(parts / "plan.json", json.dumps(plan))
    try:
        with FileLock(parts / f"{rank()}.lock", timeout=0):
            _view_own_share(model, stimuli, images, parts)
    except Timeout:
        raise UserError(f"This sweep is already running in {folder}.") from None
    wait_for_all()
    if rank() == 0:
        shape = (stimuli.size_px, stimuli.size_px)
        machine_sidecar(model, [shape], blank_counts(model, shape)).model_copy(update={"settings": plan}).write(out)
        _join(parts, out, images)
        patiently(lambda: shutil.rmtree(parts))
    wait_for_all()
    return out


def _view_own_share(model: Model, stimuli: StimulusSettings, images: int, parts: Path) -> None:
    device = str(model.description.get("device"))

    def pixels_of(trial: int) -> Pixels:
        if device.startswith("cuda"):
            from pareidolab.stimuli.families.gaussian_torch import noise_on_device

            return noise_on_device(stimuli, SEED_GROUP, *cell_of(trial, stimuli), device)
        return noise_image(stimuli, SEED_GROUP, *cell_of(trial, stimuli)).pixels

    own = parts / f"{rank()}.rows"
    saved = list(_saved_rows(parts))
    done = {trial for trial, _, _, _ in saved}
    todo = [trial for trial in range(1 + rank(), images + 1, world_size()) if trial not in done]
    seen = model.detect.view(partial(pixels_of, trial) for trial in todo)
    with own.open("ab") as file:
        file.truncate(max((end for _, path, _, end in saved if path == own), default=0))
        for trial, (pixels, found) in zip(todo, progress(seen, model.name, len(todo), shown=rank() == 0), strict=True):
            width, index = cell_of(trial, stimuli)
            image = {"stimulus": image_name(SEED_GROUP, width, index), "stimulus_sha256": pixel_sha256(pixels)}
            row = session_row(model, trial, image | {"seed_group": SEED_GROUP, "filter_width": width}, found)
            file.write(f"{trial} {format_rows([[row.get(name) for name in COLUMNS]])}".encode())
            file.flush()


def _saved_rows(parts: Path) -> Iterator[tuple[int, Path, int, int]]:
    """Each whole row's trial, and its file, start and end. A line is a trial number, a space and the row."""
    for path in parts.glob("*.rows"):
        with path.open("rb") as file:
            start = 0
            for line in file:
                number = line.partition(b" ")[0]
                if line.endswith(b"\n") and number.isdigit():
                    yield int(number), path, start + len(number) + 1, start + len(line)
                start += len(line)


def _join(parts: Path, out: Path, images: int) -> None:
    places = {trial: (path, start, end) for trial, path, start, end in _saved_rows(parts)}
    if len(places) < images:
        raise UserError(f"{parts} lacks {images - len(places)} rows. All ranks must write to the same file system.")
    with ExitStack() as stack:
        files = {path: stack.enter_context(path.open("rb")) for path in parts.glob("*.rows")}
        joined = stack.enter_context((parts / "joined").open("wb"))
        joined.write(format_rows([COLUMNS]).encode())
        for trial in range(1, images + 1):
            path, start, end = places[trial]
            files[path].seek(start)
            joined.write(files[path].read(end - start))
    patiently(lambda: (parts / "joined").replace(out))
