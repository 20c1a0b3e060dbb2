"""Whether brief exposures last their number of frames, in a real window whose flips are paced at 60 Hz.

python benchmarks/exposure.py [--trials 300]

The virtual screen has no vertical sync, so each flip is made to wait for the next tick of a 60 Hz clock.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import pareidolab

from support.virtual_lab import virtual_screen

FRAMES = (2, 6, 12)
# The ordinary command. It notes each flip's tick and what it showed, apart from what the session itself measures.
SESSION = """
import math, time
from pareidolab.commands.main import main
from pareidolab.experiment.psychopy import screen

screen.SOFTWARE_RENDERERS = ()
log, opened = open("flips.csv", "w"), screen.Screen.__init__

def paced(self, window, *arguments):
    swap = window.backend.swapBuffers

    def at_the_next_tick(*arguments):
        swap(*arguments)
        tick = math.ceil(time.perf_counter() * 60)
        while time.perf_counter() * 60 < tick:
            pass
        print(tick, int(any(layer in self._showing for layer in self.image)), sep=",", file=log)

    window.backend.swapBuffers = at_the_next_tick
    opened(self, window, *arguments)

screen.Screen.__init__ = paced
main()
log.close()
"""


def run(folder, trials):
    study = pareidolab.Study.create(
        folder / "study",
        "detection",
        stimuli={
            "size_px": 1024,
            "seed_groups": ["A"],
            "images_per_cell": 10,
            "face": None,
            "face_size": None,
            "face_place": None,
        },
        factors={"exposure_s": [frames / 60 for frames in FRAMES]},
        trial={"fixation_s": 0.1, "mask_s": 0.1},
        session={"repetitions": trials // 10, "blank_s": 0},
        display={"show_keys": False},
    )
    study.make_stimuli()
    command = [sys.executable, "-c", SESSION, "run", "--participant", "p1"]
    with virtual_screen(folder, 1280, 1024) as lab, lab.session(study.folder, "p1", command=command) as sitting:
        sitting.start()
        while sitting.sidecar()["status"] == "running":
            lab.press("j")
            time.sleep(0.15)
        sitting.finish()
    flips = pd.read_csv(study.folder / "flips.csv", names=["tick", "shows_image"])
    rows = pd.read_csv(sitting.path).assign(shown=np.diff(flips["tick"])[flips["shows_image"][:-1] == 1])
    apparatus = sitting.sidecar()["apparatus"]
    print(f"{apparatus['frame_rate_hz']} Hz, images of {apparatus['image_px']} px, drawn by {apparatus['renderer']}")
    for frames, own in rows.groupby((60 * rows["exposure_s"]).round().astype(int)):
        flagged = (own["missed_frames"] == own["shown"] - frames).mean()
        print(
            f"{frames:2} frames: exact in {(own['shown'] == frames).sum()} of {len(own)} trials; missed_frames "
            f"right in {flagged:.1%}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300, help="For each exposure.")
    with tempfile.TemporaryDirectory() as temporary:
        run(Path(temporary), parser.parse_args().trials)
