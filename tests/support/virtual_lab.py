"""A virtual X screen with a scripted participant in front of it, for window tests and benchmarks."""

import csv
import io
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageGrab

BIN = Path(sys.executable).parent
PATIENCE_S = 60
# The flip is timed just after the image appears, and a key before that counts as early.
SETTLE_S = 0.05


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.003)
    return result


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def virtual_screen(home, width=640, height=512):
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{width}x{height}x24", "-noreset", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield Lab(f":{server.stdout.readline().strip()}", home)
        finally:
            server.terminate()


class Lab:
    def __init__(self, display, home):
        self.display = display
        # PsychoPy keeps its preferences and Monitors under HOME.
        self.env = os.environ | {"DISPLAY": display, "HOME": str(home)}

    def call(self, *command):
        done = subprocess.run(command, env=self.env, check=True, capture_output=True, text=True, timeout=PATIENCE_S)
        return done.stdout.strip()

    def press(self, *keys):
        self.call("xdotool", "key", "--delay", "0", *map(str, keys))

    def send_to_window(self, key):
        """As a remote desktop may: the window gets the key, and the keyboard device knows nothing of it."""
        window = self.call("xdotool", "getactivewindow")
        script = f"""
import ctypes
from pyglet.libs.x11 import xlib
display = xlib.XOpenDisplay(None)
event = xlib.XEvent()
event.xkey.type, event.xkey.display, event.xkey.window = xlib.KeyPress, display, {window}
event.xkey.keycode = xlib.XKeysymToKeycode(display, {ord(key)})
xlib.XSendEvent(display, {window}, True, xlib.KeyPressMask, ctypes.byref(event))
xlib.XSync(display, False)"""
        self.call(sys.executable, "-c", script)

    def screenshot(self):
        return np.asarray(ImageGrab.grab(xdisplay=self.display))

    def shows_text(self):
        """White letters on plain grey, which no noise image is."""
        screen = self.screenshot()[..., 0]
        grey = screen[screen > 0]  # the desktop around a window is black
        background = np.bincount(grey, minlength=1).argmax()
        return 0 < background < 255 and np.mean(grey == background) > 0.85 and np.mean(grey > 230) > 0.0005

    def wait_for_text(self, other_than=None):
        wait_for(lambda: self.shows_text() and not np.array_equal(self.screenshot(), other_than), "a text screen")
        time.sleep(SETTLE_S)
        return self.screenshot()

    def shows(self, pixels, side=None):
        """Whether the screen's centre holds exactly this image, enlarged by a whole factor."""
        screen = self.screenshot()
        side = side or len(screen)
        top, left = (len(screen) - side) // 2, (screen.shape[1] - side) // 2
        enlarged = pixels.repeat(side // len(pixels), axis=0).repeat(side // len(pixels), axis=1)
        return np.array_equal(screen[top : top + side, left : left + side, 1], enlarged)

    def click(self, x, y, button=1):
        self.call("xdotool", "mousemove", str(x), str(y), "click", str(button))

    def place_of(self, pixels, share=1.0):
        """Left, top, width and height, if this image shows at any size in the middle `share` of a grey screen."""
        screen = self.screenshot()
        margin = round(len(screen) * (1 - share) / 2)
        rows, columns = np.nonzero((screen[margin : len(screen) - margin] != 128).any(axis=2))
        if not len(rows):
            return None
        left, top, right, bottom = columns.min(), rows.min() + margin, columns.max() + 1, rows.max() + 1 + margin
        seen, wanted = (
            np.asarray(Image.fromarray(own).convert("RGB").resize((24, 24), Image.Resampling.BOX), dtype=float)
            for own in (screen[top:bottom, left:right], pixels)
        )
        is_it = np.abs(seen - wanted).mean() < 0.25 * wanted.std()
        return (left, top, right - left, bottom - top) if is_it else None

    def finds(self, pixels):
        """Whether this image is anywhere on the screen, pixel for pixel."""
        screen = np.ascontiguousarray(self.screenshot()[..., 1])
        top, left = divmod(screen.tobytes().find(pixels[0].tobytes()), screen.shape[1])
        return np.array_equal(screen[top : top + len(pixels), left : left + pixels.shape[1]], pixels)

    @contextmanager
    def session(self, study, participant, *options, command=None, **popen):
        command = command or [BIN / "pareidolab", "run", "--participant", participant]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with running([*command, *options], cwd=study, env=self.env, **output, **popen) as process:
            folder = study / "sessions" / ("pilot" if "--pilot" in options else "")
            yield Sitting(self, study, folder / f"{participant}.csv", process)


class Sitting:
    def __init__(self, lab, study, path, process):
        self.lab, self.study, self.path, self.process = lab, study, path, process
        self.side = None

    def rows(self):
        text = self.path.read_text(encoding="utf-8") if self.path.exists() else ""
        return list(csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1])))

    def sidecar(self):
        return json.loads(self.path.with_suffix(".json").read_text(encoding="utf-8"))

    def pixels(self, index):
        name = self.sidecar()["trial_order"][index]["stimulus"]
        with Image.open(next(self.study.glob(f"stimuli/*/{name}.png"))) as image:
            return np.asarray(image)

    def wait(self, condition, what):
        def met_or_ended():
            ended = self.process.poll() is not None
            if not (met := condition()) and ended:
                raise RuntimeError(f"the session ended before {what}:\n{self.process.stdout.read()}")
            return met

        wait_for(met_or_ended, what)

    def start(self):
        self.wait(self.lab.shows_text, "the first screen")
        text = self.lab.screenshot()
        # On a busy computer the first press can still come before the screen is ready for it.
        press_at = time.monotonic() + SETTLE_S
        while np.array_equal(self.lab.screenshot(), text) and self.process.poll() is None:
            if time.monotonic() > press_at:
                self.lab.press("space")
                press_at = time.monotonic() + 2

    def wait_for_trial(self, index):
        pixels = self.pixels(index)
        self.wait(lambda: self.lab.shows(pixels, self.side), f"trial {index + 1}")
        time.sleep(SETTLE_S)

    def answer(self, *keys):
        for key in keys:
            done = len(self.rows())
            self.wait_for_trial(done)
            self.lab.press(key)
            self.wait(lambda done=done: len(self.rows()) > done, f"row {done + 1}")

    def finish(self):
        self.wait(lambda: self.sidecar()["status"] in ("complete", "waiting"), "the end")
        wait_for(lambda: self.lab.press("space") or self.process.poll() is not None, "the window to close")
        return self.output()

    def output(self):
        return self.process.communicate(timeout=PATIENCE_S)[0]
