"""Finds near-duplicate photographs by the cosine similarity of their DINOv2 class tokens, as the paper does."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from pareidolab.errors import UserError
from pareidolab.formats.boxes import Floats
from pareidolab.formats.columns import Row
from pareidolab.formats.images import as_rgb, read_image
from pareidolab.formats.tables.writing import check_replaceable, write_table
from pareidolab.machine_observer.datasets.reading import read_dataset
from pareidolab.machine_observer.device import choose_device
from pareidolab.plotting import PAGE_IN, figure_files, save_figure
from pareidolab.work.progress import progress

BATCH = 8
# As in the encoder's training, the shorter side is resized to 256 px, the central 224 px are cut out, and the values
# are standardised by ImageNet's mean and SD.
RESIZED_PX, INPUT_PX = 256, 224
MEAN, SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PAIRS_SHOWN = 8


def embed(paths: Sequence[Path], encoder: str, device: str = "auto") -> Floats:
    """Returns a unit vector for each image, as an array (images, dimensions).

    `encoder` is the name of a model on the Hugging Face hub, or its folder.
    """
    from transformers import Dinov2Model

    torch_device = choose_device(device)
    try:
        network: torch.nn.Module = Dinov2Model.from_pretrained(encoder)
    except (OSError, ValueError):
        raise UserError(
            f"The encoder {encoder} could not be loaded. Go online, or name its folder with --encoder."
        ) from None
    network.to(torch_device).eval()
    vectors = []
    starts = range(0, len(paths), BATCH)
    with torch.inference_mode():
        for start in progress(starts, "Comparing images", len(starts)):
            batch = np.stack([_encoder_input(path) for path in paths[start : start + BATCH]])
            tokens = network(torch.from_numpy(batch).to(torch_device)).pooler_output
            vectors.append(torch.nn.functional.normalize(tokens).cpu().numpy())
    return np.concatenate(vectors)


def _encoder_input(path: Path) -> Floats:
    square = ImageOps.fit(Image.fromarray(as_rgb(read_image(path))), (RESIZED_PX, RESIZED_PX))
    centre = np.asarray(ImageOps.crop(square, (RESIZED_PX - INPUT_PX) // 2))
    return np.asarray(((centre / 255 - MEAN) / SD).transpose(2, 0, 1), dtype=np.float32)


def duplicates_of(vectors: Floats, threshold: float) -> dict[int, tuple[int, float]]:
    """Returns the near-duplicates to drop, as {index: (index of the most similar earlier image, similarity)}.

    Each image is compared only with the earlier images that are kept.
    """
    dropped: dict[int, tuple[int, float]] = {}
    kept = np.zeros(len(vectors), dtype=bool)
    for index, vector in enumerate(vectors):
        similarity = np.where(kept, vectors @ vector, -1)
        if similarity.max() >= threshold:
            dropped[index] = int(similarity.argmax()), float(similarity.max())
        else:
            kept[index] = True
    return dropped


def report_leaks(dataset: Path, threshold: float, folder: Path, encoder: str, device: str) -> tuple[list[Row], int]:
    """Returns the test images that have a near-duplicate in the training split, and the number of test images.

    It also writes them as a table and a figure.
    """
    check_replaceable(folder / "near_duplicates.csv", "test_file,train_file,", figure_files(folder, "near_duplicates"))
    train, test = ([photo.path for photo in read_dataset(dataset, split)] for split in ("train+validation", "test"))
    vectors = embed(train + test, encoder, device)
    similarity = vectors[len(train) :] @ vectors[: len(train)].T
    best, nearest = similarity.max(axis=1), similarity.argmax(axis=1)
    pairs = []
    for index in np.argsort(-best).tolist():
        if best[index] >= threshold:
            pairs.append((test[index], train[nearest[index]], float(best[index])))
    rows = [
        {"test_file": test_path.name, "train_file": train_path.name, "similarity": round(value, 4)}
        for test_path, train_path, value in pairs
    ]
    write_table(folder / "near_duplicates.csv", ["test_file", "train_file", "similarity"], rows)
    evenly_spaced = np.unique(np.linspace(0, len(pairs) - 1, PAIRS_SHOWN).astype(int))
    shown = [pairs[index] for index in evenly_spaced] if pairs else []
    save_figure(folder, "near_duplicates", partial(draw_pairs, best, threshold, shown))
    return rows, len(test)


def draw_pairs(best: Floats, threshold: float, pairs: Sequence[tuple[Path, Path, float]]) -> Figure:
    figure = Figure((PAGE_IN, 3.9 if pairs else 1.8), layout="constrained")
    grid = figure.add_gridspec(3 if pairs else 1, PAIRS_SHOWN, height_ratios=[1.4, 1, 1] if pairs else None)
    histogram = figure.add_subplot(grid[0, :])
    histogram.hist(best.clip(0, 1), np.linspace(0, 1, 51).tolist())
    histogram.axvline(threshold, color="black", linestyle=":")
    histogram.set(xlabel="Similarity to the nearest training image", ylabel="Test images")
    for column, (*paths, value) in enumerate(pairs):
        for row, (path, label) in enumerate(zip(paths, ("Test", "Training"), strict=True), start=1):
            axes = figure.add_subplot(grid[row, column])
            axes.imshow(as_rgb(read_image(path)))
            axes.set(xticks=[], yticks=[], frame_on=False)
            if column == 0:
                axes.set_ylabel(label)
            if row == 2:
                axes.set_xlabel(f"{value:.2f}")
    return figure
