"""Redraws the figures in docs/figures/ from the tables in data/results/. Run it with `make figures`."""

from pathlib import Path

import pandas as pd

from pareidolab.analysis.figures.colours import observer_colours
from pareidolab.analysis.figures.curves import Lines, side_by_side
from pareidolab.analysis.figures.machines import thresholds
from pareidolab.analysis.papers.hamilton.figures import WIDTH
from pareidolab.analysis.papers.otoole.figures import model_roc
from pareidolab.machine_observer.evaluation.evaluate import draw_precision_recall
from pareidolab.machine_observer.studies.attributes import draw_attributes
from pareidolab.machine_observer.studies.interventions import draw_interventions
from pareidolab.machine_observer.studies.representations import draw_matrices
from pareidolab.plotting import render

DOCS = Path(__file__).parent


def table(name):
    return pd.read_csv(DOCS.parent / "data" / "results" / f"{name}.csv")


def rows(name):
    return table(name).to_dict("records")


def sweep():
    curves = table("sweep_curve")
    cascade = curves["observer"].str.startswith("viola-jones")
    parts = curves[~cascade], curves[cascade]
    return side_by_side([Lines(part, WIDTH, "observer", COLOURS, "Detections per image").draw for part in parts])


COLOURS = observer_colours(table("sweep_curve")["observer"])
TESTED = WIDTH.with_levels(sorted(set(table("sweep_curve")["filter_width"])))
FIGURES = {
    "sweep": sweep,
    "sweep_thresholds": lambda: thresholds(table("sweep_threshold_peaks"), TESTED, COLOURS),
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
