"""Figures of the models and the stimuli, which need no data."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from pareidolab.formats.images import Pixels
from pareidolab.plotting import BLUE, GREEN, GREY, ORANGE, PAGE_IN, letter, panels, width_axis


def gaussian_model(prediction: pd.DataFrame) -> Figure:
    figure, (relative, absolute) = panels(2)
    curves = prediction.groupby("tolerance", sort=False)
    for (tolerance, curve), colour, dashes in zip(curves, (GREEN, BLUE, ORANGE), ("-", "--", ":"), strict=True):
        for axes, column in ((relative, "relative_probability"), (absolute, "log_probability")):
            axes.plot(curve["filter_width"], curve[column], dashes, color=colour, label=f"γ = {tolerance:g}")
    for axes in (relative, absolute):
        width_axis(axes, [2.0**level for level in range(-1, 8)])
    relative.set(ylabel="Probability / its maximum", ylim=(0, 1.05))
    relative.set_title("Shape of the peak")
    relative.legend(title="Tolerance", loc="upper left")
    absolute.set_ylabel("Log probability of acceptance")
    absolute.set_title("A stricter tolerance is met less often")
    letter([relative, absolute])
    return figure


def feature_model(prediction: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(1)
    features = prediction["features"].iloc[0]
    axes.plot(prediction["rate"], prediction["probability"] * 1e5, color=GREEN)
    axes.axvline(1 / features, color=GREY, linestyle=":", linewidth=0.8)
    axes.set(
        xlabel="Feature rate λ (per region)", ylabel="Probability of a face (× 10⁻⁵)", xlim=(0, None), ylim=(0, None)
    )
    axes.set_title(f"Feature model, {features} features")
    return figure


def noise_levels(examples: Mapping[float, Pixels]) -> Figure:
    columns = min(len(examples), 9)
    rows = -(-len(examples) // columns)
    figure = Figure((PAGE_IN, min(PAGE_IN / columns + 0.15, 2) * rows + 0.4), layout="constrained")
    for index, (width, pixels) in enumerate(examples.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.imshow(pixels, cmap="gray", vmin=0, vmax=255)
        axes.set(xticks=[], yticks=[], xlabel=f"{width:g}", frame_on=False)
    figure.supxlabel("Filter width (cycles per image)", size=8)
    return figure
