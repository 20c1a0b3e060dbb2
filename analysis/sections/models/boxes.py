"""What a model's boxes add to its counts: the face in the noise, and its size."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import machines as figures
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.stimulus_files import StimulusFiles
from pareidolab.analysis.report.names import Names
from pareidolab.analysis.results import Plot, SectionResult, Unsupported
from pareidolab.analysis.sections.base import Analysis, report_section
from pareidolab.analysis.stats.noise_faces import PATCH_PX, ClassificationImage, mean_side
from pareidolab.design import Factor
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress

FEWEST_BOXES = 5


@report_section()
def noise_faces(analysis: Analysis) -> SectionResult:
    """Averages the noise under each model's boxes, and measures the boxes, at each level of the axis."""
    data, acquisition, files = analysis.data, analysis.acquisition, analysis.files
    axis, result = data.axis, SectionResult()
    # Chance moves the boxes around in the image, which is right only for noise.
    if axis is None or axis.of != "stimulus" or (acquisition.stimuli and acquisition.stimuli.is_imported):
        return result
    averages: dict[tuple[str, float], ClassificationImage] = {}
    for name, trials in data.single_models.groupby("observer"):
        if files.has_boxes(trials):
            with result.attempt(f"The average under the boxes of {analysis.names.observer(name)}"):
                images, sizes = _average(files, trials, axis, data)
                averages |= {(name, level): image for level, image in images.items() if image.boxes >= FEWEST_BOXES}
                result.append("face_sizes", _size_summary(name, sizes, axis))
    if averages:
        _add_classification_images(result, averages, axis, analysis.names)
    if "face_sizes" in result.tables:
        caption = "The size of the detected faces. Thick lines show the median, and thin lines show the quartiles."
        if "cycles_per_face_median" in result.tables["face_sizes"]:
            caption += (
                " If the peak were only a matter of scale, faces would shrink as the noise gets finer, and the "
                "cycles per face in (b) would stay the same."
            )
        figure = partial(figures.face_sizes, result.tables["face_sizes"], axis, acquisition.colours)
        result.plots.append(Plot("face_sizes", caption, figure, "Models", shows_people=False))
    return result


def _average(
    files: StimulusFiles, trials: pd.DataFrame, factor: Factor, data: Answers
) -> tuple[dict[float, ClassificationImage], pd.DataFrame]:
    """Returns one model's classification image at each level, and a table with the size of each of its boxes."""
    images: defaultdict[float, ClassificationImage] = defaultdict(ClassificationImage)
    sizes = []
    rng = np.random.default_rng(data.seed)
    boxes = files.boxes(trials)
    rows = trials.sort_values("stimulus_sha256").to_dict("records")
    for row in rows:
        if data.design.response.counts_faces and len(boxes.get(row["stimulus_sha256"], ())) != row["response"]:
            raise Unsupported(f"its saved boxes for {row['stimulus']} do not match its session.")
    rows = [row for row in rows if row["stimulus_sha256"] in boxes]
    loaded = in_parallel(files.pixels, [row["stimulus_sha256"] for row in rows])
    for row, pixels in zip(rows, progress(loaded, "Averaging the boxes", len(rows)), strict=True):
        in_image, level = boxes[row["stimulus_sha256"]], row[factor.name]
        images[level].add(pixels, in_image, rng)
        sizes += [(level, side_px, level * side_px / len(pixels)) for side_px in mean_side(in_image)]
    if not sizes:
        raise Unsupported("it detected no faces.")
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
    result: SectionResult, averages: Mapping[tuple[str, float], ClassificationImage], factor: Factor, names: Names
) -> None:
    rows, columns = np.indices((PATCH_PX, PATCH_PX)).reshape(2, -1)
    for (name, level), image in sorted(averages.items()):
        cell = {"observer": name, factor.name: level, "boxes": image.boxes, "row": rows, "column": columns}
        result.append("noise_faces", pd.DataFrame(cell | {"mean": image.mean.ravel(), "z": image.z.ravel()}))
    caption = (
        "The noise under the detections. The grey panels show the average of the noise under its boxes, each "
        "scaled to its own range. The coloured panels show z scores against the same boxes placed at random, without a "
        f"correction for the number of pixels. Each title gives the {names.factor(factor.name)} and the number of "
        f"boxes. Levels with fewer than {FEWEST_BOXES} boxes are not shown."
    )
    figure = partial(figures.noise_faces, result.tables["noise_faces"], factor)
    result.plots.append(Plot("noise_faces", caption, figure, "Models", shows_people=False))
