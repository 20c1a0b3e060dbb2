"""The Viola-Jones (2001) cascades that ship with OpenCV 4."""

from importlib import metadata
from importlib.resources import files

import cv2
import numpy as np

from pareidolab.errors import UserError, pip_command
from pareidolab.formats.boxes import Detections
from pareidolab.formats.images import Pixels
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.observers.names import CASCADES
from pareidolab.settings.models import CascadeSettings

OPENCV_PACKAGES = ("opencv-python", "opencv-python-headless", "opencv-contrib-python", "opencv-contrib-python-headless")


def _require_opencv_4() -> None:
    """Refuses OpenCV 5 and later, which have no cascades.

    Four different packages install as cv2 and overwrite each other, so a version limit on one of them is not enough.
    """
    if int(cv2.__version__.partition(".")[0]) > 4:
        installed = [name for name in OPENCV_PACKAGES if any(metadata.distributions(name=name))]
        raise UserError(
            f"OpenCV {cv2.__version__} has taken the place of OpenCV 4, and has no Viola-Jones cascades. Run:\n"
            f'{pip_command("uninstall")} {" ".join(installed)}\n{pip_command("install")} "opencv-python<5"'
        )


def load(name: str, settings: CascadeSettings, device: str) -> Model:
    description = {"architecture": "Viola-Jones", "cascade": CASCADES[name], **settings.model_dump(exclude={"view_px"})}
    # OpenCV already uses all cores for one image, which is faster than giving each core an image.
    return Model(name, ViolaJones(CASCADES[name], settings), description, is_thread_safe=False)


class ViolaJones:
    """A cascade as an observer.

    A cascade gives no confidence, so a box's score is the number of hits merged into it.
    """

    def __init__(self, cascade: str, settings: CascadeSettings) -> None:
        _require_opencv_4()
        self.settings = settings
        # OpenCV cannot open a path with accents on Windows, so it gets the text instead.
        text = (files("cv2") / "data" / cascade).read_text(encoding="utf-8")
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        self.classifier = cv2.CascadeClassifier()
        self.classifier.read(storage.getFirstTopLevelNode())

    def __call__(self, pixels: Pixels) -> Detections:
        grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        found, hits = self.classifier.detectMultiScale2(
            grey, self.settings.scale_factor, self.settings.min_neighbors, minSize=[self.settings.min_size_px] * 2
        )
        boxes = np.array(found, dtype=np.float32).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        scores = np.array(hits, dtype=np.float32).reshape(-1)
        # OpenCV's threads return boxes in any order.
        order = np.lexsort((*boxes.T, -scores))
        return Detections(boxes[order], scores[order])
