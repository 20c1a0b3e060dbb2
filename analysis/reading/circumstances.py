"""What sidecars and study.toml add to the trials: how the images were made and seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from pareidolab.analysis.reading.answers import CountingData
from pareidolab.geometry import SCREEN_SHARE, Viewing
from pareidolab.roster.judge import Roster
from pareidolab.settings.counting import CountingSettings, StimulusSettings

ASSUMED_LUMINANCE_CD_M2 = 20.0


@dataclass(frozen=True)
class Context:
    """`stimuli` is None where no file says how the images were made. `assumed` names the paper's stand-ins."""

    stimuli: StimulusSettings | None
    viewing: Viewing
    luminance_cd_m2: float
    assumed: list[str]
    apparatus: list[dict[str, Any]]
    planned_trials: dict[str, int]
    machines: dict[str, dict[str, Any]]


def read_context(data: CountingData, roster: Roster, settings: CountingSettings) -> Context:
    analysed = set(data.people["participant"])
    people = [session.sidecar for session in roster.people if session.sidecar and session.participant in analysed]
    apparatus = [sidecar.apparatus for sidecar in people if sidecar.apparatus]
    recipes = [StimulusSettings(**sidecar.settings["stimuli"]) for sidecar in people if "stimuli" in sidecar.settings]
    alike = len(set(map(_look_of, recipes))) == 1
    assumed = []

    def typical(label: str, recorded: Sequence[float | None], stated: float | None, stand_in: float) -> float:
        known = [value for value in recorded if value]
        if not known and not stated:
            assumed.append(label)
        return median(known) if known else stated or stand_in

    field_px = [a["image_px"] / SCREEN_SHARE[a["fov"]] for a in apparatus]
    field_cm = [
        a["screen_height_cm"] and a["screen_height_cm"] * px / a["screen_px"][1]
        for a, px in zip(apparatus, field_px, strict=True)
    ]
    paper, display = Viewing(), settings.display
    viewing = Viewing(
        typical("screen height", field_cm, display.screen_height_cm, paper.screen_height_cm),
        typical("viewing distance", [a["distance_cm"] for a in apparatus], display.distance_cm, paper.distance_cm),
        round(typical("screen resolution", field_px, None, paper.screen_height_px)),
    )
    luminances = [a["luminance_cd_m2"] for a in apparatus]
    observers = dict(zip(data.machines["participant"], data.machines["observer"], strict=True))
    machines = [session for session in roster.of_kind("machine") if session.participant in observers]
    return Context(
        recipes[0] if alike else None,
        viewing,
        typical("luminance", luminances, display.luminance_cd_m2, ASSUMED_LUMINANCE_CD_M2),
        assumed,
        apparatus,
        {session.participant: session.total or 0 for session in roster.people},
        {observers[session.participant]: session.sidecar.model for session in machines if session.sidecar},
    )


def _look_of(recipe: StimulusSettings) -> tuple[object, ...]:
    contrast = (recipe.mean, recipe.rms_contrast) if recipe.scaling == "rms" else None
    return recipe.size_px, recipe.scaling, contrast
