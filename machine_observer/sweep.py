"""The paper's machine experiment: thousands of noise images, made as they are needed and never stored."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from pareidolab.console import progress
from pareidolab.design import Cell, as_conditions
from pareidolab.errors import UserError
from pareidolab.files import patiently, read_text
from pareidolab.formats.boxes import Detections
from pareidolab.formats.images import Pixels, pixel_sha256
from pareidolab.formats.sessions import check_destination, read_sidecar, sidecar_path
from pareidolab.formats.tables import format_rows
from pareidolab.machine_observer.distributed import rank, wait_for_all, world_size
from pareidolab.machine_observer.machine_session import machine_sidecar, session_row, viewing_details
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.observe import require_answers
from pareidolab.machine_observer.viewing import view
from pareidolab.settings.changes import differences, hold_to
from pareidolab.settings.crossed import CrossedSettings

SEED_GROUP = "sweep"


def sweep(model: Model, settings: CrossedSettings, images: int, folder: Path) -> Path:
    """Write folder/MODEL.csv. Rows are saved as they come, so a stopped sweep goes on where it was.

    Under torchrun each rank takes every n-th image, and rank 0 joins the parts.
    """
    require_answers(model)
    out, parts = folder / f"{model.name}.csv", folder / f".{model.name}.parts"
    plan = {"images": images, "generator": settings.stimuli.generator, **settings.stimulus_record()}
    del plan["stimuli"]["seed_groups"], plan["stimuli"]["images_per_cell"]
    sidecar, begun = read_sidecar(out) if out.exists() else None, parts / "plan.json"
    earlier = sidecar.settings if sidecar else json.loads(read_text(begun)) if begun.exists() else None
    # Release 0.1.0 viewed noise at its own size, and a sweep must end as it began.
    is_old = earlier is not None and "view_px" not in earlier.get("model", {})
    model = replace(model, view_px="native") if is_old else model.for_generated_images()
    plan["model"] = {key: value for key, value in model.description.items() if key not in ("device", "precision")}
    plan["model"] |= {} if is_old else {"view_px": model.view_px}
    if out.exists():
        if not sidecar or "images" not in sidecar.settings or differences(sidecar.settings, plan):
            raise UserError(f"{out} already exists, and is not this sweep. Choose another --out.")
        return out
    if sidecar_path(out).exists() and not parts.exists():
        check_destination(out, replace=False)
    hold_to(begun, plan, "An unfinished sweep had other settings", f"Use those, or delete {parts}.")
    try:
        with FileLock(parts / f"{rank()}.lock", timeout=0):
            _view_own_share(model, settings, images, parts)
    except Timeout:
        raise UserError(f"This sweep is already running in {folder}.") from None
    wait_for_all()
    if rank() == 0:
        design = settings.design
        first = settings.stimuli.picture(design.stimulus_cells()[0], SEED_GROUP, 1).pixels
        ((_, output),) = view(model, [first.copy])
        details = viewing_details(model, design, [first.shape])
        sidecar = machine_sidecar(model, design, details, gives_boxes=isinstance(output, Detections))
        sidecar.model_copy(update={"settings": plan}).write(out)
        _join(parts, out, images, [column.name for column in design.machine_columns])
        patiently(lambda: shutil.rmtree(parts))
    wait_for_all()
    return out


def _view_own_share(model: Model, settings: CrossedSettings, images: int, parts: Path) -> None:
    family, design = settings.stimuli, settings.design
    cells, columns = design.stimulus_cells(), [column.name for column in design.machine_columns]
    device = str(model.description.get("device"))

    def image_of(trial: int) -> tuple[Cell, str, int]:
        """Cells take turns, so that any stretch of trials is balanced."""
        index, turn = divmod(trial - 1, len(cells))
        return cells[turn], SEED_GROUP, index + 1

    def pixels_of(trial: int) -> Pixels:
        return family.picture(*image_of(trial), device if device.startswith("cuda") else "").pixels

    own = parts / f"{rank()}.rows"
    saved = list(_saved_rows(parts))
    done = {trial for trial, _, _, _ in saved}
    todo = [trial for trial in range(1 + rank(), images + 1, world_size()) if trial not in done]
    seen = view(model, (partial(pixels_of, trial) for trial in todo))
    with own.open("ab") as file:
        file.truncate(max((end for _, path, _, end in saved if path == own), default=0))
        for trial, (pixels, output) in zip(todo, progress(seen, model.name, len(todo), rank() == 0), strict=True):
            cell, group, index = image_of(trial)
            image = {"stimulus": family.name_of(cell, group, index), "stimulus_sha256": pixel_sha256(pixels)}
            row = session_row(
                model, design, trial, image | {"seed_group": group} | as_conditions(cell), output, pixels.shape
            )
            file.write(f"{trial} {format_rows([[row.get(name) for name in columns]])}".encode())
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


def _join(parts: Path, out: Path, images: int, columns: list[str]) -> None:
    places = {trial: (path, start, end) for trial, path, start, end in _saved_rows(parts)}
    if len(places) < images:
        raise UserError(f"{parts} lacks {images - len(places)} rows. All ranks must write to the same file system.")
    with ExitStack() as stack:
        files = {path: stack.enter_context(path.open("rb")) for path in parts.glob("*.rows")}
        joined = stack.enter_context((parts / "joined").open("wb"))
        joined.write(format_rows([columns]).encode())
        for trial in range(1, images + 1):
            path, start, end = places[trial]
            files[path].seek(start)
            joined.write(files[path].read(end - start))
    patiently(lambda: (parts / "joined").replace(out))
