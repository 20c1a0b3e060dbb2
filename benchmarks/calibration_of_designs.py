"""The cases of calibration.py for a lab's own designs. None uses the product's simulated people."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import ndimage, special

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats import classification
from pareidolab.analysis.stats.agreement import retest
from pareidolab.analysis.stats.click_agreement import Clicked, among_people, with_boxes
from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.analysis.stats.detection.curves import sensitivity_of_participants
from pareidolab.analysis.stats.detection.groups import detection_of
from pareidolab.analysis.stats.effects import Term, level_scores
from pareidolab.analysis.stats.score_matrix import ScoreMatrix

CONTRASTS = np.array([0, 0.05, 0.1, 0.2])


def matrix_of(scores, cells, image_of_cell):
    """From scores (people, cells, images). Cells with the same `image_of_cell` show the same images."""
    people, count, images = scores.shape
    image = (np.array(image_of_cell)[:, None] * images + np.arange(images)).ravel()
    names = [str(index) for index in range(image.max() + 1)]
    flat = scores.reshape(people, -1).astype(float)
    cell_of_item, strata = np.repeat(np.arange(count), images), np.arange(len(names)) // images
    return ScoreMatrix(
        [str(p) for p in range(people)], cells, names, cell_of_item, image, strata, flat, np.ones_like(flat)
    )


def shares(rows):
    return {name: 100 * value for name, value in pd.DataFrame(rows).astype(float).mean().items()}


def covers(test, truth):
    return test.ci_low <= truth <= test.ci_high


def ratings(people, studies, rng, images=12):
    """0 to 10, with 2 kinds of image by 3 ways to show them. Each effect varies over people and images, around 0."""
    cells = pd.DataFrame(list(product("ab", "xyz")), columns=["kind", "way"])
    rows = []
    for _ in range(studies):
        own = rng.normal(0, 1.3, (people, 1, 1, 1)) + rng.normal(0, 0.6, (people, 2, 1, 1))
        own = own + rng.normal(0, [[0.2], [0.4], [0.8]], (people, 1, 3, 1)) + rng.normal(0, 0.3, (people, 2, 3, 1))
        shared = rng.normal(0, 1.2, (2, 1, images)) + rng.normal(0, 0.5, (2, 3, images))
        scores = np.clip(np.rint(3.5 + own + shared + rng.normal(0, 1.5, (people, 2, 3, images))), 0, 10)
        matrix = matrix_of(scores.reshape(people, 6, images), cells, [0, 0, 0, 1, 1, 1])
        about = pd.DataFrame({"group": np.resize(list("ppc"), people), "score": rng.gamma(4, 5, people)})
        tests = {
            "image factor": (Term(), ["kind"]),
            "trial factor": (Term(), ["way"]),
            "interaction": (Term(), ["kind", "way"]),
            "group by factor": (Term(("group",)), ["way"]),
            "covariate": (Term(slope="score", beside_groups=("group",)), []),
            "adjusted group": (Term(("group",), beside_covariates=("score",)), []),
        }
        rows.append(
            {
                f"{name} test rejects": term.test(level_scores(matrix, names), about)[0].p < ALPHA
                for name, (term, names) in tests.items()
            }
        )
    return shares(rows)


def slopes(people, studies, rng):
    """Counts whose mean is linear in a skewed score, by 0.05 for each point."""
    rows = []
    for _ in range(studies):
        score = rng.gamma(4, 5, people)
        mean = (0.5 + 0.05 * score) * rng.gamma(6, 1 / 6, people)
        counts = rng.poisson(mean[:, None, None] * rng.gamma(6, 1 / 6, 30))
        matrix = matrix_of(counts, pd.DataFrame(index=[0]), [0])
        test = Term(slope="score").test(level_scores(matrix, []), pd.DataFrame({"score": score}))[0]
        rows.append({"slope covers": covers(test, 0.05)})
    return shares(rows)


def detection(people, images, studies, rng):
    """d' is 10 × contrast on average, in two conditions that differ in nothing. Evidence has a variance of 1."""
    cells = pd.DataFrame(list(product(CONTRASTS, "xy")), columns=["face", "way"])
    rows, about = [], pd.DataFrame({"group": np.resize(list("pc"), people)})
    groups, everyone = np.arange(people) % 2, np.ones(people, bool)
    for _ in range(studies):
        d_prime = 10 * CONTRASTS[:, None, None] * rng.normal(1, 0.2, (people, 1, 1, 1))
        evidence = rng.normal(0, 0.5, (4, 1, images)) + rng.normal(0, 0.75**0.5, (people, 4, 2, images))
        yes = d_prime + evidence > rng.normal(0.7, 0.3, (people, 1, 2, 1))
        matrix = matrix_of(yes.reshape(people, 8, images), cells, np.repeat(range(4), 2))
        overall, by_way = (detection_of(matrix, "face", names, groups) for names in ([], ["way"]))
        curve = sensitivity_of_participants(overall, everyone)
        threshold = curve.threshold()
        row = {"d' covers": np.mean(np.abs(curve.means - 10 * CONTRASTS[1:]) <= curve.margins)}
        row["threshold covers"] = threshold.ci_low <= 0.1 <= np.nan_to_num(threshold.ci_high, nan=np.inf)
        for measure, (name, term, fit) in product(
            ("d_prime", "criterion"),
            (("condition", Term(beside_groups=("group",)), by_way), ("group", Term(("group",)), overall)),
        ):
            scores = fit.averaged(measure, fit.is_measurable(everyone)).contrast()
            row[f"{measure} by {name} test rejects"] = term.test(scores, about)[0].p < ALPHA
        rows.append(row)
    return shares(rows)


