"""What people and models saw: classification images from yes-no answers and from clicks."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import pictures
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.stimulus_files import StimulusFiles
from pareidolab.analysis.report.wording import group_label, p_value, series
from pareidolab.analysis.results import Plot, Results, TableView, Unsupported
from pareidolab.analysis.sections.clicks import clicked_images
from pareidolab.analysis.stats import classification
from pareidolab.analysis.stats.agreement import centre_within
from pareidolab.analysis.stats.classification import ALPHA, AROUND_A_CLICK, SIDE_PX, Classification, reduced
from pareidolab.analysis.stats.posthoc import holm
from pareidolab.analysis.stats.score_matrix import Values, ratio
from pareidolab.design import level_name

MOST_LEVELS = 6
ALL = "all images"
CAPTIONS = {
    "yes-no": "The mean image that drew a yes, less the mean that drew a no, within cells.",
    "click": f"The mean patch around each click or box, {AROUND_A_CLICK:.0%} of its size across.",
}


def add_classification_images(results: Results, data: Answers, files: StimulusFiles) -> None:
    kind = data.design.response.kind
    if kind not in CAPTIONS:
        return
    shapes = set()

    @cache
    def image_of(sha256: str) -> Values:
        pixels = files.pixels(sha256)
        shapes.add(round(pixels.shape[0] / pixels.shape[1], 2))
        if kind == "yes-no" and len(shapes) > 1:
            raise Unsupported("the images differ in shape.")
        return (
            reduced(pixels, SIDE_PX, square=True)
            if kind == "yes-no"
            else reduced(pixels, round(SIDE_PX / AROUND_A_CLICK))
        )

    axis, classify = data.axis, _from_answers if kind == "yes-no" else _from_clicks
    by_level = axis is not None and axis.of == "stimulus" and 1 < len(axis.levels) <= MOST_LEVELS
    people = data.people[data.people["observer"] == data.main_group]
    for name, trials in [*people.groupby("observer"), *data.single_models.groupby("observer")]:
        parts = (
            [(f"{axis.label} {level_name(level)}", own) for level, own in trials.groupby(axis.name)]
            if axis and by_level
            else []
        )
        for condition, own in [(ALL, trials), *parts]:
            try:
                _add(results, str(name), condition, classify(data, own, image_of, np.random.default_rng(data.seed)))
            except Unsupported as reason:
                if condition == ALL:
                    results.left_out.append((f"Classification image of {group_label(str(name))}", str(reason)))
                    break
    if "classification_tests" in results.tables:
        _show(results, CAPTIONS[kind], bool(len(people)))


def _from_answers(
    data: Answers, trials: pd.DataFrame, image_of: Callable[[str], Values], rng: np.random.Generator
) -> Classification:
    matrix = data.matrix_of(trials, [factor for factor in data.image_factors if factor.of == "stimulus"])
    images = np.array([image_of(matrix.images[image]).ravel() for image in matrix.image_of_item])
    shares, cells = ratio(matrix.totals, matrix.showings), matrix.stratum_of_image[matrix.image_of_item]
    # Apart from each person's readiness to say yes, in case not everyone saw every image.
    departures = centre_within(shares, cells)
    typical = np.bincount(cells, np.nanmean(shares, axis=0)) / np.bincount(cells)
    return classification.from_answers(images, typical[cells] + np.nanmean(departures, axis=0), cells, rng)


def _from_clicks(
    data: Answers, trials: pd.DataFrame, image_of: Callable[[str], Values], rng: np.random.Generator
) -> Classification:
    clicked = {image.name: np.vstack(list(image.places.values())) for image in clicked_images(data, trials)}
    sums = np.array([classification.around(image_of(name), places) for name, places in clicked.items()])
    return classification.from_clicks(sums, np.array([len(places) for places in clicked.values()], dtype=float), rng)


def _add(results: Results, observer: str, condition: str, found: Classification) -> None:
    about = {"observer": observer, "condition": condition}
    rows, columns = np.indices(found.mean.shape).reshape(2, -1)
    maps = {"row": rows, "column": columns, "mean": found.mean.ravel().round(5), "z": found.z.ravel().round(3)}
    results.append("classification_images", pd.DataFrame(about | maps))
    test = {"images": found.images, "largest_z": np.abs(found.z).max(), "reliable_z": found.reliable_z, "p": found.p}
    results.append("classification_tests", pd.DataFrame([about | test]))


def _show(results: Results, what: str, has_people: bool) -> None:
    tests = results.tables["classification_tests"]
    overall = tests[tests["condition"] == ALL]
    verdicts = [
        f"{'reliable' if p < ALPHA else 'no reliable'} structure for {group_label(name)} ({p_value(p)})"
        for name, p in zip(overall["observer"], holm(overall["p"].to_numpy()), strict=True)
    ]
    corrected = "pixels" + " and observers" * (len(overall) > 1)
    results.find(f"Corrected for the number of {corrected}, the classification images had {series(verdicts)}.")
    caption = (
        f"Classification images. {what} Each is scaled to its own range, and blurred by the correlations in the "
        "images themselves. Lines enclose what is reliably light (yellow) or dark (blue), corrected for the number of "
        "pixels. Without a line, a pattern may well be chance."
    )
    figure = partial(pictures.classification_images, results.tables["classification_images"], tests)
    results.plots.append(
        Plot("classification_images", caption, figure, "People" if has_people else "Models", has_people)
    )
    caption = "Each classification image's largest |z|, and the |z| that 5% of reshuffled data reach anywhere."
    results.show(TableView("classification_tests", caption, "People" if has_people else "Models", is_open=False))
