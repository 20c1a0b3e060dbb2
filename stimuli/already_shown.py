"""Finds the stimuli that a study has already shown.

Importing the same photographs again must give these stimuli the same pixels and names.
"""

from contextlib import suppress
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.formats.manifest import read_manifest
from pareidolab.formats.recorded import is_online, sidecars_in


def shown_stimuli(folder: Path) -> dict[str, str]:
    """Returns the checksum of each stimulus by its name, or nothing if the study in `folder` has no sessions yet."""
    if not is_online(folder) and not any((folder / "sessions").rglob("*.csv")) and not any(sidecars_in(folder)):
        return {}
    with suppress(UserError):
        return {stimulus.name: stimulus.sha256 for stimulus in read_manifest(folder / "stimuli/manifest.csv")}
    trials = (trial for sidecar in sidecars_in(folder) for trial in sidecar.get("trial_order", []))
    return {trial["stimulus"]: trial["stimulus_sha256"] for trial in trials}
