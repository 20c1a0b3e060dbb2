"""From opened session files to results, whatever their paradigm."""

from collections.abc import Sequence

from pareidolab.analysis.columns import parse_mapping
from pareidolab.analysis.counting import analyse_counting
from pareidolab.analysis.counting_data import LAYOUT
from pareidolab.analysis.results import Results
from pareidolab.analysis.sources import Source
from pareidolab.errors import UserError
from pareidolab.settings import Settings
from pareidolab.tables import column_key

OUR_OWN_COLUMNS = {"file", "line", "keys", "excluded", "observer", "image", "trials"}


def analyse(
    sources: Sequence[Source], settings: Settings, columns: Sequence[str] = (), between: Sequence[str] = ()
) -> Results:
    """`columns` are as in `--column ours=yours`, and `between` names between-subject columns."""
    factors = list(dict.fromkeys(column_key(name) for names in between for name in names.split(",")))
    for factor in factors:
        if factor in {*LAYOUT.names, *OUR_OWN_COLUMNS, ""} - {*LAYOUT.per_person}:
            raise UserError(
                f"--between {factor}: that name is taken by a column of each trial. For a group of people "
                f"under that name, add --column cohort={factor} and use --between cohort."
            )
    mapping = parse_mapping(columns, [*LAYOUT.names, *factors])
    return analyse_counting(sources, settings, mapping, factors)
