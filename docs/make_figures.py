"""Redraws the figures in docs/figures/ from the tables in data/results/. Run it with `make figures`."""

from pathlib import Path

import pandas as pd

from pareidolab.analysis.figures.colours import observer_colours
from pareidolab.analysis.figures.curves import Lines, side_by_side
from pareidolab.analysis.figures.machines import thresholds
from pareidolab.analysis.papers.hamilton.figures import WIDTH
from pareidolab.analysis.papers.otoole.figures import model_roc
from pareidolab.machine_observer.evaluation.outputs import draw_precision_recall
from pareidolab.machine_observer.studies.attributes import draw_attributes
from pareidolab.machine_observer.studies.interventions import draw_interventions
from pareidolab.machine_observer.studies.representations import draw_matrices
from pareidolab.plotting import BLUE, render

DOCS = Path(__file__).parent


def table(name):
    return pd.read_csv(DOCS.parent / "data" / "results" / f"{name}.csv")


def rows(name):
    return table(name).to_dict("records")


def sweep():
    """A panel for each model's runs, with their averaged weights in black, and one for the other models."""
    curves, runs, drawers = table("sweep_curve"), table("sweep_run_curves"), []
    model = curves["observer"].str.removesuffix(" runs")
    for name, own in curves.groupby(model.where((model + " runs").isin(runs["observer"]), "")):
        colours = {name: "black", f"{name} runs": BLUE} if name else COLOURS
        drawers.append(Lines(own, WIDTH, "observer", colours, "Detections per image", members=runs).draw)
    return side_by_side(drawers)


def peak_by_threshold():
    peaks = table("sweep_threshold_peaks").dropna(subset="peak_width")
    return thresholds(peaks[~peaks["observer"].str.endswith(" runs")], TESTED, COLOURS)


COLOURS = observer_colours(table("sweep_curve")["observer"], set(table("sweep_run_curves")["observer"]))
TESTED = WIDTH.with_levels(sorted(set(table("sweep_curve")["filter_width"])))
FIGURES = {
    "sweep": sweep,
    "sweep_thresholds": peak_by_threshold,
    "precision_recall": lambda: draw_precision_recall(rows("table1_precision_recall")),
    "attributes": lambda: draw_attributes(rows("attributes")),
    "interventions": lambda: draw_interventions(rows("interventions")),
    "neighbours": lambda: draw_matrices(rows("representations"), "neighbours"),
    "confusion": lambda: draw_matrices(rows("representations"), "confusion"),
    "view_rbf": lambda: model_roc(table("view_rbf_rendered_heads")),
}

if __name__ == "__main__":
    for name, draw in FIGURES.items():
        (DOCS / "figures" / f"{name}.png").write_bytes(render(draw)["png"])
