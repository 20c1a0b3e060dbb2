"""Names and writes the files of a model's training runs, which differ in their seeds."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pareidolab.errors import UserError
from pareidolab.formats.tables.writing import check_replaceable, write_table
from pareidolab.machine_observer.observers.model_files import SUFFIX, read_description
from pareidolab.plotting import BLUE, GREY, figure_files, panels, save_figure
from pareidolab.settings.changes import require_unchanged


def checked_run_paths(out: Path, count: int) -> list[Path]:
    """Returns the model file of each of `count` runs. A single run is written to `out` itself.

    It refuses before any training if a file would be overwritten.
    """
    if out.suffix != SUFFIX:
        raise UserError(f"--out must end in {SUFFIX}, not '{out.name}'.")
    if out.exists():
        raise UserError(f"{out} already exists. Delete it, or choose another --out.")
    paths = [out.with_stem(f"{out.stem}_run{number + 1}") for number in range(count)] if count > 1 else [out]
    for path in paths:
        plot = loss_plot_of(path)
        check_replaceable(plot.with_suffix(".csv"), "step,loss\n", figure_files(plot.parent, plot.stem))
    return paths


def is_done(path: Path, identity: Mapping[str, object]) -> bool:
    """Returns whether the run's file exists, and refuses a file that was trained with other settings or data."""
    if path.exists():
        problem = f"{path} is from a run with other settings or data"
        require_unchanged(read_description(path)["training"], identity, problem, "Delete it, or change --out.")
    return path.exists()


def loss_plot_of(model: Path) -> Path:
    return model.with_name(f"{model.stem}_loss.png")


def write_losses(model: Path, losses: Sequence[float]) -> None:
    plot = loss_plot_of(model)
    rows = [{"step": step, "loss": loss} for step, loss in enumerate(losses, start=1)]
    write_table(plot.with_suffix(".csv"), ["step", "loss"], rows)
    save_figure(plot.parent, plot.stem, lambda: _loss_plot(losses))


def _loss_plot(losses: Sequence[float]) -> Figure:
    figure, (axes,) = panels(1)
    window = max(1, len(losses) // 25)
    axes.plot(np.arange(1, len(losses) + 1), losses, color=GREY, alpha=0.35, linewidth=0.4, label="Each step")
    smooth = np.convolve(losses, np.ones(window) / window, "valid")
    axes.plot(np.arange(len(smooth)) + (window + 1) / 2, smooth, color=BLUE, label=f"Mean of {window}")
    axes.set(xlabel="Step", ylabel="Training loss", ylim=(0, None))
    axes.legend()
    return figure
