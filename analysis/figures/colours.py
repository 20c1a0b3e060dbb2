"""An observer has one colour in every figure. People and their groups are warm, models cool, and theory black."""

from collections.abc import Iterable
from itertools import cycle

from matplotlib import colormaps
from matplotlib.colors import to_hex

from pareidolab.plotting import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION

FULL_FIELD, HALF_FIELD = VERMILION, ORANGE
THEORY = "#000000"
PEOPLE: dict[object, str] = {
    **dict.fromkeys(("human", "simulated", "full"), FULL_FIELD),
    **dict.fromkeys(("human_half", "simulated_half", "half"), HALF_FIELD),
}
GROUPS = ("#882255", "#999933", PURPLE, "#5C3A21", "#EE6677", "#DDAA33")
MODELS = (BLUE, GREEN, "#332288", SKY, "#225555", "#8877DD", "#66CCAA", "#7799AA")


def observer_colours(models: Iterable[str]) -> dict[object, str]:
    """Runs have panels of their own, so they come last, where the colours may repeat."""
    ordered = sorted(set(models), key=lambda name: (name.endswith(" runs"), name))
    return {**PEOPLE, **dict(zip(ordered, cycle(MODELS)))}


def group_colours(groups: Iterable[object]) -> dict[object, str]:
    """Those at one field of view are an observer, and keep their colour."""
    names = list(dict.fromkeys(groups))
    if set(names) <= PEOPLE.keys():
        return {name: PEOPLE[name] for name in names}
    return dict(zip(names, cycle(GROUPS)))


def person_colours(names: Iterable[str]) -> dict[object, str]:
    """Grey, if there are too many to tell apart."""
    people, palette = sorted(set(names)), colormaps["tab20b"]
    # Seven steps at a time, so that neighbours differ in hue.
    return {
        name: to_hex(palette(7 * i % palette.N)) if len(people) <= palette.N else GREY for i, name in enumerate(people)
    }
