"""The design of a lab's own files, from what --within and --response say about them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pareidolab.design import SESSION, Design, Factor, Level, level_name
from pareidolab.errors import UserError
from pareidolab.responses.registry import RESPONSES, response_of
from pareidolab.sessions.reading.columns import Columns, names_to_look_for
from pareidolab.sessions.reading.options import ReadingOptions
from pareidolab.sessions.reading.schema import Schema
from pareidolab.sessions.reading.sources import Source
from pareidolab.sessions.reading.values import NO_ANSWER, as_presence
from pareidolab.settings.factors import MOST_LEVELS, guessed_factor

MOST_SLIPS = 0.05


def design_of_files(sources: Sequence[Source], options: ReadingOptions, usual: Design, kind: str | None) -> Design:
    """It keeps those of the sidecars' factors, or else of the `usual` ones, that the files have."""
    stated = next((source.sidecar.design for source in sources if source.sidecar and source.sidecar.design), None)
    base = stated or usual
    if type(base) is not Design:
        raise UserError("--within and --response do not apply to a recognition study.")
    if kind not in (None, *RESPONSES):
        raise UserError(f"--response is {', '.join(RESPONSES)}, not '{kind}'.")
    if stated and kind not in (None, stated.response.kind):
        raise UserError(f"--response {kind}: these sessions record that their response was {stated.response.kind}.")
    levels = _levels(sources, options, base)
    if lacking := [name for name in options.within if not levels[name] and name != SESSION.name]:
        raise UserError(f"--within {lacking[0]}: no file has values in a column of that name.")
    kept = [factor for factor in base.factors if stated or levels[factor.name]]
    added = [_factor(name, levels[name]) for name in options.within if name not in [factor.name for factor in kept]]
    response = base.response
    if kind not in (None, response.kind):
        response = response_of({"kind": kind} | ({"scale": []} if kind == "rating" else {}))
    return base.model_copy(update={"factors": (*kept, *added), "response": response})


def _levels(sources: Sequence[Source], options: ReadingOptions, base: Design) -> dict[str, list[Level]]:
    """Each factor's cells, as numbers where they are."""
    names = [*(factor.name for factor in base.factors), *options.within]
    levels: dict[str, list[Level]] = defaultdict(list)
    for source in sources:
        # Whatever is wrong with a file is said when its trials are read.
        with suppress(UserError, OSError):
            table, _ = source.table(names_to_look_for([*Schema(base).names, *names], options.columns))
            columns = Columns.locate(table, names, options.columns)
            for name in columns.found:
                meanings = options.values.get(name, {})
                cells = [as_presence(name, meanings.get(cell.casefold(), cell)) for cell in columns[name]]
                pairs = zip(cells, table.numbers(columns.their_name(name), cells), strict=True)
                levels[name] += [
                    cell if math.isnan(number) else number for cell, number in pairs if cell.lower() not in NO_ANSWER
                ]
    return levels


def _factor(name: str, cells: Sequence[Level]) -> Factor:
    if name in (SESSION.name, "block"):
        return SESSION if name == SESSION.name else Factor(name=name, of="trial")
    numbers = [cell for cell in cells if isinstance(cell, float)]
    are_numbers = len(numbers) >= (1 - MOST_SLIPS) * len(cells)
    levels: Sequence[Level] = sorted(set(numbers)) if are_numbers else sorted(set(map(level_name, cells)))
    if len(levels) > MOST_LEVELS:
        raise UserError(f"--within {name}: it has {len(levels):,} values, and a factor has up to {MOST_LEVELS} levels.")
    factor = guessed_factor(name, levels).with_levels(levels)
    return (
        factor.model_copy(update={"scale": "log"})
        if factor.is_numeric and not factor.unit and _is_geometric(levels)
        else factor
    )


def _is_geometric(levels: Sequence[Level]) -> bool:
    values = np.array(levels, dtype=float)
    if len(values) < 4 or values.min() <= 0:
        return False
    steps = np.diff(np.log(values))
    return bool(np.ptp(steps) < 0.1 * steps.mean())
