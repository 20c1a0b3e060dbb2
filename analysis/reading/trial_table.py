"""The roster's trials as one table."""

import pandas as pd

from pareidolab.sessions.roster import Roster

# They say how an answer was given, for the exclusions, and are not among the results.
WORKING_COLUMNS = ["keys", "typed", "own"]
OPTIONAL_COLUMNS = ("session", "block")


def trial_table(roster: Roster) -> pd.DataFrame:
    columns = ["file", "line", *roster.schema.names, *WORKING_COLUMNS, "excluded"]
    trials = pd.DataFrame(roster.rows, columns=columns)
    unused = [
        name
        for name in OPTIONAL_COLUMNS
        if name not in {*roster.schema.per_person, *roster.schema.columns} and trials[name].eq("").all()
    ]
    return trials.drop(columns=unused)


def with_other_columns(trials: pd.DataFrame, roster: Roster) -> pd.DataFrame:
    """What the files hold beyond the design's columns is not analysed, and not lost either."""
    names = [name for name in roster.other_columns if name not in trials]
    others = pd.DataFrame([row.get("other", {}) for row in roster.rows], columns=names)
    return trials.join(others.fillna(""))
