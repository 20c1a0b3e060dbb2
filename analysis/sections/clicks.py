"""Do people click on the same places, and does a detector look there too?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import pictures
from pareidolab.analysis.reading.acquisition import Acquisition
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.stimulus_files import StimulusFiles
from pareidolab.analysis.report.wording import fixed, group_label, p_value
from pareidolab.analysis.results import Plot, SectionResult, TableView, Unsupported
from pareidolab.analysis.sections.base import Analysis, report_section
from pareidolab.analysis.stats.click_agreement import NEAR, Clicked, among_people, with_boxes
from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.analysis.stats.score_matrix import Values
from pareidolab.responses.click import clicks_in

TABLE = "click_agreement"
PEOPLE = "other people"
MOST_MAPS = 8


def clicked_images(data: Answers, trials: pd.DataFrame) -> list[Clicked]:
    """Returns the images that have any clicks, in the order of their cells."""
    factors = [factor.name for factor in data.image_factors]
    trials = data.by_image_set(trials[trials["clicks"] != ""])
    if (trials["image"] == "").any() or not (trials[["image_width", "image_height"]] > 0).all(axis=None):
        raise Unsupported("it needs the columns stimulus, image_width and image_height.")
    trials = trials.assign(person=pd.factorize(trials["participant"], sort=True)[0])
    images = []
    for name, of_image in trials.groupby("image"):
        first = of_image.iloc[0]
        size = float(first["image_width"]), float(first["image_height"])
        try:
            places = {
                p: np.vstack(list(map(clicks_in, cells)))[:, :2] / size
                for p, cells in of_image.groupby("person")["clicks"]
            }
        except ValueError:
            raise Unsupported(f"the clicks on {first['stimulus']} are not written as x y time, between bars.") from None
        images.append(Clicked(str(name), tuple(first[[*factors, "seed_group"]]), size, places))
    return sorted(images, key=lambda image: str(image.cell))


@report_section("has_positions")
def clicks(analysis: Analysis) -> SectionResult:
    """Compares the participants' clicks with each other and with each model's boxes, and draws them on the images."""
    data, acquisition, files = analysis.data, analysis.acquisition, analysis.files
    trials, result = data.people[data.people["observer"] == data.main_group], SectionResult()
    if trials.empty:
        return result
    images: list[Clicked] = []
    people, boxes, sentences = trials["participant"].nunique(), {}, []
    with result.attempt("Agreement among people's clicks"):
        images = clicked_images(data, trials)
        if people < 2:
            raise Unsupported("it needs two or more people.")
        row = asdict(among_people(images, people))
        result.append(TABLE, pd.DataFrame([{"with": PEOPLE} | row]))
        sentences.append(_sentence(row, data, f"within {NEAR:.0%} of the image's size of one by a given other person"))
    for name, of_model in data.single_models.groupby("observer") if images else ():
        with result.attempt(f"People's clicks against the boxes of {name}"):
            boxes[name] = files.boxes(of_model)
            row = asdict(with_boxes(images, people, boxes[name]))
            result.append(TABLE, pd.DataFrame([{"with": name} | row]))
            where = f"inside a box of {acquisition.quoted(name)}, on the {row['images']:,} images that had one"
            sentences.append(_sentence(row, data, where))
    if sentences:
        result.method.append("Chance for clicks was the same person's clicks on the other images of that cell.")
    result.answer += sentences
    result.find(*sentences)
    caption = (
        "The share of clicks near another person's, or inside a model's box. chance is that of the same people's "
        "clicks on other images of the cell. estimate is the difference, with its 95% interval over people and images."
    )
    result.show(TableView(TABLE, caption))
    if images and (trials["stimulus_sha256"] != "").all():
        with result.attempt("Maps of the clicks"):
            _add_maps(result, trials, images, boxes, acquisition, files)
    return result


def _sentence(row: Mapping[str, Any], data: Answers, where: str) -> str:
    """Returns the sentence about one row of the table. `where` says where a click must lie in order to agree."""
    who = group_label(data.main_group)
    shares = f"Of the clicks of {who}, {row['observed']:.0%} lay {where}, against {row['chance']:.0%} by chance"
    if math.isnan(row["p"]):
        return f"{shares}."
    if row["p"] >= ALPHA:
        verdict = "no reliable difference"
    else:
        verdict = "reliably more" if row["estimate"] > 0 else "reliably fewer"
    points, low, high = (fixed(100 * row[name], 1) for name in ("estimate", "ci_low", "ci_high"))
    return f"{shares}: {verdict} ({points} points, 95% CI [{low}, {high}], {p_value(row['p'])})."


def _add_maps(
    result: SectionResult,
    trials: pd.DataFrame,
    images: Sequence[Clicked],
    boxes: Mapping[Any, Mapping[str, Values]],
    acquisition: Acquisition,
    files: StimulusFiles,
) -> None:
    """Adds a figure of some of the images, with all clicks and boxes drawn on them."""
    names = dict(zip(trials["image"], trials["stimulus"], strict=True))
    ordered = sorted(images, key=lambda image: (image.cell, names[image.name]))
    maps = [
        pictures.ClickMap(
            names[image.name],
            pictures.thumbnail(files.pixels(image.name)),
            image.size,
            np.vstack(list(image.places.values())) * image.size,
            {model: by_image[image.name] for model, by_image in boxes.items() if image.name in by_image},
        )
        for image in ordered[:: math.ceil(len(ordered) / MOST_MAPS)]
    ]
    drawn = "Everyone's clicks (dots) and the models' boxes" if boxes else "Everyone's clicks (dots)"
    caption = f"{drawn}, on images taken at even steps through the cells."
    result.plots.append(Plot("clicks", caption, partial(pictures.click_maps, maps, acquisition.colours)))
