"""What people and models saw: classification images from yes-no answers and from clicks."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import pictures
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.report.wording import group_label, p_value, series
from pareidolab.analysis.results import Plot, SectionResult, TableView, Unsupported
from pareidolab.analysis.sections.base import Analysis, report_section
from pareidolab.analysis.sections.clicks import clicked_images
from pareidolab.analysis.stats import classification
from pareidolab.analysis.stats.agreement import centre_within
from pareidolab.analysis.stats.classification import AROUND_A_CLICK, SHUFFLES, SIDE_PX, Classification, reduced
from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.analysis.stats.posthoc import holm
from pareidolab.analysis.stats.score_matrix import Values, ratio
from pareidolab.design import Factor, level_name

MOST_LEVELS = 6
ALL = "all images"
OF_ANSWERS = "The mean image that drew a yes, less the mean that drew a no, within cells."
OF_CLICKS = f"The mean patch around each click or box, {AROUND_A_CLICK:.0%} of its size across."


@report_section("is_binary", "has_positions")
def classification_images(analysis: Analysis) -> SectionResult:
    """Makes and tests a classification image for each observer, from all images and at each level of the axis."""
    data, result = analysis.data, SectionResult()
    has_positions = data.design.response.has_positions
    shapes = set()

    @cache
    def image_of(sha256: str) -> Values:
        pixels = analysis.files.pixels(sha256)
        if has_positions:
            return reduced(pixels, round(SIDE_PX / AROUND_A_CLICK))
        shapes.add(round(pixels.shape[0] / pixels.shape[1], 2))
        if len(shapes) > 1:
            raise Unsupported("the images differ in shape.")
        return reduced(pixels, SIDE_PX, square=True)

    def classify(trials: pd.DataFrame) -> Classification:
        from_trials = _from_clicks if has_positions else _from_answers
        return from_trials(data, trials, image_of, np.random.default_rng(data.seed))

    p_values: dict[str, float] = {}
    people = data.people[data.people["observer"] == data.main_group]
    for name, trials in [*people.groupby("observer"), *data.single_models.groupby("observer")]:
        observer = str(name)
        with result.attempt(f"Classification image of {group_label(observer)}"):
            overall = classify(trials)
            p_values[observer] = overall.p
            _add(result, observer, ALL, overall)
            for condition, at_level in _split_by_level(trials, data.axis):
                # A level with too few answers is left out without a note.
                with suppress(Unsupported):
                    _add(result, observer, condition, classify(at_level))
    if p_values:
        result.method.append(
            f"Classification images were tested by their largest |z| in {SHUFFLES} reshuffles over images."
        )
        _say(result, p_values)
        _show(result, OF_CLICKS if has_positions else OF_ANSWERS, bool(len(people)))
    return result


def _split_by_level(trials: pd.DataFrame, axis: Factor | None) -> list[tuple[str, pd.DataFrame]]:
    """Returns the name and the trials of each level, if the axis is a property of the images and has few levels."""
    if axis is None or axis.of != "stimulus" or not 1 < len(axis.levels) <= MOST_LEVELS:
        return []
    return [(f"{axis.label} {level_name(level)}", at_level) for level, at_level in trials.groupby(axis.name)]


def _from_answers(
    data: Answers, trials: pd.DataFrame, image_of: Callable[[str], Values], rng: np.random.Generator
) -> Classification:
    matrix = data.matrix_of(trials, [factor for factor in data.image_factors if factor.of == "stimulus"])
    images = np.array([image_of(matrix.images[image]).ravel() for image in matrix.image_of_item])
    shares, cells = ratio(matrix.totals, matrix.showings), matrix.stratum_of_image[matrix.image_of_item]
    # Each participant's readiness to say yes is removed, because not everyone may have seen every image.
    departures = centre_within(shares, cells)
    typical = np.bincount(cells, np.nanmean(shares, axis=0)) / np.bincount(cells)
    return classification.from_answers(images, typical[cells] + np.nanmean(departures, axis=0), cells, rng)


def _from_clicks(
    data: Answers, trials: pd.DataFrame, image_of: Callable[[str], Values], rng: np.random.Generator
) -> Classification:
    clicked = {image.name: np.vstack(list(image.places.values())) for image in clicked_images(data, trials)}
    sums = np.array([classification.around(image_of(name), places) for name, places in clicked.items()])
    return classification.from_clicks(sums, np.array([len(places) for places in clicked.values()], dtype=float), rng)


def _add(result: SectionResult, observer: str, condition: str, found: Classification) -> None:
    about = {"observer": observer, "condition": condition}
    rows, columns = np.indices(found.mean.shape).reshape(2, -1)
    maps = {"row": rows, "column": columns, "mean": found.mean.ravel().round(5), "z": found.z.ravel().round(3)}
    result.append("classification_images", pd.DataFrame(about | maps))
    test = {"images": found.images, "largest_z": np.abs(found.z).max(), "reliable_z": found.reliable_z, "p": found.p}
    result.append("classification_tests", pd.DataFrame([about | test]))


def _say(result: SectionResult, p_values: dict[str, float]) -> None:
    """Reports the test of each observer's image, given its p value before the correction for observers."""
    verdicts = [
        f"{'reliable' if p < ALPHA else 'no reliable'} structure for {group_label(name)} ({p_value(p)})"
        for name, p in zip(p_values, holm(np.array(list(p_values.values()))), strict=True)
    ]
    corrected = "pixels and observers" if len(p_values) > 1 else "pixels"
    result.find(f"Corrected for the number of {corrected}, the classification images had {series(verdicts)}.")


def _show(result: SectionResult, what: str, has_people: bool) -> None:
    tests = result.tables["classification_tests"]
    caption = (
        f"Classification images. {what} Each is scaled to its own range, and blurred by the correlations in the "
        "images themselves. Lines enclose what is reliably light (yellow) or dark (blue), corrected for the number of "
        "pixels. Without a line, a pattern may well be chance."
    )
    figure = partial(pictures.classification_images, result.tables["classification_images"], tests)
    result.plots.append(
        Plot("classification_images", caption, figure, "People" if has_people else "Models", has_people)
    )
    caption = "Each classification image's largest |z|, and the |z| that 5% of reshuffled data reach anywhere."
    result.show(TableView("classification_tests", caption, "People" if has_people else "Models", is_open=False))
