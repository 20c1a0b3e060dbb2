"""The recognition model of O'Toole, Edelman and Bülthoff (1998): a linear view-mapper and two RBF layers.

Every step depends on the images only through their inner products, so it works on those.
Leading axes are simulations, which all run at once.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pareidolab.formats.images import Pixels
from pareidolab.machine_observer.model import Model
from pareidolab.settings.models import ViewRbfSettings

Values = NDArray[np.float64]
Indices = NDArray[np.intp]

INPUT_PX = 96
ROLE_ORDERS = np.array(list(permutations(range(4))))


def load(name: str, settings: ViewRbfSettings, device: str) -> Model:
    return Model(name, preprocess, settings.model_dump(), is_thread_safe=True, gives_vectors=True)


def preprocess(pixels: Pixels) -> Values:
    """96 × 96 grey, histogram-equalised and with its mean removed, as one vector."""
    grey = np.asarray(Image.fromarray(pixels).convert("L").resize((INPUT_PX, INPUT_PX), Image.Resampling.BOX)).ravel()
    counts = np.bincount(grey, minlength=256)
    equalised: Values = ((np.cumsum(counts) - counts / 2) / len(grey) - 0.5)[grey]
    return equalised


@dataclass(frozen=True)
class InnerProducts:
    """Inner products (faces, faces) within the learned view, within the tested view, and from tested to learned."""

    learned: Values
    tested: Values
    across: Values

    @classmethod
    def of(cls, learned: Values, tested: Values) -> "InnerProducts":
        return cls(learned @ learned.T, tested @ tested.T, tested @ learned.T)

    def shuffled(self, order: Indices) -> "InnerProducts":
        """As if the tested view's images belonged to other people."""
        return InnerProducts(self.learned, self.tested[np.ix_(order, order)], self.across[order])


@dataclass(frozen=True)
class RecognitionOutcome:
    """Each is (24 role orders, 2 × set size): first the learned faces, then the new ones."""

    faces: Indices
    familiarity: Values
    map_quality: Values

    @property
    def roc_area(self) -> float:
        """The chance that a learned face is more familiar than a new one, averaged over the role orders."""
        old, new = np.split(self.familiarity, 2, axis=1)
        return float(np.mean(0.5 + 0.5 * np.sign(old[:, :, None] - new[:, None, :])))


def run_roles(products: InnerProducts, faces: Indices, widths: tuple[float, float], mapped: bool) -> RecognitionOutcome:
    """`faces` is cut into four sets, which take the roles mapper, reference, learned and new in all 24 orders.

    The mapper is the pseudo-inverse of its examples: a probe becomes that mix of their learned views which
    best gives it from their tested views. Familiarity is the SD of the identity units.
    """
    examples, reference, learned, new = np.moveaxis(faces.reshape(4, -1)[ROLE_ORDERS], 1, 0)
    probes, known = np.hstack([learned, new]), np.hstack([reference, learned])
    own_lengths = np.diagonal(products.learned)
    if mapped:
        mix = _pick(products.tested, probes, examples) @ _inverse(_pick(products.tested, examples, examples))
        lengths = np.sum(mix @ _pick(products.learned, examples, examples) * mix, axis=-1)
        to_reference = mix @ _pick(products.learned, examples, reference)
        to_truth = np.sum(mix * _pick(products.learned, probes, examples), axis=-1)
    else:
        lengths, to_truth = np.diagonal(products.tested)[probes], np.diagonal(products.across)[probes]
        to_reference = _pick(products.across, probes, reference)

    def squared_distances(dots: Values, row_lengths: Values) -> Values:
        distances: Values = np.maximum(row_lengths[..., None] + own_lengths[reference][:, None] - 2 * dots, 0)
        return distances

    stored = squared_distances(_pick(products.learned, known, reference), own_lengths[known])
    both = np.concatenate([stored, squared_distances(to_reference, lengths)], axis=1)
    in_face_space = interpolate(both, stored[:, : reference.shape[1]], widths[0])
    centres = in_face_space[:, : known.shape[1]]
    squares = np.sum(in_face_space**2, axis=-1)
    apart = np.maximum(
        squares[..., None] + squares[:, None, : known.shape[1]] - 2 * in_face_space @ centres.swapaxes(1, 2), 0
    )
    identity_units = interpolate(apart[:, known.shape[1] :], apart[:, : known.shape[1]], widths[1])
    return RecognitionOutcome(
        probes, identity_units.std(axis=-1), to_truth / np.sqrt(np.maximum(lengths * own_lengths[probes], 1e-30))
    )


def interpolate(to_centres: Values, between_centres: Values, width: float) -> Values:
    """The outputs of a Gaussian RBF layer whose unit k gives exactly 1 at centre k and 0 at the others.

    Both arguments are squared distances. The Gaussian's SD is `width` × the mean distance between centres.
    """
    centres = between_centres.shape[-1]
    mean_distance = np.sqrt(between_centres).sum(axis=(1, 2), keepdims=True) / (centres * (centres - 1))
    variance = np.maximum((width * mean_distance) ** 2, 1e-30)
    outputs: Values = np.exp(-to_centres / (2 * variance)) @ _inverse(np.exp(-between_centres / (2 * variance)))
    return outputs


def _pick(matrix: Values, rows: Indices, columns: Indices) -> Values:
    return matrix[rows[:, :, None], columns[:, None, :]]


def _inverse(symmetric: Values) -> Values:
    # A vanishing ridge makes this the pseudo-inverse where two faces are alike, at a tenth of its cost.
    ridge = 1e-10 * np.abs(symmetric).max() * np.eye(symmetric.shape[-1])
    return np.linalg.inv(symmetric + ridge).astype(float)
