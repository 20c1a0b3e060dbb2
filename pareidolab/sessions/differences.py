"""Finds the settings in which sessions differ, so that unlike sessions are not pooled by accident."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pareidolab.console import listing, quoted
from pareidolab.sessions.session import Session

# What a participant experiences. The other sections may change while a study runs.
FIXED_SECTIONS = ("stimuli", "factors", "trial", "design", "session", "text", "display")
# The field of view and the seed group are columns of their own.
HARMLESS = {"display.screen", "display.fov", "session.pilot_trials", "stimuli.seed_groups"}
OF_THE_LABS_SCREEN = ("display.monitor", "display.screen_height_cm", "display.distance_cm", "display.luminance_cd_m2")
ONLY_UNDER_RMS = ("stimuli.mean", "stimuli.rms_contrast")
IMAGES = "images"
VENUE = "venue"
MOST_VALUES_SHOWN = 6


@dataclass(frozen=True)
class Difference:
    """`holders` names the participants who had each value."""

    setting: str
    holders: Mapping[str, Sequence[str]]

    def is_named(self, name: str) -> bool:
        return name in (self.setting, self.short_name)

    @property
    def short_name(self) -> str:
        return self.setting.rpartition(".")[2]

    def __str__(self) -> str:
        values = [f"{value} for {listing(who, 4)}" for value, who in self.holders.items()]
        first, second, *others = values[:MOST_VALUES_SHOWN]
        return "; ".join([f"{self.setting} is {first}, but {second}", *others])


def experienced(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that can change an answer, by their full names. One that was left open is not among them."""
    flat = {f"{section}.{key}": value for section in FIXED_SECTIONS for key, value in settings.get(section, {}).items()}
    unused = ONLY_UNDER_RMS if flat.get("stimuli.scaling") == "minmax" else ()
    return {
        name: sorted(value) if isinstance(value, list) else value
        for name, value in flat.items()
        if value is not None and name not in HARMLESS and name not in unused
    }


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    old, new = experienced(before), experienced(after)
    changed = [name for name in old if name in new and old[name] != new[name]]
    return [f"{name} was {' and is now '.join(quoted([old[name], new[name]]))}" for name in changed]


def differences_among(sessions: Sequence[Session]) -> list[Difference]:
    values: dict[str, list[tuple[Any, str]]] = defaultdict(list)
    for session in sessions:
        values[VENUE].append((session.venue, session.participant))
        for source in session.described_by:
            for name, value in experienced(source.sidecar.settings if source.sidecar else {}).items():
                if not (session.is_online and name in OF_THE_LABS_SCREEN):
                    values[name].append((value, session.participant))
    found = []
    for name, held in values.items():
        distinct = list({str(value): value for value, _ in held}.values())
        distinct = [value for index, value in enumerate(distinct) if value not in distinct[:index]]
        if len(distinct) > 1:
            holders = [list(dict.fromkeys(who for value, who in held if value == own)) for own in distinct]
            found.append(Difference(name, dict(zip(quoted(distinct), holders, strict=True))))
    if not any(difference.setting.startswith(("stimuli.", "factors.")) for difference in found):
        found += _other_images(sessions)
    return found


def _other_images(sessions: Sequence[Session]) -> list[Difference]:
    """Without sidecars, the hashes still show that one name stood for different images."""
    versions: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for session in sessions:
        for row in session.rows:
            if row["stimulus"] and row["stimulus_sha256"]:
                versions[row.get("seed_group", ""), row["stimulus"]][row["stimulus_sha256"].lower()].add(
                    row["participant"]
                )
    for (_, name), hashes in sorted(versions.items()):
        if len(hashes) > 1:
            holders = {f"the set whose {name} has hash {sha256[:8]}": sorted(who) for sha256, who in hashes.items()}
            return [Difference(IMAGES, holders)]
    return []
