"""Tests which kinds of fine-tuning make a detector see faces in things (the paper's Figure 6).

Each intervention is one fine-tuning run. A "cell" of the grid is one intervention with one seed.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import mean

from matplotlib.figure import Figure

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.files import read_text, write_atomically
from pareidolab.formats.columns import Row
from pareidolab.formats.tables.writing import check_replaceable, write_table
from pareidolab.locks import InUse, locked
from pareidolab.machine_observer.datasets.reading import read_dataset
from pareidolab.machine_observer.evaluation.average_precision import average_precision
from pareidolab.machine_observer.evaluation.evaluate import evaluate
from pareidolab.machine_observer.studies.face_kinds import FaceSets
from pareidolab.machine_observer.training.corruptions import CORRUPTIONS
from pareidolab.machine_observer.training.finetune import DatasetMix, finetune
from pareidolab.machine_observer.training.recipes import Recipe
from pareidolab.plotting import BLUE, GREY, PAGE_IN, VERMILION, figure_files, letter, save_figure
from pareidolab.settings.changes import require_same_settings
from pareidolab.settings.reading import with_options

INTERVENTIONS = ("animal", "pareidolia", *CORRUPTIONS)
STEPS = 250
TESTED = ("pareidolic", "animal")
TRAINED_ON = {"pareidolic": "pareidolia", "animal": "animal"}


def run_grid(
    sets: FaceSets, recipe: Recipe, only: Sequence[str], control_seeds: int, folder: Path, device: str = "auto"
) -> list[Row]:
    """Trains and tests each cell that is not yet done, and returns a row for every finished cell.

    Each row has the cell's AP, and its change from the mean of the controls. Several processes may share one grid.
    """
    if unknown := set(only) - {"control", *INTERVENTIONS}:
        raise UserError(f"There is no intervention {listing(sorted(unknown))}. Choose from {', '.join(INTERVENTIONS)}.")
    check_replaceable(folder / "interventions.csv", "intervention,seed,", figure_files(folder, "interventions"))
    if recipe.epochs_of == "targets":
        # The data sets differ in size, so a fixed number of epochs would train some cells twenty times longer.
        recipe = with_options(recipe, steps=recipe.steps or STEPS)
    sizes = {kind: len(read_dataset(path, "all")) for kind, path in sets.by_kind().items()}
    plan = {"recipe": recipe.model_dump(), "images": sizes}
    require_same_settings(
        folder / "cells/plan.json", plan, f"The grid in {folder} was begun with other settings", "Change --out."
    )

    cells = [("control", seed) for seed in range(control_seeds)]
    for name, seed in cells + [(name, 0) for name in only or INTERVENTIONS]:
        result = folder / "cells" / f"{name}_seed{seed}.json"
        # A cell that is locked is being run by another process.
        with suppress(InUse), locked(result.with_suffix(".lock"), patience_s=0):
            if not result.exists():
                weights = result.with_suffix(".safetensors")
                scores = _run_cell(name, sets, with_options(recipe, seed=seed), weights, device)
                write_atomically(result, json.dumps({"intervention": name, "seed": seed, **scores}))

    rows = with_changes([json.loads(read_text(path)) for path in sorted(folder.glob("cells/*_seed*.json"))])
    if rows:
        write_table(folder / "interventions.csv", list(rows[0]), rows)
        save_figure(folder, "interventions", partial(draw_interventions, rows))
    return rows


def _run_cell(name: str, sets: FaceSets, recipe: Recipe, model: Path, device: str) -> dict[str, float]:
    """Fine-tunes a model under one intervention, unless its file exists, and returns its AP on each tested set."""
    if not model.exists():
        target = {"animal": sets.animal, "pareidolia": sets.pareidolic}.get(name, sets.human)
        corruption = name if name in CORRUPTIONS else None
        finetune(
            DatasetMix([target], rehearsal=sets.human), with_options(recipe, corruption=corruption), model, None, device
        )
    tests = {kind: evaluate(str(model), sets.by_kind()[kind], "test", device) for kind in TESTED}
    return {f"{kind}_ap": average_precision(test.ranking) for kind, test in tests.items()}


def with_changes(cells: Sequence[Row]) -> list[Row]:
    """Returns the cells with each AP's difference from the controls' mean, or nothing if no control has finished."""
    controls = [cell for cell in cells if cell["intervention"] == "control"]
    if not controls:
        return []
    control_ap = {kind: mean(control[f"{kind}_ap"] for control in controls) for kind in TESTED}
    rows = []
    for cell in cells:
        changes = {f"{kind}_change": cell[f"{kind}_ap"] - control_ap[kind] for kind in TESTED}
        rows.append(cell | changes)
    return rows


def draw_interventions(rows: Sequence[Row]) -> Figure:
    others = [row for row in rows if row["intervention"] != "control"]
    figure = Figure((PAGE_IN, 1.3 + 0.2 * len(others)), layout="constrained")
    all_axes = list(figure.subplots(1, 2))
    for axes, kind in zip(all_axes, TESTED, strict=True):
        column = f"{kind}_change"
        control_changes = [row[column] for row in rows if row["intervention"] == "control"]
        # Training on the tested kind of face is not transfer, and its large effect would hide the others.
        shown = sorted((row for row in others if row["intervention"] != TRAINED_ON[kind]), key=lambda row: row[column])
        colours = [BLUE if row["intervention"] in CORRUPTIONS else VERMILION for row in shown]
        bars = axes.barh(
            [row["intervention"].replace("_", " ") for row in shown], [row[column] for row in shown], color=colours
        )
        axes.bar_label(bars, fmt=lambda value: f"{value:+.1f}".replace("-", "−"), padding=2, size=7)
        axes.axvspan(
            min(control_changes),
            max(control_changes),
            color=GREY,
            alpha=0.3,
            linewidth=0,
            label=f"Control's range, {len(control_changes)} seeds",
        )
        axes.axvline(0, color="black", linewidth=0.6)
        axes.use_sticky_edges = False
        axes.margins(x=0.15)
        axes.set_xlabel("Change in AP from the control (points)")
        axes.set_title(f"Tested on {kind} faces")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center")
    letter(all_axes)
    return figure
