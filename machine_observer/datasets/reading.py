"""Reads a folder of photographs with labelled faces. It recognises the format of the labels from the files."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.formats.images import upright_size
from pareidolab.machine_observer.datasets import label_formats as formats
from pareidolab.machine_observer.datasets.classes import face_classes
from pareidolab.machine_observer.datasets.coco import is_coco, read_coco
from pareidolab.machine_observer.datasets.photo import SPLITS, Photo, split_named
from pareidolab.machine_observer.datasets.voc import read_voc
from pareidolab.machine_observer.datasets.yolo import read_yolo
from pareidolab.seeds import lot

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.15
WHERE_TO_GET = (
    "Faces in Things (`machine-observer download DIR`), WIDER FACE (shuoyang1213.me/WIDERFACE), "
    "AnimalWeb (fdmaproject.wordpress.com), Pascal VOC as in Oxford-IIIT Pet (robots.ox.ac.uk/~vgg/data/pets), "
    "COCO, YOLO, or your own boxes.csv (file,x,y,w,h,split)"
)
VOC_FOLDERS = ("[Aa]nnotations", "[Ll]abels", "[Ll]abel")
SELECTIONS = {name: {name} for name in SPLITS} | {"train+validation": {"train", "validation"}, "all": set(SPLITS)}


@dataclass(frozen=True)
class LabelFormat:
    """The file patterns of one label format, its reader, and a test of whether a matching file has that format."""

    patterns: tuple[str, ...]
    read: Callable[[Path], Iterator[Photo]]
    accepts: Callable[[Path], bool] = Path.is_file


LABEL_FORMATS = [
    LabelFormat(("boxes.csv",), formats.read_boxes_csv),
    LabelFormat(("metadata.csv", "FacesInThings/metadata.csv"), formats.read_faces_in_things),
    LabelFormat(("label.txt", "*train/label.txt", "*val/label.txt"), formats.read_retinaface_labels),
    LabelFormat(("wider_face_*_bbx_gt.txt", "wider_face_split/wider_face_*_bbx_gt.txt"), formats.read_wider),
    LabelFormat(("*.pts", "*/*.pts"), formats.read_animalweb),
    LabelFormat(
        (*(f"{folder}/{files}" for folder in VOC_FOLDERS for files in ("*.xml", "*/*.xml")), "*.xml"), read_voc
    ),
    LabelFormat(("*.json", "[Aa]nnotations/*.json"), read_coco, is_coco),
]
UNREADABLE = {
    "TFRecord": ("*.tfrecord", "*/*.tfrecord"),
    "Parquet": ("*.parquet", "*/*.parquet"),
}


def read_dataset(folder: Path, split: str) -> list[Photo]:
    """Returns the photographs of one split, after checking that their images exist and fit their labels.

    A fixed share of the labelled training set is held out as "validation", and "train" is the rest of it.
    """
    if split not in SELECTIONS:
        raise UserError(f"There is no split '{split}'. Choose {', '.join(SELECTIONS)}.")
    labelled = read_labels(folder)
    photos = [photo for photo in labelled if split_of(photo) in SELECTIONS[split]]
    if not any(len(photo.boxes) for photo in photos):
        raise UserError(_why_no_faces(folder, split, labelled, len(photos)))
    missing = [photo.path for photo in photos if not photo.path.is_file()]
    if missing:
        raise UserError(f"The labels in {folder} name {plural(len(missing), 'missing image')}: {listing(missing, 3)}.")
    for photo in photos:
        if photo.labels:
            _check_against_image(photo)
    return photos


def _why_no_faces(folder: Path, split: str, labelled: Sequence[Photo], images_in_split: int) -> str:
    """Returns the error message for a split that has no faces."""
    if not any(len(photo.boxes) for photo in labelled):
        return f"The labels in {folder} mark no face in its {plural(len(labelled), 'image')}. Export them again."
    sizes = Counter(photo.split for photo in labelled)
    if images_in_split:
        problem = f"{folder} has no faces in its {split} split, which has {plural(images_in_split, 'image')}."
    elif len(sizes) == 1:
        images = f"all {len(labelled):,} images are" if len(labelled) > 1 else "its only image is"
        problem = f"{folder} has no {split} split: {images} in {labelled[0].split}."
    else:
        problem = f"{folder} has no {split} split. Its images are in {' and '.join(sorted(sizes))}."
    if split.startswith("train"):
        return f"{problem} To train on it, put labelled images in a train split."
    return f"{problem} Give it a {split} split, or score every image with `evaluate --split all`."


def _check_against_image(photo: Photo) -> None:
    """Refuses labels that were made for another image size, or whose boxes are not in the image's pixels."""
    width, height = upright_size(photo.path)
    if photo.labelled_size is not None and photo.labelled_size != (width, height):
        raise UserError(
            f"{photo.labels} was labelled at {photo.labelled_size[0]} × {photo.labelled_size[1]} px, but "
            f"{photo.path.name} is {width} × {height} px as it is shown. It was resized since, or the labels ignore "
            "its EXIF rotation. Use the image that was labelled, or label this one."
        )
    centres = (photo.boxes[:, :2] + photo.boxes[:, 2:]) / 2
    outside = ((centres < 0) | (centres > (width, height))).any(axis=1)
    too_small = (photo.boxes[:, 2:] - photo.boxes[:, :2] < 1).all(axis=1) & (centres < 2).all(axis=1)
    wrong = photo.boxes[outside | too_small]
    if wrong.size:
        raise UserError(
            f"{photo.labels}: the box from ({wrong[0, 0]:g}, {wrong[0, 1]:g}) to ({wrong[0, 2]:g}, {wrong[0, 3]:g}) "
            f"cannot be a face in {photo.path.name}, which is {width} × {height} px. Give boxes in its pixels."
        )


