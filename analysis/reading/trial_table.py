"""The roster's trials as one table."""

import pandas as pd

from pareidolab.roster.judge import Roster

# They say how an answer was given, for the exclusions, and are not among the results.
WORKING_COLUMNS = ["keys", "typed", "own"]
OPTIONAL_COLUMNS = ("session", "block")


def trial_table(roster: Roster) -> pd.DataFrame:
    columns = ["file", "line", *roster.layout.names, *WORKING_COLUMNS, "excluded"]
    trials = pd.DataFrame(roster.rows, columns=columns)
    unused = [name for name in OPTIONAL_COLUMNS if name not in roster.layout.per_person and trials[name].eq("").all()]
    return trials.drop(columns=unused)