def retests(people, studies, rng):
    """People, sessions and noise have variances of 1, 0 and 3/7, so the ICC is 0.7."""
    found = [
        retest(pd.DataFrame(rng.normal(0, 1, (people, 1)) + rng.normal(0, (3 / 7) ** 0.5, (people, 2))))
        for _ in range(studies)
    ]
    return shares([{"ICC covers": own["ci_low"] <= 0.7 <= own["ci_high"]} for own in found])


def _clicks(people, images, attention, rng):
    """Everyone has a favourite region, and some images draw more clicks. Each has three spots that all may find."""
    homes, care = rng.normal(0.5, 0.06, (people, 2)), attention * rng.beta(2, 2, people) * 2
    clicked, boxes, eagerness = [], {}, rng.gamma(3, 1 / 3, people)
    for image in range(images):
        richness, spots, places = rng.gamma(4, 1 / 4), rng.normal(0.5, 0.15, (3, 2)), {}
        for person in np.flatnonzero(counts := rng.poisson(2 * richness * eagerness)):
            on_a_spot = rng.random((counts[person], 1)) < care[person]
            found = rng.normal(spots[rng.integers(3, size=counts[person])], 0.015)
            places[person] = np.where(on_a_spot, found, rng.normal(homes[person], 0.14, found.shape)).clip(0, 0.999)
        boxed = spots[: rng.binomial(3, min(1, richness / 2))]
        boxes[str(image)] = 100 * np.hstack([boxed - 0.08, boxed + 0.08])
        clicked += [Clicked(str(image), image % 2, (100, 100), places)] if places else []
    return {"among people": among_people(clicked, people), "with boxes": with_boxes(clicked, people, boxes)}


def clicks(people, images, attention, studies, rng):
    """The truth is 0 without attention, and otherwise the mean of all studies' estimates."""
    found = []
    while len(found) < studies:
        try:
            found.append(_clicks(people, images, attention, rng))
        except Unsupported:
            continue
    if not attention:
        return shares([{f"{name} test rejects": own.p < ALPHA for name, own in study.items()} for study in found])
    truths = {name: np.mean([study[name].estimate for study in found]) for name in found[0]}
    return shares([{f"{name} covers": covers(own, truths[name]) for name, own in study.items()} for study in found])


def classification_images(studies, rng, images=60):
    """Answers and clicks that have nothing to do with the pixels."""
    rows, side = [], classification.SIDE_PX
    for _ in range(studies):
        noise = ndimage.gaussian_filter(rng.normal(size=(images, 2 * side, 2 * side)), (0, 3, 3), mode="wrap")
        yes = rng.binomial(8, special.ndtr(rng.normal(-0.5, 0.6, images))) / 8
        counts = 1 + rng.poisson(rng.gamma(2, 4, images))
        sums = [
            classification.around(own, rng.normal(rng.normal(0.5, 0.1, 2), 0.03, (n, 2)))
            for own, n in zip(noise, counts, strict=True)
        ]
        pixels = noise[:, ::2, ::2].reshape(images, -1)
        rows.append(
            {
                "yes-no test rejects": classification.from_answers(pixels, yes, np.arange(images) % 3, rng).p <= ALPHA,
                "click test rejects": classification.from_clicks(np.array(sums), counts * 1.0, rng).p <= ALPHA,
            }
        )
    return shares(rows)


def cases():
    for people in (14, 40):
        yield f"own design, ratings, no effect, {people} people", partial(ratings, people)
        yield f"own design, a covariate, {people} people", partial(slopes, people)
        yield f"own design, a retest, {people} people", partial(retests, people)
        for images in (20, 40):
            yield f"own design, detection, {people} people, {images} images", partial(detection, people, images)
    for people, (attention, name) in product((5, 14), ((0, "no agreement"), (0.4, "agreement"))):
        yield f"own design, clicks, {name}, {people} people", partial(clicks, people, 30, attention)
    yield "own design, classification images of nothing", classification_images
