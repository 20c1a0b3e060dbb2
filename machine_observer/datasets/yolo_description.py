"""Reads the files that describe a YOLO data set: the names of its classes, and which images are in which split."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from pareidolab.errors import UserError, require_extra
from pareidolab.files import read_text
from pareidolab.machine_observer.datasets.label_formats import numbered_lines
from pareidolab.machine_observer.datasets.photo import split_named

NAME_FILES = ("*.names", "classes.txt", "_darknet.labels")
# The user may name a part of the set, such as images/val, so the files are looked for this far above it too.
FOLDERS_ABOVE = 2


@dataclass(frozen=True)
class YoloDescription:
    """What a YOLO data set says about itself.

    Attributes:
        names: The name of each class, by its number.
        source: The file that has those names.
        keypoint_numbers: How many numbers for keypoints follow each box.
        has_outlines: Whether the labels are outlines and not boxes.
        splits: The splits in which each image or folder of images is listed. The key is the end of its path.
    """

    names: Mapping[int, str] = field(default_factory=dict)
    source: Path | None = None
    keypoint_numbers: int = 0
    has_outlines: bool = False
    splits: Mapping[tuple[str, ...], set[str]] = field(default_factory=dict)

    def split_of(self, image: Path) -> str:
        """Returns the image's split, or "" unless it is listed in exactly one split."""
        endings = [image.parts[-2:], image.parts[-1:]]
        if not any(map(split_named, image.parts[-3:-1])):
            endings += [image.parent.parts[-2:], image.parent.parts[-1:]]
        listed = next((self.splits[ending] for ending in endings if ending in self.splits), set())
        return next(iter(listed)) if len(listed) == 1 else ""


def read_description(folder: Path) -> YoloDescription:
    folders = list(_folders_to_search(folder))
    source, settings = next(filter(None, map(_read_yaml, folders)), (None, {}))
    try:
        stated = settings.get("names") or {}
        if isinstance(stated, str):
            stated = [stated]
        numbered = stated.items() if isinstance(stated, dict) else enumerate(stated)
        names = {int(number): str(name) for number, name in numbered}
        keypoint_numbers = math.prod(map(int, settings.get("kpt_shape") or [0]))
    except (TypeError, ValueError):
        raise UserError(f"{source} must have names as in 'names: [face]', and any kpt_shape as in '[5, 3]'.") from None
    if not names:
        source, names = _read_names(folder, folders)
    has_outlines = settings.get("task") in ("segment", "obb")
    return YoloDescription(names, source, keypoint_numbers, has_outlines, _listed_splits(folder, settings))


def _folders_to_search(folder: Path) -> Iterator[Path]:
    """Yields the folder, and also the folders above it if it is only one part of a data set, such as images/val."""
    yield folder
    current = folder.resolve()
    for _ in range(FOLDERS_ABOVE):
        if not (split_named(current.name) or current.name.lower() in ("images", "obj", "obj_train_data")):
            return
        current = current.parent
        yield current


def _read_yaml(folder: Path) -> tuple[Path, dict[str, Any]] | None:
    """Returns the path and contents of the first YAML file that describes a data set. It tries data.yaml first."""
    paths = [path for suffix in ("yaml", "yml") for path in folder.glob(f"[!.]*.{suffix}")]
    for path in sorted(paths, key=lambda path: (path.stem != "data", path)):
        require_extra("machine")
        import yaml  # type: ignore[import-untyped, unused-ignore]

        try:
            settings = yaml.safe_load(read_text(path))
        except yaml.YAMLError as error:
            raise UserError(f"{path} is not valid YAML ({' '.join(str(error).split())}). Correct it.") from None
        if isinstance(settings, dict) and settings.keys() & {"names", "kpt_shape", "task", "train"}:
            return path, settings
    return None


def _read_names(folder: Path, folders: list[Path]) -> tuple[Path | None, dict[int, str]]:
    """Returns the file that lists the class names, and the names by their numbers.

    Darknet and LabelImg write one name on each line, and may put a copy in each folder of labels.
    """
    paths = [path for name in NAME_FILES for path in sorted(folder.rglob(name))]
    paths += [path for parent in folders[1:] for name in NAME_FILES for path in parent.glob(name)]
    lists = {path: [name for _, name in numbered_lines(path)] for path in paths if not path.name.startswith(".")}
    if not lists:
        return None, {}
    longest = max(lists, key=lambda path: len(lists[path]))
    for path, names in lists.items():
        if names != lists[longest][: len(names)]:
            raise UserError(f"{longest} and {path} name the classes differently. Keep only the right file.")
    return longest, dict(enumerate(lists[longest]))


def _listed_splits(folder: Path, settings: Mapping[str, Any]) -> dict[tuple[str, ...], set[str]]:
    """Returns the splits that are given by lists such as train.txt, and by the folders or lists in data.yaml."""
    entries = [(split_named(path.stem.removeprefix("autosplit_")), path.name) for path in folder.glob("*.txt")]
    for key, value in settings.items():
        locations = value if isinstance(value, list) else [value]
        entries += [(split_named(str(key)), str(location)) for location in locations]
    splits = defaultdict(set)
    for split, location in entries:
        if not split:
            continue
        is_list = location.endswith(".txt") and (folder / location).is_file()
        paths = [line for _, line in numbered_lines(folder / location)] if is_list else [location]
        for path in paths:
            parts = [part for part in PureWindowsPath(path).parts if part != ".."]
            splits[tuple(parts[-2:])].add(split)
    return splits
