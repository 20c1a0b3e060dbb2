"""Gives each observer the same colour in every figure.

Participants and their groups have warm colours, models have cool colours, and theoretical predictions are black.
"""

from collections.abc import Collection, Iterable
from itertools import cycle

from matplotlib import colormaps
from matplotlib.colors import to_hex

from pareidolab.plotting import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION

FULL_FIELD, HALF_FIELD = VERMILION, ORANGE
THEORY = "#000000"
PEOPLE: dict[object, str] = {
    "human": FULL_FIELD,
    "simulated": FULL_FIELD,
    "full": FULL_FIELD,
    "human_half": HALF_FIELD,
    "simulated_half": HALF_FIELD,
    "half": HALF_FIELD,
}
GROUPS = ("#882255", "#999933", PURPLE, "#5C3A21", "#EE6677", "#DDAA33")
MODELS = (BLUE, GREEN, "#332288", SKY, "#225555", "#8877DD", "#66CCAA", "#7799AA")


def observer_colours(models: Iterable[str], sets_of_runs: Collection[str] = ()) -> dict[object, str]:
    """Returns the colours of the participants and of each of these models.

    Colours repeat if there are many models. The `sets_of_runs` come last, because they are drawn in separate panels
    where a repeated colour does no harm.
    """
    ordered = sorted(set(models), key=lambda name: (name in sets_of_runs, name))
    return {**PEOPLE, **dict(zip(ordered, cycle(MODELS)))}


def group_colours(groups: Iterable[object]) -> dict[object, str]:
    """Returns a colour for each group. Groups that are the fields of view keep the colours that they have elsewhere."""
    names = list(dict.fromkeys(groups))
    if set(names) <= PEOPLE.keys():
        return {name: PEOPLE[name] for name in names}
    return dict(zip(names, cycle(GROUPS)))


def person_colours(names: Iterable[str]) -> dict[object, str]:
    """Returns a colour for each participant. All are grey if there are too many to tell apart by colour."""
    participants, palette = sorted(set(names)), colormaps["tab20b"]
    if len(participants) > palette.N:
        return dict.fromkeys(participants, GREY)
    # Moving seven colours at a time through the palette gives neighbouring participants different hues.
    return {name: to_hex(palette(7 * index % palette.N)) for index, name in enumerate(participants)}
