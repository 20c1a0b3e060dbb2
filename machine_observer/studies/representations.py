"""Measures how a detector represents human, animal and pareidolic faces (the paper's Figures 7 and 19)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from pareidolab.errors import UserError
from pareidolab.formats.boxes import Floats
from pareidolab.formats.columns import Row
from pareidolab.formats.images import Pixels, read_image
from pareidolab.formats.tables.writing import check_replaceable, write_table
from pareidolab.machine_observer.datasets.reading import read_dataset
from pareidolab.machine_observer.observers.retinaface.anchors import ANCHOR_SIDES_BY_STRIDE
from pareidolab.machine_observer.observers.retinaface.network import RetinaFace, network_input
from pareidolab.machine_observer.studies.crops import crop_face, large_enough
from pareidolab.machine_observer.studies.face_kinds import KINDS, FaceSets
from pareidolab.plotting import MARKERS, PALETTE, figure_files, letter, panels, save_figure
from pareidolab.work.progress import progress

MATCHED_FACE_PX = 32
SCALES = ("native", "matched")
SCALE_TITLES = {"native": "Faces at their own size", "matched": f"Every face reduced to {MATCHED_FACE_PX} px"}
NEIGHBOURS = 10
Labels = NDArray[np.intp]


@dataclass(frozen=True)
class FaceSample:
    """An equal number of faces of each kind.

    For each face, `kind` is its index in KINDS, `photo` identifies its photograph and `face_px` is its size. `features`
    has an array (faces, channels) for each of SCALES.
    """

    kind: Labels
    photo: Labels
    face_px: Floats
    features: Mapping[str, Floats]


@torch.inference_mode()
def pooled_features(network: RetinaFace, pixels: Pixels, boxes: Floats) -> Floats:
    """Returns the mean of each of the three feature maps within each box, as an array (boxes, 3 × channels)."""
    device = next(network.parameters()).device
    maps = network.features(network_input(torch.tensor(pixels, device=device)[None]))
    pooled = []
    for box in boxes:
        for feature_map, stride in zip(maps, ANCHOR_SIDES_BY_STRIDE, strict=True):
            left, top = np.clip(box[:2] // stride, 0, np.array(feature_map.shape[:1:-1]) - 1).astype(int)
            right, bottom = np.maximum(np.ceil(box[2:] / stride), [left + 1, top + 1]).astype(int)
            pooled.append(feature_map[0, :, top:bottom, left:right].mean(dim=(1, 2)))
    return torch.cat(pooled).view(len(boxes), -1).cpu().numpy()


def sample_faces(network: RetinaFace, sets: FaceSets, split: str, most: int, rng: np.random.Generator) -> FaceSample:
    """Draws up to `most` faces of each kind at random, and returns their features.

    It uses only faces of at least MATCHED_FACE_PX. An enlarged face would be blurred, and blur could reveal its kind.
    """
    faces: dict[str, list[tuple[Path, Floats]]] = {kind: [] for kind in KINDS}
    for kind, folder in sets.by_kind().items():
        for photo in read_dataset(folder, split):
            faces[kind] += [(photo.path, box) for box in large_enough(photo.boxes, MATCHED_FACE_PX)]
    count = min(most, *map(len, faces.values()))
    if count <= NEIGHBOURS:
        raise UserError(f"Each set needs over {NEIGHBOURS} faces of {MATCHED_FACE_PX} px or more in its {split} split.")
    chosen = []
    for kind in KINDS:
        indices = np.sort(rng.choice(len(faces[kind]), count, replace=False))
        chosen += [faces[kind][int(index)] for index in indices]
    photos = list(dict.fromkeys(path for path, _ in chosen))
    centred = MATCHED_FACE_PX * np.array([[1, 1, 2, 2]], dtype=np.float32)
    native, matched = np.empty((2, len(chosen), 3 * network.body.pyramid_channels), dtype=np.float32)
    for path in progress(photos, f"Features ({split})", len(photos)):
        rows = [row for row, (face_path, _) in enumerate(chosen) if face_path == path]
        pixels = read_image(path)
        native[rows] = pooled_features(network, pixels, np.array([chosen[row][1] for row in rows]))
        for row in rows:
            crop = crop_face(pixels, chosen[row][1], MATCHED_FACE_PX, MATCHED_FACE_PX)
            matched[row] = pooled_features(network, crop, centred)[0]
    return FaceSample(
        np.repeat(np.arange(len(KINDS)), count),
        np.array([photos.index(path) for path, _ in chosen]),
        np.array([np.sqrt(np.prod(box[2:] - box[:2])) for _, box in chosen]),
        {"native": native, "matched": matched},
    )


def neighbour_shares(features: Floats, kind: Labels, photo: Labels) -> NDArray[np.float64]:
    """Returns a matrix whose entry [a, b] is the share of kind b among the nearest neighbours of faces of kind a.

    Faces in the same photograph do not count as neighbours.
    """
    distances = cdist(features, features)
    distances[photo[:, None] == photo] = np.inf
    nearest = kind[np.argsort(distances, axis=1, kind="stable")[:, :NEIGHBOURS]]
    return _shares(kind.repeat(NEIGHBOURS), nearest.ravel())


def _shares(rows: Labels, columns: Labels) -> NDArray[np.float64]:
    """Returns the table of counts of each pair of kinds, with each row divided by its sum."""
    counts = np.zeros((len(KINDS), len(KINDS)))
    np.add.at(counts, (rows, columns), 1)
    shares: NDArray[np.float64] = counts / counts.sum(axis=1, keepdims=True)
    return shares


def study_representations(network: RetinaFace, sets: FaceSets, most: int, folder: Path) -> list[Row]:
    """Writes the table and figures of how well the network's features separate the kinds of face.

    It finds nearest neighbours and a t-SNE map of the test faces, and tests a linear classifier that is fitted to the
    training faces. Returns the table's rows.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import StandardScaler

    figures = figure_files(folder, "tsne", "neighbours", "confusion")
    check_replaceable(folder / "representations.csv", "measure,scale,kind,", figures)
    rng = np.random.default_rng(0)
    train, test = (sample_faces(network, sets, split, most, rng) for split in ("train+validation", "test"))
    inputs = {scale: (train.features[scale], test.features[scale]) for scale in SCALES}
    # As a control, measure how well the size of a face alone tells its kind.
    inputs["size_only"] = np.log(train.face_px)[:, None], np.log(test.face_px)[:, None]
    rows: list[Row] = []
    maps = {}
    for scale, (train_features, test_features) in inputs.items():
        standardise = StandardScaler().fit(train_features).transform
        classifier = LogisticRegression(max_iter=2000).fit(standardise(train_features), train.kind)
        measures = {
            "neighbours": neighbour_shares(standardise(test_features), test.kind, test.photo),
            "confusion": _shares(test.kind, classifier.predict(standardise(test_features))),
        }
        for measure, shares in measures.items():
            for kind, kind_shares in zip(KINDS, shares.tolist(), strict=True):
                row = {"measure": measure, "scale": scale, "kind": kind, "faces": len(test.kind) // len(KINDS)}
                rows.append(row | dict(zip(KINDS, kind_shares, strict=True)))
        if scale in SCALES:
            maps[scale] = TSNE(perplexity=min(30, len(test_features) / 4), random_state=0).fit_transform(
                standardise(test_features)
            )
    write_table(folder / "representations.csv", list(rows[0]), rows)
    save_figure(folder, "tsne", partial(draw_tsne, maps, test.kind))
    for measure in ("neighbours", "confusion"):
        save_figure(folder, measure, partial(draw_matrices, rows, measure))
    return rows


def draw_tsne(maps: Mapping[str, Any], kind: Labels) -> Figure:
    figure, all_axes = panels(2, height_in=2.6)
    for axes, scale in zip(all_axes, SCALES, strict=True):
        for index, name in enumerate(KINDS):
            x, y = maps[scale][kind == index].T
            axes.plot(x, y, MARKERS[index], color=PALETTE[index], alpha=0.7, markeredgewidth=0, label=name)
        axes.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
        axes.set_title(SCALE_TITLES[scale])
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    letter(all_axes)
    return figure


def draw_matrices(rows: Sequence[Row], measure: str) -> Figure:
    titles = {"native": "Own size", "matched": "Matched size", "size_only": "Face size alone"}
    figure, all_axes = panels(3, height_in=1.7)
    for axes, (scale, title) in zip(all_axes, titles.items(), strict=True):
        matrix_rows = [row for row in rows if row["measure"] == measure and row["scale"] == scale]
        shares = np.array([[row[kind] for kind in KINDS] for row in matrix_rows])
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (y, x), share in np.ndenumerate(shares):
            axes.text(x, y, f"{share:.0%}", ha="center", va="center", color="white" if share > 0.55 else "black")
        axes.set_xticks(range(3), KINDS, size=7)
        axes.set_yticks(range(3), KINDS if axes is all_axes[0] else [""] * 3, size=7)
        axes.set_xlabel("Kind of its neighbours" if measure == "neighbours" else "Classified as")
        axes.set_title(title)
    all_axes[0].set_ylabel("True kind")
    letter(all_axes)
    return figure
