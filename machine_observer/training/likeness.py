"""Fits likeness, which adds up three standardised scores. Each of them fails in another way.

- dino's highest logit finds eyes and a mouth, also in objects where participants see no face.
- The prompt needs no training, so it cannot have learned a peculiarity of one data set.
- The probe predicts the label "Hard to spot?". Every photograph of Faces in Things has a face, so on its own the label
  teaches which kinds of thing have easy faces. Photographs whose faces are erased make the probe look at the face.

The scores have equal weights. Fitting the weights to the label would favour the probe, which does worst on other
photographs.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers

from pareidolab.errors import UserError
from pareidolab.formats.images import Pixels, read_image
from pareidolab.machine_observer.datasets.photo import Photo
from pareidolab.machine_observer.datasets.reading import read_dataset
from pareidolab.machine_observer.evaluation.difficulty import ease_of
from pareidolab.machine_observer.observers.hub.asked import text_embeddings
from pareidolab.machine_observer.observers.hub.source import HubSource
from pareidolab.machine_observer.observers.likeness.encoder import SIGLIP, WIDTH
from pareidolab.machine_observer.observers.likeness.scorer import Features, ReadOut, Values
from pareidolab.machine_observer.training.erasing import with_and_without_faces
from pareidolab.machine_observer.training.runs import checked_run_paths
from pareidolab.seeds import seeded_by
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress

ASK, AGAINST = "a photo of an object that looks like a face", "a photo of an object"
# The ridge penalty, as a multiple of the embeddings' mean variance.
PENALTY = 20
# The erased faces together have this weight in the probe's loss, where the labelled photographs have the weight 1.
ERASED_PHOTOS, ERASED_WEIGHT = 300, 0.2
# An erased face lies one step below a face that is hard to spot.
ERASED_EASE = -1
# This share of the validation photographs, which all have a face, gets a score above 0.5.
SHARE_ABOVE_HALF = 0.9
FEWEST_VALIDATION_PHOTOS = 5


def fit_likeness(dataset: Path, out: Path, device: str = "auto") -> None:
    """Fits the probe to the training split, standardises the scores on the validation split, and writes `out`."""
    checked_run_paths(out, 1)
    training, validation = (read_dataset(dataset, split) for split in ("train", "validation"))
    rated = [photo for photo, ease in zip(training, ease_of(training), strict=True) if np.isfinite(ease)]
    if len(set(ease_of(rated))) < 2 or len(validation) < FEWEST_VALIDATION_PHOTOS:
        raise UserError(
            f'{dataset} has too few photographs with the label "Hard to spot?". likeness needs Faces in Things, which '
            "`machine-observer download DIR` fetches."
        )
    prompt, features, erased = _prompt_direction(), Features(device), rated[:ERASED_PHOTOS]
    whole = _computed(lambda photo: features.embedding(read_image(photo.path)), rated, "Photographs")
    changes = _computed(partial(_change_by_erasing, features.embedding), erased, "Erased faces")
    probe = fit_probe(whole, ease_of(rated), changes, ERASED_EASE - ease_of(erased))
    # dino was trained on the training split, so only the validation split shows how its logits vary.
    held_out = _computed(lambda photo: features(read_image(photo.path)), validation, "Validation")
    scores = np.array([np.append(np.zeros(WIDTH), 1), np.append(prompt, 0), np.append(probe, 0)])
    sizes = {"rated": len(rated), "erased": len(erased), "validation": len(validation)}
    record = {"dataset": dataset.resolve().name, "images": sizes, "ask": ASK, "against": AGAINST}
    standardised_sum(scores, held_out).save(out, record)


def fit_probe(embeddings: Values, ease: Values, changes: Values, changes_in_ease: Values) -> Values:
    """Returns the slopes of a ridge regression that predicts both the photographs' ease and its change by erasing."""
    centred = embeddings - embeddings.mean(axis=0)
    rows, targets = np.vstack([centred, changes]), np.r_[ease - ease.mean(), changes_in_ease]
    weights = np.r_[np.full(len(ease), 1 / len(ease)), np.full(len(changes), ERASED_WEIGHT / len(changes))]
    weighted = rows.T * weights
    penalty = PENALTY * centred.var(axis=0).mean() * np.eye(rows.shape[1])
    return np.asarray(np.linalg.solve(weighted @ rows + penalty, weighted @ targets), float)


def standardised_sum(scores: Values, features: Values) -> ReadOut:
    """Returns the sum of some linear scores (scores, features). Each, and the sum, has an SD of 1 in `features`."""
    weights = np.sum(scores / np.std(scores @ features.T, axis=1, keepdims=True), axis=0)
    weights /= np.std(features @ weights)
    return ReadOut(weights, -float(np.quantile(features @ weights, 1 - SHARE_ABOVE_HALF)))


def _prompt_direction() -> Values:
    source = HubSource(SIGLIP.repository, SIGLIP.revision)
    network = source.network(transformers.SiglipModel, source.config(), torch.device("cpu"))
    ask, against = text_embeddings(network, source.tokenizer(), [ASK, AGAINST])
    return np.asarray(ask - against, float)


def _change_by_erasing(embed: Callable[[Pixels], Values], photo: Photo) -> Values:
    kept, erased = with_and_without_faces(read_image(photo.path), photo.boxes, seeded_by(photo.path.name))
    return embed(erased) - embed(kept)


def _computed(compute: Callable[[Photo], Values], photos: Sequence[Photo], title: str) -> Values:
    return np.array(list(progress(in_parallel(compute, photos), title, len(photos))))
