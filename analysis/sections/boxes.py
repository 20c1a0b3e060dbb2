"""What a model's boxes add to its counts: the face in the noise, and its size."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import machines as figures
from pareidolab.analysis.reading.acquisition import Acquisition
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.stimulus_files import StimulusFiles
from pareidolab.analysis.results import Plot, Results, Unsupported
from pareidolab.analysis.stats.noise_faces import PATCH_PX, ClassificationImage, mean_side
from pareidolab.design import Factor
from pareidolab.responses.count import Count

FEWEST_BOXES = 5


def add_noise_faces(results: Results, data: Answers, acquisition: Acquisition, files: StimulusFiles) -> None:
    axis = data.axis
    # Chance moves the boxes around in the image, which is right only for noise.
    if axis is None or axis.of != "stimulus" or (acquisition.stimuli and acquisition.stimuli.is_imported):
        return
    averages: dict[tuple[str, float], ClassificationImage] = {}
    for name, trials in data.single_models.groupby("observer"):
        if files.has_boxes(trials):
            with results.attempt(f"The face in the noise for {name}"):
                images, sizes = _average(files, trials, axis, data)
                averages |= {(name, level): image for level, image in images.items() if image.boxes >= FEWEST_BOXES}
                results.append("face_sizes", _size_summary(name, sizes, axis))
    if averages:
        _add_classification_images(results, averages, axis)
    if "face_sizes" in results.tables:
        caption = "The size of detected faces: the median, with thin lines at the quartiles."
        if "cycles_per_face_median" in results.tables["face_sizes"]:
            caption += (
                " If the peak were only a matter of scale, faces would shrink as the noise gets finer, and the "
                "cycles per face in (b) would stay the same."
            )
        figure = partial(figures.face_sizes, results.tables["face_sizes"], axis, acquisition.colours)
        results.plots.append(Plot("face_sizes", caption, figure, "Models", shows_people=False))


def _average(
    files: StimulusFiles, trials: pd.DataFrame, factor: Factor, data: Answers
) -> tuple[dict[float, ClassificationImage], pd.DataFrame]:
    images: defaultdict[float, ClassificationImage] = defaultdict(ClassificationImage)
    sizes, rng, boxes = [], np.random.default_rng(data.seed), files.boxes(trials)
    for row in trials.sort_values("stimulus_sha256").to_dict("records"):
        own, level = boxes.get(row["stimulus_sha256"], np.empty((0, 4))), row[factor.name]
        if isinstance(data.design.response, Count) and len(own) != row["response"]:
            raise Unsupported(f"its boxes on {row['stimulus']} are not this session's.")
        if len(own):
            pixels = files.pixels(row["stimulus_sha256"])
            images[level].add(pixels, own, rng)
            sizes += [(level, side_px, level * side_px / len(pixels)) for side_px in mean_side(own)]
    if not sizes:
        raise Unsupported("it saw no faces.")
    table = pd.DataFrame(sizes, columns=[factor.name, "face_px", "cycles_per_face"])
    return images, table if factor.unit == "cycles per image" else table.drop(columns="cycles_per_face")


def _size_summary(name: str, sizes: pd.DataFrame, factor: Factor) -> pd.DataFrame:
    rows = []
    for level, faces in sizes.groupby(factor.name):
        quartiles = {
            f"{measure}_{label}": faces[measure].quantile(share)
            for measure in faces.columns.drop(factor.name)
            for label, share in (("q1", 0.25), ("median", 0.5), ("q3", 0.75))
        }
        rows.append({"observer": name, factor.name: level, "boxes": len(faces), **quartiles})
    return pd.DataFrame(rows)


def _add_classification_images(
    results: Results, averages: Mapping[tuple[str, float], ClassificationImage], factor: Factor
) -> None:
    rows, columns = np.indices((PATCH_PX, PATCH_PX)).reshape(2, -1)
    for (name, level), image in sorted(averages.items()):
        cell = {"observer": name, factor.name: level, "boxes": image.boxes, "row": rows, "column": columns}
        results.append("noise_faces", pd.DataFrame(cell | {"mean": image.mean.ravel(), "z": image.z.ravel()}))
    caption = (
        "The face in the noise. Grey: the average of the noise under each detector's boxes, scaled to its own range. "
        "Colour: its z score against the same boxes placed at random, not corrected for the number of pixels. "
        f"Each panel gives its {factor.label} and number of boxes; those with fewer than {FEWEST_BOXES} are not shown."
    )
    figure = partial(figures.noise_faces, results.tables["noise_faces"], factor)
    results.plots.append(Plot("noise_faces", caption, figure, "Models", shows_people=False))
