"""Takes one online session in real Chromium through random faults, and compares its table with the keys pressed.

python benchmarks/online_faults.py [--faults 100] [--seed 0]
"""

import argparse
import math
import os
import random
import signal
import subprocess
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import Error, sync_playwright

from support.browser import Visitor, launch_options, screen_of
from support.helpers import make_study
from support.online import rows_of, served, sidecar_of

FAULTS = ("reload", "closed tab", "killed browser", "offline", "killed server", "second tab", "zoom", "resize")
ZOOMS = (0.67, 0.75, 1, 1.1, 1.25)
WINDOWS = ((1000, 700), (900, 650), (800, 700), (1000, 600))
MOST_TRIALS_FOR_A_FAULT = 6


class Ordeal:
    """`pressed` has the key of each trial. One that a fault may have cut off is `unsure` until the page goes on."""

    def __init__(self, playwright, server, profile, rng):
        self.playwright, self.server, self.profile, self.rng = playwright, server, profile, rng
        self.pressed, self.unsure, self.shown_again = [], False, 0
        self.disturbed = []
        self.launch()
        self.visitor.join()
        self.visitor.start()

    def launch(self):
        context = self.playwright.chromium.launch_persistent_context(self.profile, **launch_options(), **screen_of())
        self.visitor = Visitor(context, self.server.link + "?PROLIFIC_PID=abc123")

    def trial_on_screen(self):
        due = len(self.pressed) + 1
        shown = self.visitor.page.wait_for_selector(
            "body[data-trial]" if self.unsure else f"body[data-trial='{due}']", state="attached"
        )
        if self.unsure and int(shown.get_attribute("data-trial")) == due - 1:
            self.pressed.pop()
            self.shown_again += 1
        self.unsure = False
        self.visitor.wait_for_trial(len(self.pressed) + 1)

    def answer(self, trials):
        for _ in range(trials):
            self.trial_on_screen()
            self.pressed.append(self.rng.randrange(10))
            self.visitor.press(self.pressed[-1])

    def suffer(self, fault):
        self.answer(self.rng.randint(1, 3))
        if fault in ("zoom", "resize"):
            self.change_the_display(fault)
        elif fault in ("offline", "killed server"):
            self.visitor.context.set_offline(True) if fault == "offline" else self.server.kill()
            self.answer(self.rng.randint(1, 3))
            # Half of the time the person also leaves, with answers that only their browser has.
            leaving = self.rng.choice([None, None, "closed tab", "killed browser"])
            if leaving:
                self.leave(leaving)
            if fault == "killed server":
                self.server.start()
            elif leaving != "killed browser":
                self.visitor.context.set_offline(False)
            if leaving:
                self.come_back(leaving)
        else:
            self.leave(fault)
            self.come_back(fault)

    def change_the_display(self, how):
        """In mid-trial. Headless Chromium has no zoom keys, so it is given the sizes that a zoom would give."""
        self.trial_on_screen()
        page = self.visitor.page
        ratio, width, height = page.evaluate("[devicePixelRatio, innerWidth, innerHeight]")
        width, height = round(width * ratio), round(height * ratio)
        if how == "zoom":
            ratio = self.rng.choice([zoom for zoom in ZOOMS if abs(zoom - ratio) > 0.01])
        else:
            width, height = self.rng.choice([size for size in WINDOWS if math.dist(size, (width, height)) > 10])
        metrics = {"width": round(width / ratio), "height": round(height / ratio), "deviceScaleFactor": ratio}
        screen = {"screenWidth": 1000, "screenHeight": 700, "mobile": False}
        self.disturbed.append(len(self.pressed))
        self.visitor.context.new_cdp_session(page).send("Emulation.setDeviceMetricsOverride", metrics | screen)
        self.visitor.read_on("display_changed")

    def leave(self, how):
        """Either in the instant after a key, or once the next image is on."""
        if self.rng.random() < 0.5:
            self.trial_on_screen()
        else:
            self.unsure = True
        if how == "closed tab":
            self.visitor.page.close()
        elif how == "killed browser":
            found = subprocess.run(["pgrep", "-f", f"user-data-dir={self.profile}"], capture_output=True, text=True)
            for process in found.stdout.split():
                with suppress(ProcessLookupError):
                    os.kill(int(process), signal.SIGKILL)
            with suppress(Error):
                self.visitor.context.close()

    def come_back(self, how):
        first = self.visitor.page
        {"reload": first.reload, "killed browser": self.launch}.get(how, self.visitor.open)()
        self.visitor.start()
        if how == "second tab":
            first.wait_for_selector("body[data-screen=other_tab]")
            first.keyboard.press("5")
            first.close()


def run(playwright, folder, faults, seed):
    """Returns the ordeal, the session's rows, and the order as first planned."""
    stimuli = {
        "size_px": 128,
        "filter_widths": [4, 32],
        "images_per_cell": 2 + len(faults) * MOST_TRIALS_FOR_A_FAULT // 6,
    }
    study = make_study(folder / "study", stimuli=stimuli)
    with served(study) as server:
        ordeal = Ordeal(playwright, server, folder / "profile", random.Random(seed))
        planned = [trial["stimulus"] for trial in sidecar_of(study)["trial_order"]]
        for fault in faults:
            ordeal.suffer(fault)
        ordeal.trial_on_screen()
        ordeal.answer(len(planned) - len(ordeal.pressed))
        ordeal.visitor.wait_for("end")
        ordeal.visitor.context.close()
    assert len(list(study.sessions.glob("*.csv"))) == 1
    return ordeal, rows_of(study), planned


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    faults = random.Random(options.seed).choices(FAULTS, k=options.faults)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        ordeal, rows, planned = run(playwright, Path(scratch), faults, options.seed)
    right = sum(int(saved) == key for saved, key in zip(rows["response"], ordeal.pressed, strict=False))
    print("Faults:", dict(Counter(faults)))
    print(f"{len(rows)} rows for {len(planned)} trials, of which {right} hold the key that was pressed")
    print(f"The order is as planned: {rows['stimulus'].tolist() == planned}")
    marked = (rows["interruptions"][ordeal.disturbed].astype(int) > 0).sum()
    print(f"Trials with a zoom or a resize that are marked as interrupted: {marked} of {len(ordeal.disturbed)}")
    print(f"Trials shown again, because the fault came between the key and the next image: {ordeal.shown_again}")
