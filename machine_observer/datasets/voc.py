"""Reads labels in the format of Pascal VOC, which has one XML file for each image."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.machine_observer.datasets.label_formats import corners_of, image_of_label
from pareidolab.machine_observer.datasets.photo import Photo

VOC_LABEL_FOLDERS = ("annotations", "labels", "label")
VOC_IMAGE_FOLDERS = ("images", "JPEGImages", "Images", "image")


def read_voc(label: Path) -> Iterator[Photo]:
    """Yields the photograph of a Pascal VOC file, in which pixels are counted from 1."""
    try:
        document = ElementTree.parse(label).getroot()
        if not document.tag.lower().endswith("annotation"):
            raise ValueError(f"it begins with <{document.tag}>, and not with <annotation>")
        sides = (document.findtext(f"{{*}}size/{{*}}{side}", "").strip() for side in ("width", "height"))
        width, height = (round(float(side or 0)) for side in sides)
        objects = document.findall(".//{*}object")
        edges = [_voc_edges(element) for element in objects]
    except (ElementTree.ParseError, ValueError, OverflowError, LookupError) as error:
        raise UserError(f"{label} is not a whole Pascal VOC label ({error}). Export it again.") from None
    xywh = [[left - 1, top - 1, right - left + 1, bottom - top + 1] for left, top, right, bottom in edges]
    root, image = _voc_root_and_image(label)
    yield Photo(
        image,
        corners_of(xywh, str(label)),
        _voc_split(root.absolute(), image),
        labelled_size=(width, height) if width and height else None,
        labels=label,
        classes=[element.findtext("{*}name", "").strip() for element in objects],
    )


def _voc_root_and_image(label: Path) -> tuple[Path, Path]:
    """Returns the data set's top folder and the label file's image.

    A label file can be beside its image, in ROOT/labels, or one folder deeper, as in ROOT/labels/train.
    """
    parent, grandparent = label.absolute().parent, label.absolute().parent.parent
    subfolder = parent.name if parent.name == "xmls" or grandparent.name.lower() in VOC_LABEL_FOLDERS else ""
    root = Path(os.path.normpath(label.parent / ("../.." if subfolder else "..")))
    folders = [root / name / inner for name in VOC_IMAGE_FOLDERS for inner in dict.fromkeys([subfolder, ""])]
    folders = [label.parent, *folders, label.parent / "images"]
    if parent.name.lower() in VOC_LABEL_FOLDERS:
        folders.append(root)
    return root, image_of_label(label, [folder for folder in folders if folder.is_dir()])


def _voc_edges(element: ElementTree.Element) -> list[float]:
    edges = []
    for edge in ("xmin", "ymin", "xmax", "ymax"):
        text = element.findtext(f"{{*}}bndbox/{{*}}{edge}")
        if text is None:
            raise ValueError(f"an object has no <bndbox> with <{edge}>")
        edges.append(float(text))
    return edges


def _voc_split(root: Path, image: Path) -> str:
    held_out = _voc_held_out(root)
    if held_out is None:
        return ""
    return "test" if image.stem in held_out else "train"


@cache
def _voc_held_out(root: Path) -> frozenset[str] | None:
    """Returns the names in the data set's list of test images, or else of validation images, or else None."""
    lists = [path for name in ("test.txt", "val.txt") for path in root.glob(f"ImageSets/Main/{name}")]
    return frozenset(read_text(lists[0]).split()) if lists else None
