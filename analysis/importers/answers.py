"""Marks the answers in other programs' files that are several keys, or a word where a number belongs."""

from collections.abc import Sequence

import numpy as np

from pareidolab.analysis.importers.trials import ImportedFile
from pareidolab.analysis.reading.slips import refuse_systematic_slips
from pareidolab.errors import UserError
from pareidolab.formats.tables.table import NUMBER
from pareidolab.sessions.reading.reasons import IMPOSSIBLE_RESPONSE, SEVERAL_KEYS
from pareidolab.sessions.reading.table import TrialTable, constant_column, is_filled, where

CODES_FOR_MISSING = {-9999.0, -999.0, -99.0, -77.0, -9.0, 99.0, 999.0, 9999.0}


def mark_unclear_answers(files: Sequence[ImportedFile]) -> None:
    """Marks the answers that are several keys, or that cannot be read as a score. It raises an error if many are.

    A few such answers are slips, and are left out. Many of them mean something that the user has to explain.
    """
    answered = []
    for file in files:
        trials, keys = file.trials, file.evidence["keys"]
        # Several keys in one answer have a tab between them.
        trials.exclude(where(keys, lambda pressed: "\t" in pressed), SEVERAL_KEYS)
        is_live = (trials["excluded"] == "") & (keys != "")
        is_unreadable = is_live & ~is_filled(trials["response"])
        trials.exclude(is_unreadable, IMPOSSIBLE_RESPONSE)
        location = {"file": constant_column(file.source.name, len(trials)), "line": trials["line"]}
        answered.append(TrialTable(location | {"value": keys, "is_slip": is_unreadable}).take(np.flatnonzero(is_live)))
    if answered:
        answers, response = TrialTable.concatenated(answered, answered[0].columns), files[0].schema.design.response
        example = "1" if response.meanings else "3"
        refuse_systematic_slips(answers, "response", response.possible, example)
        if not response.has_known_values:
            _refuse_codes_for_missing(files)


def _refuse_codes_for_missing(files: Sequence[ImportedFile]) -> None:
    """Raises an error if some ratings look like a code for a missing answer.

    SPSS users write a number such as 999 for a missing answer. It lies far outside the range of the others.
    """
    given = {key for file in files for key in file.evidence["keys"][file.trials["excluded"] == ""]}
    numbers = {float(key.replace(",", ".")) for key in given if NUMBER.fullmatch(key)}
    codes, answers = numbers & CODES_FOR_MISSING, numbers - CODES_FOR_MISSING
    if len(answers) < 2:
        return
    lowest, highest = min(answers), max(answers)
    confirmed = {option for file in files for option in file.used_options}
    for code in sorted(codes):
        is_far_outside = not lowest - (highest - lowest) <= code <= highest + (highest - lowest)
        if is_far_outside and f"--value response:{code:g}={code:g}" not in confirmed:
            raise UserError(
                f"Some responses are {code:g}, and all the others lie between {lowest:g} and {highest:g}. If it marks "
                f"a missing answer, add --value response:={code:g}. If it is a real answer, add --value "
                f"response:{code:g}={code:g}."
            )
