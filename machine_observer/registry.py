"""Turns a model's name, a checkpoint's path or a lab's function into a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pareidolab.errors import UserError, require_extra
from pareidolab.loading import is_reference, load_ours
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.model_files import SUFFIX, read_description
from pareidolab.machine_observer.observers.names import CASCADES, DINO, FINE_TUNED, HUB_PREFIX, PUBLISHED, VIEW_RBF
from pareidolab.settings.common import Section
from pareidolab.settings.models import CascadeSettings, DetectorSettings, HubSettings, ViewRbfSettings
from pareidolab.settings.reading import with_options

ModelLike = str | Path | Callable[..., Any]
OBSERVERS = "pareidolab.machine_observer.observers"


@dataclass(frozen=True)
class Kind:
    """`load` takes what the user named, the model's own settings and a device."""

    load: str
    settings: type[Section]
    extra: str = ""


RETINAFACE = Kind(f"{OBSERVERS}.retinaface.loading:load", DetectorSettings, "machine")
FUNCTION = Kind(f"{OBSERVERS}.function:load", DetectorSettings)
DINO_KIND = Kind(f"{OBSERVERS}.dino.detector:load", DetectorSettings, "machine")
HUB = Kind(f"{OBSERVERS}.hub:load", HubSettings, "hub")
KINDS = {
    **dict.fromkeys([*PUBLISHED, *FINE_TUNED], RETINAFACE),
    DINO: DINO_KIND,
    **dict.fromkeys(CASCADES, Kind(f"{OBSERVERS}.viola_jones:load", CascadeSettings, "machine")),
    VIEW_RBF: Kind(f"{OBSERVERS}.view_rbf:load", ViewRbfSettings),
}


def kind_of(model: ModelLike) -> Kind:
    if str(model) in KINDS:
        return KINDS[str(model)]
    if str(model).startswith(HUB_PREFIX):
        return HUB
    if callable(model) or is_reference(str(model)):
        return FUNCTION
    if Path(model).is_file() and Path(model).suffix != ".py":
        is_dino = Path(model).suffix == SUFFIX and read_description(Path(model)).get("architecture") == DINO
        return DINO_KIND if is_dino else RETINAFACE
    raise UserError(
        f"There is no model '{model}'. Choose {', '.join(KINDS)}, the path of a checkpoint, FILE.py:NAME or "
        "hf:ORG/NAME."
    )


def load_model(model: ModelLike, settings: Mapping[str, object] | None = None, device: str = "auto") -> Model:
    """It takes those of the `settings` that are its own."""
    kind = kind_of(model)
    if kind.extra:
        require_extra(kind.extra)
    own = {name: value for name, value in (settings or {}).items() if name in kind.settings.model_fields}
    named = model if callable(model) else str(model)
    chosen = with_options(kind.settings(), **own)
    loaded: Model = load_ours(kind.load)(named, chosen, device)
    return replace(loaded, view_px=getattr(chosen, "view_px", None))


def foreign_settings(model: ModelLike, given: Mapping[str, object]) -> list[str]:
    """Those that belong to other models. One that no model has is an error."""
    known = dict.fromkeys(name for kind in (*KINDS.values(), HUB) for name in kind.settings.model_fields)
    for name in given:
        if name not in known:
            raise UserError(f"No model has a setting {name}. There are: {', '.join(known)}.")
    return [name for name in given if name not in kind_of(model).settings.model_fields]
