"""Response times in seconds, whichever unit a file has them in."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from pareidolab.errors import UserError
from pareidolab.formats.columns import Row
from pareidolab.sessions.reading.columns import Columns
from pareidolab.sessions.reading.sources import Source

# Nobody takes this many seconds on a typical trial, and nobody takes fewer milliseconds.
BETWEEN_THE_UNITS = 150
FEWEST_TO_JUDGE_A_PERSON = 5


def convert_to_seconds(rows: Sequence[Row], source: Source, columns: Columns, stated_unit: str | None) -> None:
    timed = [row for row in rows if math.isfinite(row["rt"]) and row["rt"] > 0]
    if not timed:
        return
    typical = median(row["rt"] for row in timed)
    if timed[0]["own"] and (typical <= BETWEEN_THE_UNITS or (source.sidecar and len(timed) < FEWEST_TO_JUDGE_A_PERSON)):
        return
    name = columns.their_name("rt")
    in_milliseconds = columns.in_milliseconds or name.endswith(("_ms", "(ms)"))
    unit = stated_unit or ("ms" if in_milliseconds else "s")

    by_person = defaultdict(list)
    for row in timed:
        by_person[row["participant"]].append(row["rt"])
    medians = {"": typical} | {
        f" of {person}": median(times) for person, times in by_person.items() if len(times) >= FEWEST_TO_JUDGE_A_PERSON
    }
    for whose, value in medians.items():
        where = f"{columns.table.path}: the median {name}{whose} is {value:g}, which looks like"
        if unit == "s" and value > BETWEEN_THE_UNITS and (whose or not stated_unit):
            advice = "Give everyone's times in one unit." if whose else "If so, add --rt-unit ms."
            if not whose or typical <= BETWEEN_THE_UNITS:
                raise UserError(f"{where} milliseconds. {advice}")
        # Someone who hammers a key can be faster than 150 ms, so only far smaller values are surely seconds.
        if unit == "ms" and value < BETWEEN_THE_UNITS / 5:
            raise UserError(
                f"{where} seconds, not milliseconds. Give all times in one unit, and name it with --rt-unit."
            )
    if unit == "ms":
        for row in rows:
            row["rt"] /= 1000
