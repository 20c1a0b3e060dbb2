"""Marks the answers in other programs' files that are several keys, or a word where a number belongs."""

from collections.abc import Sequence

import numpy as np

from pareidolab.analysis.importers.trials import ImportedFile
from pareidolab.analysis.reading.slips import refuse_systematic_slips
from pareidolab.sessions.reading.reasons import IMPOSSIBLE_RESPONSE, SEVERAL_KEYS
from pareidolab.sessions.reading.table import TrialTable, constant_column, is_filled, where


def mark_unclear_answers(files: Sequence[ImportedFile]) -> None:
    """A few such answers are slips, and are left out. Many of them mean something that the user has to explain."""
    live = []
    for file in files:
        trials, keys = file.trials, file.evidence["keys"]
        trials.exclude(where(keys, lambda pressed: "\t" in pressed), SEVERAL_KEYS)
        is_live = (trials["excluded"] == "") & (keys != "")
        is_unreadable = is_live & ~is_filled(trials["response"])
        trials.exclude(is_unreadable, IMPOSSIBLE_RESPONSE)
        about = {"file": constant_column(file.source.name, len(trials)), "line": trials["line"]}
        live.append(TrialTable(about | {"value": keys, "is_slip": is_unreadable}).take(np.flatnonzero(is_live)))
    if live:
        answers, response = TrialTable.concatenated(live, live[0].columns), files[0].schema.design.response
        example = "1" if response.meanings else "3"
        refuse_systematic_slips(answers, "response", response.possible, example)
