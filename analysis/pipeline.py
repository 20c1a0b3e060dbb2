"""From opened session files to results, whatever their paradigm."""

from collections.abc import Sequence

from pareidolab.analysis import counting_data
from pareidolab.analysis.columns import parse_mapping
from pareidolab.analysis.counting import analyse_counting
from pareidolab.analysis.recognition import inputs as recognition_inputs
from pareidolab.analysis.recognition.study import analyse_recognition
from pareidolab.analysis.results import Results
from pareidolab.analysis.sources import Source
from pareidolab.errors import UserError
from pareidolab.sessions import COUNTING_COLUMNS, RECOGNITION_COLUMNS
from pareidolab.settings.counting import CountingSettings
from pareidolab.settings.reading import Settings
from pareidolab.tables import column_key

OUR_OWN_COLUMNS = {"file", "line", "keys", "excluded", "observer", "image", "trials", "test_view"}


def analyse(
    sources: Sequence[Source], settings: Settings, columns: Sequence[str] = (), between: Sequence[str] = ()
) -> Results:
    """`columns` are as in `--column ours=yours`, and `between` names between-subject columns."""
    recognition = _is_recognition(sources, columns)
    layout = recognition_inputs.LAYOUT if recognition else counting_data.LAYOUT
    factors = list(dict.fromkeys(column_key(name) for names in between for name in names.split(",")))
    for factor in factors:
        if factor in {*layout.names, *OUR_OWN_COLUMNS, ""} - {*layout.per_person}:
            raise UserError(
                f"--between {factor}: that name is taken by a column of each trial. For a group of people "
                f"under that name, add --column cohort={factor} and use --between cohort."
            )
    mapping = parse_mapping(columns, [*layout.names, *factors])
    if recognition:
        return analyse_recognition(sources, settings.analysis, mapping, factors)
    counting = settings if settings.paradigm == "counting" else CountingSettings(analysis=settings.analysis)
    return analyse_counting(sources, counting, mapping, factors)


def _is_recognition(sources: Sequence[Source], columns: Sequence[str]) -> bool:
    stated = {source.sidecar.paradigm: source.name for source in sources if source.sidecar}
    if len(stated) > 1:
        raise UserError(f"{' and '.join(stated.values())} are from different paradigms. Analyse each study alone.")
    if stated:
        return "recognition" in stated
    named = [column_key(option.partition("=")[0]) for option in columns]
    return "learn_view" in [*named, *sources[0].table(COUNTING_COLUMNS + RECOGNITION_COLUMNS).header]
