"""The Viola-Jones (2001) cascades that ship with OpenCV 4."""

import threading
from importlib.resources import files

import cv2
import numpy as np

from pareidolab.images import Pixels
from pareidolab.machine_observer.boxes import Detections
from pareidolab.machine_observer.detector import OneImagePerCore
from pareidolab.settings.counting import MachineSettings


class ViolaJones(OneImagePerCore):
    """A cascade has no confidence, so a box's score is the number of raw hits that were merged into it."""

    def __init__(self, cascade: str, settings: MachineSettings) -> None:
        self.settings = settings
        # OpenCV cannot open a path with accents on Windows, so it gets the text instead.
        self.cascade = (files("cv2") / "data" / cascade).read_text(encoding="utf-8")
        # A classifier keeps its image's sums, so threads cannot share one.
        self.own = threading.local()

    def __call__(self, pixels: Pixels) -> Detections:
        if not hasattr(self.own, "classifier"):
            storage = cv2.FileStorage(self.cascade, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
            self.own.classifier = cv2.CascadeClassifier()
            self.own.classifier.read(storage.getFirstTopLevelNode())
        grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        found, hits = self.own.classifier.detectMultiScale2(
            grey, self.settings.scale_factor, self.settings.min_neighbors, minSize=[self.settings.min_size_px] * 2
        )
        boxes = np.array(found, dtype=np.float32).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        scores = np.array(hits, dtype=np.float32).reshape(-1)
        # OpenCV's threads return boxes in any order.
        order = np.lexsort((*boxes.T, -scores))
        return Detections(boxes[order], scores[order])
