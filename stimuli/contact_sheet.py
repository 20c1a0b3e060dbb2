"""Makes a contact sheet, which is one picture with labelled thumbnails of many images."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pareidolab.formats.images import Pixels
from pareidolab.formats.png import as_png

CONTACT_SHEET_NAME = "contact_sheet.png"
TILE_PX = 200
GAP_PX = 6
LABEL_PX = 20
BOX_COLOUR = "#ffd400"


def tile(pixels: Pixels, label: str, boxes: Iterable[Sequence[float]] = ()) -> Image.Image:
    """Returns a thumbnail with its label below it and with `boxes` drawn on it.

    Each box is x1, y1, x2, y2 in the pixels of the full-size image.
    """
    scale = TILE_PX / max(pixels.shape[:2])
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    small = Image.fromarray(pixels).resize((width, height), Image.Resampling.HAMMING, reducing_gap=2)
    for box in boxes:
        small = small if small.mode == "RGB" else small.convert("RGB")
        ImageDraw.Draw(small).rectangle([edge * scale for edge in box], outline=BOX_COLOUR)
    result = Image.new(small.mode, (TILE_PX, TILE_PX + LABEL_PX), "white")
    result.paste(small, ((TILE_PX - width) // 2, TILE_PX - height))
    pen = ImageDraw.Draw(result)
    pen.font = _font()
    while pen.textlength(label) > TILE_PX:
        label = "…" + label[2:]
    pen.text((TILE_PX / 2, TILE_PX + 2), label, fill="black", anchor="ma")
    return result


def write_contact_sheet(path: Path, tiles: Sequence[Image.Image], columns: int) -> None:
    """Saves the thumbnails as one picture, filling it row by row."""
    columns = min(columns, len(tiles))
    step_x, step_y = TILE_PX + GAP_PX, TILE_PX + LABEL_PX + GAP_PX
    rows = math.ceil(len(tiles) / columns)
    mode = "L" if all(image.mode == "L" for image in tiles) else "RGB"
    sheet = Image.new(mode, (columns * step_x + GAP_PX, rows * step_y + GAP_PX), "white")
    for index, image in enumerate(tiles):
        sheet.paste(image, (GAP_PX + index % columns * step_x, GAP_PX + index // columns * step_y))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_png(np.asarray(sheet)))


@cache
def _font() -> ImageFont.FreeTypeFont:
    # Pillow's own font has no accented letters; matplotlib's is found without importing it.
    matplotlib = find_spec("matplotlib")
    assert matplotlib is not None
    return ImageFont.truetype(Path(str(matplotlib.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", 12)
