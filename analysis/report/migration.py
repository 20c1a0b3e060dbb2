"""Fills in what release 0.1.0 did not record about a folder of results."""

from pathlib import Path


def is_from_same_inputs_in_0_1_0(inputs: Path, home: Path) -> bool:
    """Guesses whether the results in `home` came from the folder `inputs`, because 0.1.0 did not record their origin.

    In a study, the results are most likely those of the study's sessions. Elsewhere, any inputs may replace them.
    """
    sessions = home / "sessions"
    return inputs == sessions.resolve() or not sessions.is_dir()


def is_listed_by_0_1_0(checksums: list[str]) -> bool:
    """Says whether a ledger's entry is from 0.1.0, which listed no checksums. Such a file counts as unedited."""
    return not checksums
