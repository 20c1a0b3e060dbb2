"""Tests of the apparatus. Each returns what it found, or raises what to mend."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pareidolab.console import plural
from pareidolab.errors import UserError
from pareidolab.experiment.keys import BACKEND, Keys, StopRequested
from pareidolab.experiment.screen import Screen, open_screen
from pareidolab.experiment.task import digit_keys
from pareidolab.manifest import Stimulus
from pareidolab.settings.common import TextSettings
from pareidolab.study import Study

NEEDED_MB = 5
SILENCE_S = 10


def check_disk(folder: Path) -> str:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(4096))
            os.fsync(file.fileno())
    except OSError as error:
        raise UserError(
            f"Sessions cannot be saved in {folder} ({error.strerror}). Make room or allow writing."
        ) from None
    free_mb = shutil.disk_usage(folder).free / 1e6
    if free_mb < NEEDED_MB:
        raise UserError(f"The disk of {folder} is almost full ({free_mb:.1f} MB free). Free {NEEDED_MB} MB or more.")
    return f"{folder} can be written, with {free_mb:,.0f} MB free"


def check_stimuli(folder: Path, stimuli: Sequence[Stimulus]) -> str:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        checked = sum(pool.map(lambda stimulus: stimulus.read(folder).size > 0, stimuli))
    return f"{plural(checked, 'image')} match the manifest's hashes"


def check_pixels(screen: Screen) -> str:
    pattern = np.random.default_rng(0).permutation(np.arange(128 * 128) % 256).astype(np.uint8).reshape(128, 128)
    expected = np.atleast_3d(screen.calibration.linearise(pattern))
    error = np.abs(screen.read_back(pattern).astype(int) - expected).max()
    # Linear interpolation may round by one level even at 1:1.
    if error > (screen.display.interpolation == "linear"):
        raise UserError(
            f"The graphics card changed a test image by up to {error} grey levels. "
            "Turn off anti-aliasing and image enhancement in its driver."
        )
    return "all 256 grey levels read back as they were drawn"


def check_keys(screen: Screen, keys: Keys) -> str:
    """Invites the experimenter to press every digit."""
    digits = digit_keys(range(10))
    heard: set[int] = set()
    while len(heard) < 10:
        listed = " ".join(map(str, sorted(heard)))
        shown_s = screen.show_text(f"Press each key from 0 to 9.\n\nHeard: {listed}\n\nThe space bar skips this test.")
        press = keys.wait([*digits, "space", "escape"], after_s=0, until_s=shown_s + SILENCE_S)
        if press is None or press.name not in digits:
            break
        heard.add(digits[press.name])
    if not heard:
        return f"back end {BACKEND} loaded; the keys were NOT tested, because no digit was heard"
    if missing := sorted(set(range(10)) - heard):
        raise UserError(f"These keys were not heard: {' '.join(map(str, missing))}. Try another keyboard.")
    return f"back end {BACKEND} heard all ten digits"


@dataclass(frozen=True)
class Verdict:
    name: str
    passed: bool
    finding: str


def check_apparatus(study: Study, windowed: bool) -> tuple[list[Verdict], dict[str, object]]:
    """Every check, even after one has failed, and the apparatus as a session would record it."""
    verdicts = []

    def attempt(name: str, check: Callable[[], str]) -> None:
        try:
            verdicts.append(Verdict(name, True, check()))
        except UserError as error:
            verdicts.append(Verdict(name, False, str(error)))

    attempt("disk", lambda: check_disk(study.sessions))
    attempt("stimuli", lambda: check_stimuli(study.stimuli, study.current_stimuli()))
    display, apparatus = study.settings.display, {}
    try:
        with open_screen(display, TextSettings(), display.fov, study.settings.stimuli.size_px, windowed) as screen:
            apparatus = screen.apparatus()
            attempt("pixels", lambda: check_pixels(screen))
            with suppress(StopRequested):
                attempt("keyboard", lambda: check_keys(screen, Keys(screen.window)))
    except UserError as error:
        verdicts.append(Verdict("window", False, str(error)))
    return verdicts, apparatus
