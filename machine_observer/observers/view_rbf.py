"""The recognition model of O'Toole, Edelman and Bülthoff (1998).

A linear view-mapper predicts a face's learned view from its tested view. A first layer of radial basis functions (RBF)
then places the face in a face space, and a second layer has one unit for each known identity.

Every step depends on the images only through their inner products, so the code works on those. The first axis of most
arrays is the simulation, and all simulations run at once.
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
    """Returns the image as one vector of 96 × 96 grey values, histogram-equalised and with a mean of zero."""
    grey = np.asarray(Image.fromarray(pixels).convert("L").resize((INPUT_PX, INPUT_PX), Image.Resampling.BOX)).ravel()
    counts = np.bincount(grey, minlength=256)
    equalised: Values = ((np.cumsum(counts) - counts / 2) / len(grey) - 0.5)[grey]
    return equalised


@dataclass(frozen=True)
class InnerProducts:
    """The inner products of every pair of faces, as arrays (faces, faces).

    `learned` is within the learned view and `tested` is within the tested view. `across` has a row for each face in the
    tested view, and a column for each face in the learned view.
    """

    learned: Values
    tested: Values
    across: Values

    @classmethod
    def of(cls, learned: Values, tested: Values) -> "InnerProducts":
        return cls(learned @ learned.T, tested @ tested.T, tested @ learned.T)

    def shuffled(self, order: Indices) -> "InnerProducts":
        """Returns the inner products as if the images of the tested view belonged to other identities."""
        return InnerProducts(self.learned, self.tested[np.ix_(order, order)], self.across[order])


@dataclass(frozen=True)
class RecognitionOutcome:
    """The index, familiarity and map quality of each probe face.

    Each array is (24 role orders, 2 × set size). A row has first the learned faces, and then the new faces.
    """

    faces: Indices
    familiarity: Values
    map_quality: Values

    @property
    def roc_area(self) -> float:
        """The probability that a learned face is more familiar than a new face, averaged over the role orders."""
        old, new = np.split(self.familiarity, 2, axis=1)
        return float(np.mean(0.5 + 0.5 * np.sign(old[:, :, None] - new[:, None, :])))


def run_roles(products: InnerProducts, faces: Indices, widths: tuple[float, float], mapped: bool) -> RecognitionOutcome:
    """Simulates a recognition test. `faces` is divided into four sets, which take four roles in all 24 orders.

    The roles are the view-mapper's examples, the reference faces that span the face space, the learned faces and the
    new faces. `widths` are those of the two RBF layers. If `mapped` is false, the view-mapper is left out.

    The view-mapper is a pseudo-inverse. It finds the weighted sum of the examples' tested views that best reproduces a
    probe, and applies the same weights to their learned views. Familiarity is the SD of the identity units' outputs.
    """
    examples, reference, learned, new = np.moveaxis(faces.reshape(4, -1)[ROLE_ORDERS], 1, 0)
    probes, known = np.hstack([learned, new]), np.hstack([reference, learned])
    # All lengths and distances here are squared.
    learned_lengths = np.diagonal(products.learned)
    if mapped:
        weights = _pick(products.tested, probes, examples) @ _inverse(_pick(products.tested, examples, examples))
        lengths = np.sum(weights @ _pick(products.learned, examples, examples) * weights, axis=-1)
        to_reference = weights @ _pick(products.learned, examples, reference)
        to_truth = np.sum(weights * _pick(products.learned, probes, examples), axis=-1)
    else:
        lengths, to_truth = np.diagonal(products.tested)[probes], np.diagonal(products.across)[probes]
        to_reference = _pick(products.across, probes, reference)

    def squared_distances(dots: Values, row_lengths: Values) -> Values:
        distances: Values = np.maximum(row_lengths[..., None] + learned_lengths[reference][:, None] - 2 * dots, 0)
        return distances

    stored = squared_distances(_pick(products.learned, known, reference), learned_lengths[known])
    both = np.concatenate([stored, squared_distances(to_reference, lengths)], axis=1)
    in_face_space = interpolate(both, stored[:, : reference.shape[1]], widths[0])
    centres = in_face_space[:, : known.shape[1]]
    squares = np.sum(in_face_space**2, axis=-1)
    face_space_distances = np.maximum(
        squares[..., None] + squares[:, None, : known.shape[1]] - 2 * in_face_space @ centres.swapaxes(1, 2), 0
    )
    identity_units = interpolate(
        face_space_distances[:, known.shape[1] :], face_space_distances[:, : known.shape[1]], widths[1]
    )
    map_quality = to_truth / np.sqrt(np.maximum(lengths * learned_lengths[probes], 1e-30))
    return RecognitionOutcome(probes, identity_units.std(axis=-1), map_quality)


def interpolate(to_centres: Values, between_centres: Values, width: float) -> Values:
    """Returns the outputs of a Gaussian RBF layer whose unit k gives exactly 1 at centre k and 0 at the others.

    The outputs are K(to_centres) K(between_centres)⁻¹, where K(d²) = exp(−d² / (2 σ²)). Both arrays hold squared
    distances, and σ is `width` × the mean distance between centres.
    """
    centres = between_centres.shape[-1]
    mean_distance = np.sqrt(between_centres).sum(axis=(1, 2), keepdims=True) / (centres * (centres - 1))
    variance = np.maximum((width * mean_distance) ** 2, 1e-30)
    outputs: Values = np.exp(-to_centres / (2 * variance)) @ _inverse(np.exp(-between_centres / (2 * variance)))
    return outputs


def _pick(matrix: Values, rows: Indices, columns: Indices) -> Values:
    """Returns the submatrix of these rows and columns for each simulation."""
    return matrix[rows[:, :, None], columns[:, None, :]]


def _inverse(symmetric: Values) -> Values:
    # With a tiny ridge, this acts as the pseudo-inverse if two faces are identical, and takes a tenth of the time.
    ridge = 1e-10 * np.abs(symmetric).max() * np.eye(symmetric.shape[-1])
    return np.linalg.inv(symmetric + ridge).astype(float)
