"""Counts the attributes of the faces in a pareidolia data set, such as their emotion (the paper's Figure 3)."""

from collections import Counter
from collections.abc import Sequence

from matplotlib.figure import Figure

from pareidolab.errors import UserError
from pareidolab.formats.columns import Row
from pareidolab.machine_observer.datasets.photo import ATTRIBUTES, Photo
from pareidolab.plotting import BLUE, GREY, PAGE_IN

BLANK = "(blank)"


def attribute_shares(photos: Sequence[Photo]) -> list[Row]:
    """Returns the percentage of all images that have each value of each attribute. No answer counts as BLANK."""
    rows: list[Row] = []
    for attribute in ATTRIBUTES:
        if not any(attribute in photo.attributes for photo in photos):
            continue
        counts = Counter(photo.attributes.get(attribute, BLANK) for photo in photos)
        for value, count in counts.most_common():
            rows.append({"attribute": attribute, "value": value, "images": count, "percent": 100 * count / len(photos)})
    if not rows:
        raise UserError("This data set has no attributes. They come with the layout of Faces in Things.")
    return rows


def draw_attributes(rows: Sequence[Row]) -> Figure:
    sizes = Counter(row["attribute"] for row in rows)
    order = [attribute for attribute, _ in sizes.most_common()]
    heights = [sizes[attribute] + 1 for attribute in order[::3]]
    figure = Figure((PAGE_IN, 0.14 * sum(heights) + 0.55 * len(heights)), layout="constrained")
    grid = figure.add_gridspec(len(heights), 3, height_ratios=heights)
    for index, attribute in enumerate(order):
        axes = figure.add_subplot(grid[divmod(index, 3)])
        bar_rows = [row for row in rows if row["attribute"] == attribute]
        colours = [GREY if row["value"] == BLANK else BLUE for row in bar_rows]
        bars = axes.barh([row["value"] for row in bar_rows], [row["percent"] for row in bar_rows], color=colours)
        axes.bar_label(bars, fmt=lambda value: f"{value:.0f}%" if value >= 0.5 else "<1%", padding=2, size=7)
        axes.set(xlim=(0, 100), xticks=[], ylim=(heights[index // 3] - 1.4, -0.6))
        axes.tick_params(labelsize=7, length=0)
        axes.spines[["bottom", "left"]].set_visible(False)
        axes.set_title(ATTRIBUTES[attribute], size=8, weight="bold")
    return figure
