"""A model with other weights or settings is another observer, and its name says how it differs."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from pareidolab.formats.privacy import without_folders
from pareidolab.sessions.parts import Part

# These describe a run, and do not decide its answers.
INCIDENTAL = {"device", "input_sizes_px", "blank_counts", "lowest_kept_score", "roc", "precision"}
HASH_LENGTH = 6


def settings_of(part: Part) -> dict[str, Any]:
    """Those of the model and, for a sweep, of its noise."""
    sidecar = part.sidecars[0].sidecar if part.sidecars else None
    if sidecar is None:
        return {}
    settings = {name: value for name, value in sidecar.model.items() if name not in INCIDENTAL}
    if sizes := sidecar.model.get("input_sizes_px"):
        # Release 0.1.0 viewed images at their own size.
        settings.setdefault("view_px", max(map(max, sizes)))
    return settings | dict(sidecar.settings.get("stimuli", {})) | dict(sidecar.settings.get("factors", {}))


def distinguishing_labels(parts: Sequence[Part]) -> list[str]:
    """For sessions of one name: the settings in which they differ or, if those do not tell them apart, their files."""
    settings = [settings_of(part) for part in parts]
    names = dict.fromkeys(name for own in settings for name in own)
    differing = [
        name
        for name in names
        if not name.startswith("training_") and len({str(own[name]) for own in settings if name in own}) > 1
    ]
    labels = [", ".join(_described(name, own[name]) for name in differing if name in own) for own in settings]
    return [
        label if label and labels.count(label) == 1 else ", ".join(filter(None, [label, file_label(part, parts)]))
        for label, part in zip(labels, parts, strict=True)
    ]


def file_label(part: Part, among: Sequence[Part]) -> str:
    def stem(own: Part) -> str:
        return str(PurePosixPath(own.source.name).with_suffix(""))

    is_alone = sum(stem(other) == stem(part) for other in among) == 1
    return stem(part) if is_alone else f"{part.source.name} from line {part.first_line}"


def _described(name: str, value: object) -> str:
    if name.endswith("_sha256"):
        return f"{name.removesuffix('_sha256')} {str(value)[:HASH_LENGTH]}"
    return f"{name.replace('_', ' ')} {f'{value:g}' if isinstance(value, float) else without_folders(value)}"
