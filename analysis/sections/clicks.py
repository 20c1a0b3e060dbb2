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
from pareidolab.analysis.results import Plot, Results, TableView, Unsupported
from pareidolab.analysis.stats.click_agreement import ALPHA, NEAR, Clicked, among_people, with_boxes
from pareidolab.analysis.stats.score_matrix import Values
from pareidolab.responses.click import clicks_in

TABLE = "click_agreement"
PEOPLE = "other people"
MOST_MAPS = 8


def clicked_images(data: Answers, trials: pd.DataFrame) -> list[Clicked]:
    """The images that have any clicks, in the order of their cells."""
    factors = [factor.name for factor in data.image_factors]
    trials = data.by_image_set(trials[trials["clicks"] != ""])
    if (trials["image"] == "").any() or not (trials[["image_width", "image_height"]] > 0).all(axis=None):
        raise Unsupported("it needs the columns stimulus, image_width and image_height.")
    trials = trials.assign(person=pd.factorize(trials["participant"], sort=True)[0])
    images = []
    for name, own in trials.groupby("image"):
        first = own.iloc[0]
        size = float(first["image_width"]), float(first["image_height"])
        try:
            places = {
                p: np.vstack(list(map(clicks_in, cells)))[:, :2] / size for p, cells in own.groupby("person")["clicks"]
            }
        except ValueError:
            raise Unsupported(f"the clicks on {first['stimulus']} are not written as x y time, between bars.") from None
        images.append(Clicked(str(name), tuple(first[[*factors, "seed_group"]]), size, places))
    return sorted(images, key=lambda image: str(image.cell))


def add_clicks(results: Results, data: Answers, acquisition: Acquisition, files: StimulusFiles) -> None:
    trials = data.people[data.people["observer"] == data.main_group]
    if data.design.response.kind != "click" or trials.empty:
        return
    images, people, boxes = [], trials["participant"].nunique(), {}
    with results.attempt("Agreement among people's clicks"):
        images = clicked_images(data, trials)
        if people < 2:
            raise Unsupported("it needs two or more people.")
        results.append(TABLE, pd.DataFrame([{"with": PEOPLE} | asdict(among_people(images, people))]))
    for name, own in data.single_models.groupby("observer") if images else ():
        with results.attempt(f"People's clicks against the boxes of {name}"):
            boxes[name] = files.boxes(own)
            results.append(TABLE, pd.DataFrame([{"with": name} | asdict(with_boxes(images, people, boxes[name]))]))
    sentences = [
        _sentence(row, data, acquisition) for row in results.tables.get(TABLE, pd.DataFrame()).to_dict("records")
    ]
    results.answer += sentences
    results.find(*sentences)
    caption = (
        "The share of clicks near another person's, or inside a model's box. chance is that of the same people's "
        "clicks on other images of the cell. estimate is the difference, with its 95% interval over people and images."
    )
    results.show(TableView(TABLE, caption))
    if images and (trials["stimulus_sha256"] != "").all():
        with results.attempt("Maps of the clicks"):
            _add_maps(results, trials, images, boxes, acquisition, files)


def _sentence(row: Mapping[Any, Any], data: Answers, acquisition: Acquisition) -> str:
    who = group_label(data.main_group)
    where = f"within {NEAR:.0%} of the image's size of one by a given other person"
    if row["with"] != PEOPLE:
        where = f"inside a box of {acquisition.quoted(row['with'])}, on the {row['images']:,} images that had one"
    shares = f"Of the clicks of {who}, {row['observed']:.0%} lay {where}, against {row['chance']:.0%} by chance"
    if math.isnan(row["p"]):
        return f"{shares}."
    verdict = (
        "no reliable difference" if row["p"] >= ALPHA else "reliably more" if row["estimate"] > 0 else "reliably fewer"
    )
    points, low, high = (fixed(100 * row[name], 1) for name in ("estimate", "ci_low", "ci_high"))
    return f"{shares}: {verdict} ({points} points, 95% CI [{low}, {high}], {p_value(row['p'])})."


def _add_maps(
    results: Results,
    trials: pd.DataFrame,
    images: Sequence[Clicked],
    boxes: Mapping[Any, Mapping[str, Values]],
    acquisition: Acquisition,
    files: StimulusFiles,
) -> None:
    names = dict(zip(trials["image"], trials["stimulus"], strict=True))
    ordered = sorted(images, key=lambda image: (image.cell, names[image.name]))
    maps = [
        pictures.ClickMap(
            names[image.name],
            pictures.thumbnail(files.pixels(image.name)),
            image.size,
            np.vstack(list(image.places.values())) * image.size,
            {model: own[image.name] for model, own in boxes.items() if image.name in own},
        )
        for image in ordered[:: math.ceil(len(ordered) / MOST_MAPS)]
    ]
    caption = (
        "Everyone's clicks (dots)"
        + " and the models' boxes" * bool(boxes)
        + ", on images taken at even steps through the cells."
    )
    results.plots.append(Plot("clicks", caption, partial(pictures.click_maps, maps, acquisition.colours)))
