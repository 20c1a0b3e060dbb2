"""Tells a participant's occasional slip from a value that we have misunderstood."""

from collections import Counter

from pareidolab.console import plural
from pareidolab.design import level_name
from pareidolab.errors import UserError
from pareidolab.sessions.reading.table import TrialTable

# A value that comes this often is no slip.
FEWEST_SYSTEMATIC = 3
SYSTEMATIC_SHARE = 0.05
# One participant may hit the key beside the right one now and then, so a single file may have more slips.
SYSTEMATIC_SHARE_OF_A_FILE = 0.5


def refuse_systematic_slips(trials: TrialTable, column: str, allowed: str, example: str) -> None:
    """Stops if many trials, in all or in one file, have a value that is not `allowed`.

    The table has the columns `file`, `line`, `value` and `is_slip`.
    """
    slips = trials.take(trials["is_slip"])
    if not len(slips):
        return
    sizes = Counter(trials["file"].tolist())
    groups = [(slips, len(trials), SYSTEMATIC_SHARE)]
    for file in sorted(set(slips["file"])):
        groups.append((slips.take(slips["file"] == file), sizes[file], SYSTEMATIC_SHARE_OF_A_FILE))
    for found, total, share in groups:
        values = [level_name(value) for value in found["value"].tolist()]
        ((value, count),) = Counter(values).most_common(1)
        if (
            len(found) >= min(FEWEST_SYSTEMATIC, total)
            and len(found) > share * total
            and (count > 1 or len(found) == total)
        ):
            first = values.index(value)
            raise UserError(
                f"{found['file'][first]}, line {found['line'][first]}: {column} is '{value}', and "
                f"{plural(len(found), 'trial')} in all {'has' if len(found) == 1 else 'have'} a value that is not "
                f"{allowed}.\nSay what it means, as in --value {column}:{example}={value}, or leave it out with "
                f"--value {column}:={value}"
            )
