"""Writes an example study into a new folder, with every file that it needs."""

import shutil
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from pareidolab.data import EXAMPLES
from pareidolab.errors import UserError
from pareidolab.examples.catalogue import example_named
from pareidolab.loading import load_ours
from pareidolab.settings.editing import Sections
from pareidolab.study import PHOTOGRAPHS, StudyFolder
from pareidolab.work.progress import working

CHECKS = "checks"
CHECK_PX = 384


@working("Making the study")
def write_example(folder: Path, name: str, sections: Sections | None = None) -> StudyFolder:
    """Makes the example of this name in `folder`. `sections` changes its settings."""
    example = example_named(name)
    StudyFolder.require_none_in(folder)
    needed = [
        *example.files,
        *([PHOTOGRAPHS] if example.has_photographs else []),
        *([CHECKS] if example.catch_keys else []),
    ]
    if taken := [folder / file for file in needed if (folder / file).exists()]:
        raise UserError(f"{taken[0]} already exists. Choose a new folder for the study.")
    folder.mkdir(parents=True, exist_ok=True)
    for file in example.files:
        shutil.copyfile(EXAMPLES / file, folder / file)
    study = StudyFolder.create_from(folder, EXAMPLES / f"{name}.toml", sections)
    if example.has_photographs:
        load_ours("pareidolab.stimuli.stand_ins:write_stand_ins")(folder / PHOTOGRAPHS)
    for key in example.catch_keys:
        (folder / CHECKS).mkdir(exist_ok=True)
        _asking_for(key).save(folder / CHECKS / f"press_{key}.png")
    return study


def _asking_for(key: int) -> Image.Image:
    """Returns the image of a catch trial, which asks for one answer."""
    image, font = Image.new("L", (CHECK_PX, CHECK_PX), 200), ImageFont.load_default(CHECK_PX // 12)
    words = f"This is an attention check.\n\nPlease answer {key}."
    ImageDraw.Draw(image).multiline_text((CHECK_PX / 2, CHECK_PX / 2), words, 0, font, "mm", align="center")
    return image
