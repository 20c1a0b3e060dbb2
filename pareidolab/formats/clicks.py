"""sessions/clicks/ID.csv: a row for each click. It repeats what the session's own `clicks` column holds."""

from collections.abc import Iterable
from pathlib import Path

from pareidolab.formats.columns import Row
from pareidolab.formats.tables.writing import format_rows
from pareidolab.responses.click import clicks_in

COLUMNS = ("participant", "trial", "stimulus", "stimulus_sha256", "click", "x", "y", "time_s")


def clicks_path(session: Path) -> Path:
    return session.parent / "clicks" / session.name


def clicks_table(trials: Iterable[Row]) -> str:
    rows = [
        [trial["participant"], trial["trial"], trial["stimulus"], trial["stimulus_sha256"], number, *click]
        for trial in trials
        for number, click in enumerate(clicks_in(trial.get("clicks", "")).tolist(), start=1)
    ]
    return format_rows([COLUMNS, *rows])
