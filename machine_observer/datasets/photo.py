"""Defines a labelled photograph, which the reader of every label format returns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pareidolab.formats.boxes import Floats

SPLITS = ("train", "validation", "test")
SPLIT_NAMES = {"train": r"train(ing)?", "validation": r"val(id(ation)?)?", "test": r"test(ing)?"}
ATTRIBUTES = {
    "difficulty": "Hard to spot?",
    "origin": "Accident or design?",
    "emotion": "Emotion?",
    "resembles": "Person or creature?",
    "gender": "Gender?",
    "amusing": "Amusing?",
    "common": "Common?",
}


@dataclass(frozen=True)
class Photo:
    """A photograph and its labelled faces.

    Attributes:
        path: The image file.
        boxes: An array (faces, 4) of x1, y1, x2, y2 in pixels.
        split: "train", "validation" or "test". It is empty if the labels give no split.
        landmarks: An array (faces, 5, 2), with NaN for a face that has no landmarks.
        attributes: The answers to the questions of Faces in Things, by the names in ATTRIBUTES.
        labelled_size: The width and height that the label file states.
        labels: The label file, for the formats that labs write themselves. Their boxes are checked against the image.
        classes: The class of each box, for formats in which the whole data set decides which classes are faces.
    """

    path: Path
    boxes: Floats
    split: str
    landmarks: Floats | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    labelled_size: tuple[int, int] | None = None
    labels: Path | None = None
    classes: Sequence[str] = ()


def split_named(word: str) -> str:
    """Returns the split that a name such as val2017 or Training stands for, or "" if it is not the name of a split."""
    for split, pattern in SPLIT_NAMES.items():
        if re.fullmatch(rf"{pattern}\d{{4}}|{pattern}", word.lower()):
            return split
    return ""
