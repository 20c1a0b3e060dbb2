"""Response times in seconds, whichever unit a file has them in."""

from collections import Counter, defaultdict
from statistics import median

import numpy as np

from pareidolab.analysis.importers.columns import ImportedColumns
from pareidolab.errors import UserError
from pareidolab.sessions.reading.table import Cells, TrialTable

# Nobody takes this many seconds on a typical trial, and nobody takes fewer milliseconds.
BETWEEN_THE_UNITS = 150
FEWEST_TO_JUDGE_A_PERSON = 5
# Programs write these where no key was pressed, so that no time was recorded.
CODES_FOR_NO_TIME = (0, -1)
FEWEST_TO_SEE_A_CODE = 3


def seconds(trials: TrialTable, columns: ImportedColumns) -> Cells:
    """Returns the response times in seconds, with NaN where none was recorded."""
    times = trials["rt"]
    # A negative time that comes again and again, such as -999, is a code too.
    repeated = [time for time, count in Counter(times[times < 0].tolist()).items() if count >= FEWEST_TO_SEE_A_CODE]
    times = np.where(np.isin(times, [*CODES_FOR_NO_TIME, *repeated]), np.nan, times)
    is_timed = np.isfinite(times) & (times > 0)
    if not is_timed.any():
        return times
    name, stated_unit = columns.their_name("rt"), columns.options.rt_unit
    unit = stated_unit or ("ms" if columns.in_milliseconds or name.endswith(("_ms", "(ms)")) else "s")
    by_person = defaultdict(list)
    for participant, time in zip(trials["participant"][is_timed], times[is_timed].tolist(), strict=True):
        by_person[participant].append(time)
    typical = float(np.median(times[is_timed]))
    medians = {"": typical} | {
        f" of {person}": median(theirs)
        for person, theirs in by_person.items()
        if len(theirs) >= FEWEST_TO_JUDGE_A_PERSON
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
    return times / 1000 if unit == "ms" else times
