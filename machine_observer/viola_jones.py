"""The Viola-Jones (2001) cascade that ships with OpenCV 4."""

from importlib.resources import files

import cv2
import numpy as np

from pareidolab.images import Pixels
from pareidolab.machine_observer.boxes import Detections

HUMAN_CASCADE = "haarcascade_frontalface_default.xml"


class ViolaJonesDetector:
    """A cascade has no confidence, so a box's score is the number of raw hits that were merged into it."""

    def __init__(self, cascade: str, scale_factor: float, min_neighbors: int) -> None:
        self.scale_factor = scale_factor
        self.min_neighbors = min_neighbors
        # OpenCV cannot open a path with accents on Windows, so it gets the text instead.
        text = (files("cv2") / "data" / cascade).read_text(encoding="utf-8")
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        self.classifier = cv2.CascadeClassifier()
        self.classifier.read(storage.getFirstTopLevelNode())

    def __call__(self, pixels: Pixels) -> Detections:
        grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        found, hits = self.classifier.detectMultiScale2(grey, self.scale_factor, self.min_neighbors)
        boxes = np.array(found, dtype=np.float32).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        scores = np.array(hits, dtype=np.float32).reshape(-1)
        # OpenCV's threads return boxes in any order.
        order = np.lexsort((*boxes.T, -scores))
        return Detections(boxes[order], scores[order])
