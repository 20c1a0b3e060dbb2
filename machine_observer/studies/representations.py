"""How a detector represents human, animal and pareidolic faces (the paper's Figures 7 and 19)."""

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

from pareidolab.console import progress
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

MATCHED_FACE_PX = 32
SCALES = ("native", "matched")
SCALE_TITLES = {"native": "Faces at their own size", "matched": f"Every face reduced to {MATCHED_FACE_PX} px"}
NEIGHBOURS = 10
Labels = NDArray[np.intp]


@dataclass(frozen=True)
class FaceSample:
    """As many faces of each kind. `features` has a (faces, channels) array for each of SCALES."""

    kind: Labels
    photo: Labels
    face_px: Floats
    features: Mapping[str, Floats]


@torch.inference_mode()
def pooled_features(network: RetinaFace, pixels: Pixels, boxes: Floats) -> Floats:
    """The maps that the heads share, each averaged over the cells that a box touches: (boxes, 3 × channels)."""
    maps = network.features(network_input(torch.tensor(pixels, device=next(network.parameters()).device)[None]))
    pooled = []
    for box in boxes:
        for level, stride in zip(maps, ANCHOR_SIDES_BY_STRIDE, strict=True):
            left, top = np.clip(box[:2] // stride, 0, np.array(level.shape[:1:-1]) - 1).astype(int)
            right, bottom = np.maximum(np.ceil(box[2:] / stride), [left + 1, top + 1]).astype(int)
            pooled.append(level[0, :, top:bottom, left:right].mean(dim=(1, 2)))
    return torch.cat(pooled).view(len(boxes), -1).cpu().numpy()


def sample_faces(network: RetinaFace, sets: FaceSets, split: str, most: int, rng: np.random.Generator) -> FaceSample:
    """Only faces of the matched size or more, so that none has to be enlarged and betrayed by its blur."""
    faces = {
        kind: [
            (photo.path, box)
            for photo in read_dataset(path, split)
            for box in large_enough(photo.boxes, MATCHED_FACE_PX)
        ]
        for kind, path in sets.by_kind().items()
    }
    count = min(most, *map(len, faces.values()))
    if count <= NEIGHBOURS:
        raise UserError(f"Each set needs over {NEIGHBOURS} faces of {MATCHED_FACE_PX} px or more in its {split} split.")
    chosen = [
        faces[kind][int(i)] for kind in KINDS for i in np.sort(rng.choice(len(faces[kind]), count, replace=False))
    ]
    photos = list(dict.fromkeys(path for path, _ in chosen))
    centred = MATCHED_FACE_PX * np.array([[1, 1, 2, 2]], dtype=np.float32)
    native, matched = np.empty((2, len(chosen), 3 * network.body.pyramid_channels), dtype=np.float32)
    for path in progress(photos, f"Features ({split})", len(photos)):
        rows, pixels = [i for i, face in enumerate(chosen) if face[0] == path], read_image(path)
        native[rows] = pooled_features(network, pixels, np.array([chosen[row][1] for row in rows]))
        for row in rows:
            matched[row] = pooled_features(
                network, crop_face(pixels, chosen[row][1], MATCHED_FACE_PX, MATCHED_FACE_PX), centred
            )[0]
    return FaceSample(
        np.repeat(np.arange(len(KINDS)), count),
        np.array([photos.index(path) for path, _ in chosen]),
        np.array([np.sqrt(np.prod(box[2:] - box[:2])) for _, box in chosen]),
        {"native": native, "matched": matched},
    )


def neighbour_shares(features: Floats, kind: Labels, photo: Labels) -> NDArray[np.float64]:
    """[a, b]: the share of a face of kind a's nearest neighbours, in other photographs, that are of kind b."""
    distances = cdist(features, features)
    distances[photo[:, None] == photo] = np.inf
    nearest = kind[np.argsort(distances, axis=1, kind="stable")[:, :NEIGHBOURS]]
    return _shares(kind.repeat(NEIGHBOURS), nearest.ravel())


def _shares(rows: Labels, columns: Labels) -> NDArray[np.float64]:
    counts = np.zeros((len(KINDS), len(KINDS)))
    np.add.at(counts, (rows, columns), 1)
    shares: NDArray[np.float64] = counts / counts.sum(axis=1, keepdims=True)
    return shares


def study_representations(network: RetinaFace, sets: FaceSets, most: int, folder: Path) -> list[Row]:
    """Neighbours and t-SNE on test faces, and a linear three-class head trained on the training faces."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import StandardScaler

    figures = figure_files(folder, "tsne", "neighbours", "confusion")
    check_replaceable(folder / "representations.csv", "measure,scale,kind,", figures)
    rng = np.random.default_rng(0)
    train, test = (sample_faces(network, sets, split, most, rng) for split in ("train+validation", "test"))
    inputs = {scale: (train.features[scale], test.features[scale]) for scale in SCALES}
    # The yardstick: how far the kinds can be told apart by nothing but the size of their faces.
    inputs["size_only"] = np.log(train.face_px)[:, None], np.log(test.face_px)[:, None]
    rows: list[Row] = []
    maps = {}
    for scale, (seen, unseen) in inputs.items():
        standardise = StandardScaler().fit(seen).transform
        head = LogisticRegression(max_iter=2000).fit(standardise(seen), train.kind)
        measures = {
            "neighbours": neighbour_shares(standardise(unseen), test.kind, test.photo),
            "confusion": _shares(test.kind, head.predict(standardise(unseen))),
        }
        for measure, shares in measures.items():
            rows += [
                {"measure": measure, "scale": scale, "kind": kind, "faces": len(test.kind) // len(KINDS)}
                | dict(zip(KINDS, row, strict=True))
                for kind, row in zip(KINDS, shares.tolist(), strict=True)
            ]
        if scale in SCALES:
            maps[scale] = TSNE(perplexity=min(30, len(unseen) / 4), random_state=0).fit_transform(standardise(unseen))
    write_table(folder / "representations.csv", list(rows[0]), rows)
    save_figure(folder, "tsne", partial(draw_tsne, maps, test.kind))
    for measure in ("neighbours", "confusion"):
        save_figure(folder, measure, partial(draw_matrices, rows, measure))
    return rows


def draw_tsne(maps: Mapping[str, Any], kind: Labels) -> Figure:
    figure, both = panels(2, height_in=3.5)
    for axes, scale in zip(both, SCALES, strict=True):
        for index, name in enumerate(KINDS):
            x, y = maps[scale][kind == index].T
            axes.plot(x, y, MARKERS[index], color=PALETTE[index], alpha=0.7, markeredgewidth=0, label=name)
        axes.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
        axes.set_title(SCALE_TITLES[scale])
    figure.legend(*both[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    letter(both)
    return figure


def draw_matrices(rows: Sequence[Row], measure: str) -> Figure:
    titles = {"native": "Own size", "matched": "Matched size", "size_only": "Face size alone"}
    figure, three = panels(3, height_in=2.5)
    for axes, (scale, title) in zip(three, titles.items(), strict=True):
        shares = np.array(
            [[row[k] for k in KINDS] for row in rows if (row["measure"], row["scale"]) == (measure, scale)]
        )
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (y, x), share in np.ndenumerate(shares):
            axes.text(x, y, f"{share:.0%}", ha="center", va="center", color="white" if share > 0.55 else "black")
        axes.set_xticks(range(3), KINDS, size=7)
        axes.set_yticks(range(3), KINDS if axes is three[0] else [""] * 3, size=7)
        axes.set_xlabel("Kind of its neighbours" if measure == "neighbours" else "Classified as")
        axes.set_title(title)
    three[0].set_ylabel("True kind")
    letter(three)
    return figure
