"""Reads the files that describe a YOLO data set: the names of its classes, and which images are in which split."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from pareidolab.errors import UserError, require_extra
from pareidolab.files import read_text
from pareidolab.machine_observer.datasets.label_formats import numbered_lines, split_named

NAME_FILES = ("*.names", "classes.txt", "_darknet.labels")
# The user may name a part of the set, such as images/val, so the files are looked for this far above it too.
FOLDERS_ABOVE = 2


@dataclass(frozen=True)
class YoloDescription:
    """`source` is the file that has the class `names`. `keypoint_numbers` is how many numbers follow each box.

    `splits` says in which splits an image or a folder of images is listed, by the end of its path.
    """

    names: Mapping[int, str] = field(default_factory=dict)
    source: Path | None = None
    keypoint_numbers: int = 0
    has_outlines: bool = False
    splits: Mapping[tuple[str, ...], set[str]] = field(default_factory=dict)

    def split_of(self, image: Path) -> str:
        """Empty unless the image is listed in exactly one split."""
        endings = [image.parts[-2:], image.parts[-1:]]
        if not any(map(split_named, image.parts[-3:-1])):
            endings += [image.parent.parts[-2:], image.parent.parts[-1:]]
        listed = next((self.splits[ending] for ending in endings if ending in self.splits), set())
        return next(iter(listed)) if len(listed) == 1 else ""


def read_description(folder: Path) -> YoloDescription:
    homes = list(_homes(folder))
    source, settings = next(filter(None, map(_read_yaml, homes)), (None, {}))
    try:
        stated = settings.get("names") or {}
        numbered = (
            stated.items() if isinstance(stated, dict) else enumerate([stated] if isinstance(stated, str) else stated)
        )
        names = {int(number): str(name) for number, name in numbered}
        keypoint_numbers = math.prod(map(int, settings.get("kpt_shape") or [0]))
    except (TypeError, ValueError):
        raise UserError(f"{source} must have names as in 'names: [face]', and any kpt_shape as in '[5, 3]'.") from None
    if not names:
        source, names = _read_names(folder, homes)
    has_outlines = settings.get("task") in ("segment", "obb")
    return YoloDescription(names, source, keypoint_numbers, has_outlines, _listed_splits(folder, settings))


def _homes(folder: Path) -> Iterator[Path]:
    yield folder
    part = folder.resolve()
    for _ in range(FOLDERS_ABOVE):
        if not (split_named(part.name) or part.name.lower() in ("images", "obj", "obj_train_data")):
            return
        part = part.parent
        yield part


def _read_yaml(folder: Path) -> tuple[Path, dict[str, Any]] | None:
    """The first YAML file that describes a data set, looking at data.yaml before any other."""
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


def _read_names(folder: Path, homes: list[Path]) -> tuple[Path | None, dict[int, str]]:
    """Darknet and LabelImg write one name on each line, and may put a copy in each folder of labels."""
    paths = [path for name in NAME_FILES for path in sorted(folder.rglob(name))]
    paths += [path for home in homes[1:] for name in NAME_FILES for path in home.glob(name)]
    lists = {path: [name for _, name in numbered_lines(path)] for path in paths if not path.name.startswith(".")}
    if not lists:
        return None, {}
    longest = max(lists, key=lambda path: len(lists[path]))
    for path, names in lists.items():
        if names != lists[longest][: len(names)]:
            raise UserError(f"{longest} and {path} name the classes differently. Keep only the right file.")
    return longest, dict(enumerate(lists[longest]))


def _listed_splits(folder: Path, settings: Mapping[str, Any]) -> dict[tuple[str, ...], set[str]]:
    """From lists of images such as train.txt, and from the folders or lists that data.yaml names."""
    entries = [(split_named(path.stem.removeprefix("autosplit_")), path.name) for path in folder.glob("*.txt")]
    for key, places in settings.items():
        entries += [(split_named(str(key)), str(place)) for place in (places if isinstance(places, list) else [places])]
    splits = defaultdict(set)
    for split, place in entries:
        if split:
            is_list = place.endswith(".txt") and (folder / place).is_file()
            for listed in [line for _, line in numbered_lines(folder / place)] if is_list else [place]:
                splits[tuple(part for part in PureWindowsPath(listed).parts if part != "..")[-2:]].add(split)
    return splits