def read_labels(folder: Path) -> list[Photo]:
    """Returns every labelled photograph in the folder with its split, sorted by path."""
    split_folders = [path for path in sorted(folder.glob("*")) if path.is_dir() and split_named(path.name)]
    photos = _labelled_in(folder) or [photo for split_folder in split_folders for photo in _labelled_in(split_folder)]
    photos = _with_faces_only(photos) or read_yolo(folder)
    if not photos:
        for name, patterns in UNREADABLE.items():
            if any(any(folder.glob(pattern)) for pattern in patterns):
                raise UserError(
                    f"{folder} has labels in {name} format, which cannot be read. Export them as COCO, VOC or YOLO."
                )
        problem = "is not a data set" if folder.is_dir() else "is not a folder"
        raise UserError(f"{folder} {problem}.\nThese are recognised as they are downloaded: {WHERE_TO_GET}.")
    counts = Counter(photo.path for photo in photos)
    twice = [path for path, count in counts.items() if count > 1]
    if twice:
        raise UserError(f"{folder} has two sets of labels for {listing((path.name for path in twice), 3)}. Keep one.")
    return sorted(_with_splits(photos, folder), key=lambda photo: photo.path)


def _labelled_in(folder: Path) -> list[Photo]:
    """Returns the photographs of the first of LABEL_FORMATS that has files in the folder."""
    for label_format in LABEL_FORMATS:
        found = dict.fromkeys(path for pattern in label_format.patterns for path in folder.glob(pattern))
        files = [path for path in found if not path.name.startswith(".") and label_format.accepts(path)]
        if files:
            return [photo for file in files for photo in label_format.read(file)]
    return []


def _with_faces_only(photos: Sequence[Photo]) -> list[Photo]:
    """Returns the photographs without the boxes whose class is not a face."""
    faces = face_classes(name for photo in photos for name in photo.classes)
    filtered = []
    for photo in photos:
        if photo.classes:
            is_face = [name in faces for name in photo.classes]
            photo = replace(photo, boxes=photo.boxes[is_face], classes=())
        filtered.append(photo)
    return filtered


def _with_splits(photos: Sequence[Photo], folder: Path) -> list[Photo]:
    """Returns the photographs, each with a split.

    The split comes from the labels, or else from a folder's name, or else from a hash of the file's name. If there is
    no test set, the validation set is used as the test set, except in a boxes.csv.
    """

    def split_by_folder(path: Path) -> str:
        inner = path.relative_to(folder).parent.parts if path.is_relative_to(folder) else ()
        return next(filter(None, map(split_named, [*reversed(inner), folder.resolve().name])), "")

    splits = [photo.split or split_by_folder(photo.path) for photo in photos]
    if "test" not in splits and not any(photo.labels and photo.labels.name == "boxes.csv" for photo in photos):
        splits = ["test" if split == "validation" else split for split in splits]
    drawn = ["test" if lot(photo.path.name) >= 1 - TEST_SHARE else "train" for photo in photos]
    return [replace(photo, split=split or by_lot) for photo, split, by_lot in zip(photos, splits, drawn, strict=True)]


def split_of(photo: Photo) -> str:
    """Returns the photograph's split, after a hash of its name has moved some training photographs to validation."""
    return "validation" if photo.split == "train" and lot(photo.path.name) < VALIDATION_SHARE else photo.split
