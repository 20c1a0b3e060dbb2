"""Photographs with labelled faces, in layouts that are recognised from the folder."""

import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.files import require_empty
from pareidolab.machine_observer import label_formats as formats
from pareidolab.machine_observer.label_formats import SPLITS, Photo
from pareidolab.provenance import lot

VALIDATION_SHARE = 0.15
FACES_IN_THINGS_URL = "https://aka.ms/faces-dataset"
WHERE_TO_GET = (
    "Faces in Things (`machine-observer download DIR`), WIDER FACE (shuoyang1213.me/WIDERFACE), "
    "AnimalWeb (fdmaproject.wordpress.com), Pascal VOC as in Oxford-IIIT Pet (robots.ox.ac.uk/~vgg/data/pets), "
    "or your own boxes.csv (file,x,y,w,h,split)"
)
SELECTIONS = {name: {name} for name in SPLITS} | {"train+validation": {"train", "validation"}, "all": set(SPLITS)}


@dataclass(frozen=True)
class Layout:
    patterns: tuple[str, ...]
    read: Callable[[Path], Iterator[Photo]]


LAYOUTS = [
    Layout(("boxes.csv",), formats.read_boxes_csv),
    Layout(("metadata.csv", "FacesInThings/metadata.csv"), formats.read_faces_in_things),
    Layout(("label.txt", "*train/label.txt", "*val/label.txt"), formats.read_retinaface_labels),
    Layout(("wider_face_*_bbx_gt.txt", "wider_face_split/wider_face_*_bbx_gt.txt"), formats.read_wider),
    Layout(("*.pts", "*/*.pts"), formats.read_animalweb),
    Layout(("annotations/xmls/*.xml", "[Aa]nnotations/*.xml", "*.xml"), formats.read_voc),
]


def read_dataset(folder: Path, split: str) -> list[Photo]:
    """'validation' is cut from the labelled training split, and 'train' is the rest of it."""
    if split not in SELECTIONS:
        raise UserError(f"There is no split '{split}'. Choose {', '.join(SELECTIONS)}.")
    photos = [photo for photo in read_labels(folder) if split_of(photo) in SELECTIONS[split]]
    if not any(len(photo.boxes) for photo in photos):
        raise UserError(f"{folder} has no faces in its {split} split.")
    missing = [photo.path for photo in photos if not photo.path.is_file()]
    if missing:
        raise UserError(f"The labels in {folder} name {plural(len(missing), 'missing image')}: {listing(missing, 3)}.")
    return photos


def read_labels(folder: Path) -> list[Photo]:
    for layout in LAYOUTS:
        files = [path for pattern in layout.patterns for path in folder.glob(pattern) if path.name[0] != "."]
        if files:
            return sorted((photo for file in files for photo in layout.read(file)), key=lambda photo: photo.path)
    problem = "is not a data set" if folder.is_dir() else "is not a folder"
    raise UserError(f"{folder} {problem}.\nThese are recognised as they are downloaded: {WHERE_TO_GET}.")


def split_of(photo: Photo) -> str:
    return "validation" if photo.split == "train" and lot(photo.path.name) < VALIDATION_SHARE else photo.split


def download_faces_in_things(folder: Path, url: str = FACES_IN_THINGS_URL) -> int:
    """Fetch and unpack the data set, and return its number of images. Its authors publish no hash."""
    import pooch

    require_empty(folder, "Name a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        try:
            pooch.HTTPDownloader(progressbar=True, timeout=30)(url, str(Path(scratch) / "download.zip"), None)
            with zipfile.ZipFile(Path(scratch) / "download.zip") as archive:
                archive.extractall(folder)
        except (OSError, zipfile.BadZipFile) as error:
            raise UserError(
                f"Faces in Things could not be downloaded ({type(error).__name__}). "
                f"Fetch {url} in a browser, and unzip it into {folder}."
            ) from None
    return len(read_dataset(folder, "all"))
