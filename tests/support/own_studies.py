"""Studies that a lab might write, from tests/studies/, and a scripted person who sits them in a real window."""

import shutil
import time

import numpy as np
from PIL import Image

import pareidolab

from support.helpers import ROOT
from support.virtual_lab import SETTLE_S

SHAPES = [(90, 120), (120, 75), (101, 101), (48, 131)]
LONGEST_TRIAL_S = 3


def study_from(name, folder):
    folder.mkdir()
    shutil.copyfile(ROOT / f"tests/studies/{name}.toml", folder / "study.toml")
    return pareidolab.Study(folder)


def photographs(folder, categories=("illusory", "object"), each=8):
    """Smooth colour pictures in several shapes, with one more for practice."""
    rng = np.random.default_rng(0)
    for category in [*categories, "practice"]:
        (folder / category).mkdir(parents=True)
        for index in range(1 if category == "practice" else each):
            height, width = SHAPES[index % len(SHAPES)]
            picture = Image.fromarray(rng.integers(0, 256, (5, 5, 3), dtype=np.uint8))
            picture.resize((width, height), Image.Resampling.BICUBIC).save(folder / category / f"{category}{index}.jpg")
    return folder


class Person:
    """`respond(sitting, index, place)` gives one answer. `places` are where each trial's image was seen."""

    def __init__(self, lab, study, respond, share=1.0, options=()):
        self.lab, self.study, self.respond, self.share, self.options = lab, study, respond, share, options
        self.places = {}

    def sit_with_a_kill(self, begin=lambda sitting: sitting.start()):
        with self.lab.session(self.study.folder, "P1", *self.options) as sitting:
            begin(sitting)
            self.answer_until(sitting, 4)
            self.wait_for_image(sitting, 4)
        assert len(sitting.rows()) == 4
        return self.sit()

    def sit(self):
        """To the end of the session that is due."""
        with self.lab.session(self.study.folder, "P1") as sitting:
            sitting.start()
            plan = sitting.sidecar()["trial_order"]
            due = plan[len(sitting.rows())].get("session")
            self.answer_until(sitting, max(trial["trial"] for trial in plan if trial.get("session") == due))
            sitting.printed = sitting.finish()
        return sitting

    def answer_until(self, sitting, trials):
        plan = sitting.sidecar()["trial_order"]
        for index in range(len(sitting.rows()), trials):
            if index and plan[index].get("block") != plan[index - 1].get("block"):
                sitting.start()
            self.places[index] = self.wait_for_image(sitting, index)
            self.respond(sitting, index, self.places[index])
            sitting.wait(lambda index=index: len(sitting.rows()) > index, f"row {index + 1}")

    def wait_for_image(self, sitting, index):
        """A busy computer can miss a brief one, which gives None."""
        pixels, seen, until = sitting.pixels(index), [None], time.monotonic() + LONGEST_TRIAL_S
        is_brief = self.study.design.timing.exposure_s

        def look():
            seen[0] = self.lab.place_of(pixels, self.share)
            return seen[0] or (is_brief and time.monotonic() > until)

        sitting.wait(look, f"image {index + 1}")
        # Longer than the fastest answer that is analysed.
        time.sleep(2.2 * SETTLE_S)
        return seen[0]
