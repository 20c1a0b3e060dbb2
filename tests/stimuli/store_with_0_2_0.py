"""Writes cases/stored_by_0.2.0/, two studies whose stimuli later releases would make differently.

Run it with 0.2.0: PYTHONPATH=tests python tests/stimuli/store_with_0_2_0.py
"""

import unicodedata
from pathlib import Path

import numpy as np
from PIL import Image

import pareidolab
from pareidolab.study import StudyFolder

from support.helpers import sit
from support.image_files import rgb_profile, write_pictures

STORED = Path(__file__).parents[1] / "cases/stored_by_0.2.0"
HEADER = 'format_version = 2\nparadigm = "{}"\n[stimuli]\nsize_px = 16\n'


def write_photographs(folder):
    """They have a colour profile or 12 bits, their own exposures, and an accent as macOS stores it."""
    place = unicodedata.normalize("NFD", "café")
    write_pictures(folder, ["a.png", "b.png", "c.png"], icc_profile=rgb_profile("adobe"))
    Image.fromarray(np.arange(0, 4096, 16, dtype=np.uint16).reshape(16, 16)).save(folder / "d.png")
    rows = ["file,place,exposure_s", "a.png,street,0.1", "b.png,street,0.5", f"c.png,{place},0.1", f"d.png,{place},0.5"]
    (folder / "conditions.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder


def store(name, text, source=None):
    folder = STORED / name
    (folder / "study.toml").write_text(text)
    pareidolab.Study(folder).make_stimuli(source)
    (folder / "stimuli/contact_sheet.png").unlink()
    sit(StudyFolder.open(folder), "P01", trials=24 if source else 2)
    if source:
        sit(StudyFolder.open(folder), "P02", trials=3)


if __name__ == "__main__":
    store("exposures", HEADER.format("rating"), write_photographs(STORED / "exposures/photographs"))
    write_pictures(STORED / "hidden_face", ["face.png"], icc_profile=rgb_profile("prophoto"))
    settings = 'face = "face.png"\nimages_per_cell = 1\n[factors]\nface_contrast = [0, 0.3]\n'
    store("hidden_face", HEADER.format("detection") + settings)
