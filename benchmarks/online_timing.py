"""Presses keys at known times after each image reaches a virtual screen, and compares Chromium's record with them.

python benchmarks/online_timing.py
"""

import ctypes
import random
import tempfile
import time
from pathlib import Path

import numpy as np
from key_timing import keyboard

from support.desktop_browser import at_the_first_trial, chromium_command
from support.helpers import make_study
from support.online import rows_of, served, sidecar_of
from support.virtual_lab import virtual_screen, wait_for

WIDTH, HEIGHT = 1280, 1100
ALL_PLANES, Z_PIXMAP, GREY = ctypes.c_ulong(-1), 2, 0x808080
PIXELS = 64


def photodiode(display):
    """A function that waits until the screen's centre is grey, or is not, and returns when that was."""
    x11 = ctypes.CDLL("libX11.so.6")
    x11.XOpenDisplay.restype = x11.XGetImage.restype = ctypes.c_void_p
    x11.XDefaultRootWindow.restype = x11.XGetPixel.restype = ctypes.c_ulong
    connection = ctypes.c_void_p(x11.XOpenDisplay(display.encode()))
    root = ctypes.c_ulong(x11.XDefaultRootWindow(connection))

    def wait_until(is_grey):
        while True:
            image = ctypes.c_void_p(
                x11.XGetImage(connection, root, WIDTH // 2, 200, 1, 8 * PIXELS, ALL_PLANES, Z_PIXMAP)
            )
            seen = time.time()
            found = all(x11.XGetPixel(image, 0, 8 * y) & 0xFFFFFF == GREY for y in range(PIXELS))
            x11.XDestroyImage(image)
            if found == is_grey:
                return seen
            time.sleep(0.0003)

    return wait_until


if __name__ == "__main__":
    rng = random.Random(0)
    digits, true_rts = [rng.randrange(10) for _ in range(270)], []
    with tempfile.TemporaryDirectory() as scratch, virtual_screen(scratch, WIDTH, HEIGHT) as lab:
        study = make_study(Path(scratch) / "study", session={"blank_s": 0.1}, online={"ask_gender": False})
        tap, wait_until = keyboard(lab.display), photodiode(lab.display)
        with served(study) as server, at_the_first_trial(lab, chromium_command(server.link, Path(scratch) / "profile")):
            # The first image came on unwatched, under Chromium's notice about full screen.
            time.sleep(8)
            tap(digits[0])
            for digit in digits[1:]:
                wait_until(is_grey=True)
                onset = wait_until(is_grey=False)
                time.sleep(rng.uniform(0.1, 0.25))
                true_rts.append(tap(digit) - onset)
            wait_for(lambda: sidecar_of(study)["status"] == "complete", "the end")
        rows = rows_of(study)
    error = 1000 * (rows["rt"][1:].astype(float).to_numpy() - true_rts)
    print(f"Recorded correctly: {np.sum(rows['response'].astype(int) == digits)} of {len(digits)}")
    print(
        f"RT error: mean {error.mean():.2f} ms, SD {error.std(ddof=1):.2f} ms, from {error.min():.2f} to "
        f"{error.max():.2f} ms"
    )
