"""Checks the apparatus. Each check returns what it found, or raises an error that says what to fix."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from pareidolab.console import plural
from pareidolab.design import BRIEF_S
from pareidolab.errors import UserError
from pareidolab.experiment.psychopy.keys import BACKEND, Keys, StopRequested
from pareidolab.experiment.psychopy.scaling import FIXES
from pareidolab.experiment.psychopy.screen import Screen, open_screen
from pareidolab.experiment.psychopy.trigger import trigger_of
from pareidolab.formats.manifest import Stimulus
from pareidolab.responses.base import Answer, digit_keys
from pareidolab.settings.common import TextSettings
from pareidolab.study import StudyFolder
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress

NEEDED_MB = 5
SILENCE_S = 10
MOST_ROUNDING = 0.05
EXPOSURES_TO_TIME = 5
LONGEST_TIMED_S = 2.0
REST_BETWEEN_EXPOSURES_S = 0.35


class Caution(Exception):
    """Raised by a check if sessions can run, but the experimenter should be warned."""


class Untested(Exception):
    """Raised by a check that could not reach a result."""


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
    are_read = in_parallel(lambda stimulus: stimulus.read(folder).size > 0, stimuli)
    checked = sum(progress(are_read, "Checking the images", len(stimuli)))
    return f"{plural(checked, 'image')} match the manifest's hashes"


def check_catch_images(study: StudyFolder) -> str:
    return f"{plural(sum(len(catch.images) for catch in study.crossed.catch), 'image')} can be read"


def check_pixels(screen: Screen) -> str:
    pattern = np.random.default_rng(0).permutation(np.arange(128 * 128) % 256).astype(np.uint8).reshape(128, 128)
    expected = np.atleast_3d(screen.calibration.linearise(pattern))
    error = np.abs(screen.read_back(pattern).astype(int) - expected).max()
    # Linear interpolation may round by one level even at 1:1.
    tolerance = 1 if screen.display.interpolation == "linear" else 0
    if error > tolerance:
        raise UserError(
            f"The graphics card changed a test image by up to {error} grey levels. "
            "Turn off anti-aliasing and image enhancement in its driver."
        )
    return "all 256 grey levels read back as they were drawn"


def check_scaling(screen: Screen) -> str:
    if screen.rescaled_by_system is None:
        raise Untested("it is not known whether the system rescales the picture. Set the display's scale to 100%.")
    if screen.rescaled_by_system:
        raise Caution(f"the system rescales the whole picture, which smooths fine noise. {FIXES[sys.platform]}")
    return "the system does not rescale the picture"


def check_size(screen: Screen, image_px: int) -> str:
    if screen.side_px % image_px == 0:
        factor = screen.side_px // image_px
        return f"images of {image_px} px are drawn " + ("1:1" if factor == 1 else f"exactly {factor} times as large")
    raise Caution(
        f"images of {image_px} px are rescaled to {screen.side_px} px ({screen.display.interpolation} interpolation). "
        f"For 1:1, set stimuli.size_px = {screen.side_px} before anyone is run."
    )


def check_sync(screen: Screen) -> str:
    if not screen.vertical_sync:
        raise Caution(
            f"the screen has no vertical sync ({1 / screen.flip_s:.0f} frames a second), so onsets can be a "
            "frame off. Turn it on in the graphics driver, and use no remote desktop or virtual machine."
        )
    rate = "a variable rate of up to " if screen.variable_refresh else ""
    return f"frames wait for the screen, at {rate}{1 / screen.frame_s:.1f} Hz"


def check_exposures(screen: Screen, exposures_s: Sequence[float]) -> str:
    """Shows a test image for each exposure in the way that a trial does, and times it from flip to flip."""
    screen.load([np.random.default_rng(0).integers(96, 160, (128, 128), dtype=np.uint8)])
    timed = sorted({min(wanted_s, LONGEST_TIMED_S) for wanted_s in exposures_s})
    measured = {wanted_s: _median_exposure_s(screen, wanted_s) for wanted_s in timed}
    finding = "; ".join(
        f"{1000 * wanted_s:.0f} ms ({plural(screen.frames_in(wanted_s), 'frame')}) lasted {1000 * lasted_s:.1f} ms"
        for wanted_s, lasted_s in measured.items()
    )
    if not screen.vertical_sync:
        raise Untested(f"without vertical sync there are no whole frames. From flip to flip, {finding}.")
    if any(abs(lasted_s / wanted_s - 1) > MOST_ROUNDING for wanted_s, lasted_s in measured.items()):
        raise Caution(f"this screen does not show every exposure as it is asked for: {finding}.")
    return finding


def _median_exposure_s(screen: Screen, wanted_s: float) -> float:
    from psychopy import clock

    lasted_s = []
    for _ in range(EXPOSURES_TO_TIME if wanted_s <= BRIEF_S else 1):
        # Without this rest, the test would flicker.
        clock.wait(REST_BETWEEN_EXPOSURES_S)
        onset_s = screen.show(*screen.image)
        until_s = screen.prepare_end(onset_s, wanted_s, [])
        while clock.getTime() < until_s:
            pass
        lasted_s.append(screen.flip() - onset_s)
    return float(np.median(lasted_s))


def check_trigger(study: StudyFolder) -> str:
    trigger_of(study)
    return f"{study.crossed.trial.trigger} can be imported. It was not called: run a pilot for that"


def check_keys(screen: Screen) -> str:
    """Invites the experimenter to press every digit."""
    keys, digits = Keys(screen), digit_keys(range(10))
    heard: set[Answer] = set()
    with suppress(StopRequested):
        while len(heard) < 10:
            listed = " ".join(map(str, sorted(heard, key=str)))
            invitation = f"Press each key from 0 to 9.\n\nDetected: {listed}\n\nThe space bar skips this test."
            press = keys.wait([*digits, "space", "escape"], 0, screen.show_text(invitation) + SILENCE_S)
            if press is None or press.name not in digits:
                break
            heard.add(digits[press.name])
    if not heard:
        reason = "no digit key was detected. Run the check again, and press each digit."
        if sys.platform == "darwin":
            reason += " If you pressed one, allow Input Monitoring in System Settings."
        raise Untested(reason)
    if missing := sorted(set(range(10)) - heard):
        raise UserError(f"These keys were not detected: {' '.join(map(str, missing))}. Try another keyboard.")
    return f"the keyboard back end {BACKEND} detected all ten digits"


@dataclass(frozen=True)
class Verdict:
    name: str
    outcome: Literal["ok", "WARNING", "UNTESTED", "FAILED"]
    finding: str

    @classmethod
    def of(cls, name: str, check: Callable[[], str]) -> "Verdict":
        try:
            return cls(name, "ok", check())
        except Caution as caution:
            return cls(name, "WARNING", str(caution))
        except Untested as reason:
            return cls(name, "UNTESTED", str(reason))
        except UserError as error:
            return cls(name, "FAILED", str(error))


def check_apparatus(study: StudyFolder, windowed: bool) -> tuple[list[Verdict], dict[str, object]]:
    """Runs every check, even after one has failed. Returns the verdicts, and the apparatus as a session records it."""
    verdicts = [
        Verdict.of("disk", lambda: check_disk(study.sessions)),
        Verdict.of("stimuli", lambda: check_stimuli(study.stimuli, study.current_stimuli())),
    ]
    design = study.design
    if design.catch_answers:
        verdicts.append(Verdict.of("catch trials", lambda: check_catch_images(study)))
    if design.has_trigger:
        verdicts.append(Verdict.of("trigger", lambda: check_trigger(study)))
    largest_deg = max(map(float, design.levels_of("size_deg") or [design.size_deg]))
    display, image_px = study.settings.display, study.settings.stimuli.size_px
    on_screen: dict[str, Callable[[Screen], str]] = {
        "pixels": check_pixels,
        "scaling": check_scaling,
        "size": partial(check_size, image_px=image_px),
        "sync": check_sync,
        "keyboard": check_keys,
    }
    exposure_levels = design.levels_of("exposure_s") or [design.timing.exposure_s]
    if exposures := [float(level) for level in exposure_levels if level]:
        on_screen["exposure"] = partial(check_exposures, exposures_s=exposures)
    try:
        with open_screen(
            display, TextSettings(), display.fov, image_px, windowed, study.settings.layout, largest_deg
        ) as screen:
            verdicts += [Verdict.of(name, partial(check, screen)) for name, check in on_screen.items()]
            return verdicts, screen.apparatus().record()
    except UserError as error:
        untested = [Verdict(name, "UNTESTED", "it needs a window") for name in on_screen]
        return [*verdicts, Verdict("window", "FAILED", str(error)), *untested], {}
