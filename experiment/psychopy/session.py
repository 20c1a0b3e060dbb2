"""Runs one sitting of one participant, for any task."""

import math
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache

from pareidolab.errors import UserError
from pareidolab.experiment.paradigms import task_of
from pareidolab.experiment.psychopy.checks import check_disk, check_pixels, check_stimuli
from pareidolab.experiment.psychopy.keys import BACKEND, DeadKeyboard, Keys, StopRequested
from pareidolab.experiment.psychopy.player import Presenter
from pareidolab.experiment.psychopy.screen import open_screen
from pareidolab.experiment.record.enrol import Request, enrolled
from pareidolab.experiment.record.recorder import Recorder
from pareidolab.formats.sessions import Row, checked_id
from pareidolab.geometry import SCREEN_SHARE
from pareidolab.study import Study

LOOKS = ["image_px", "image_deg", "gamma"]


def run_session(study: Study, request: Request, windowed: bool = False) -> Recorder:
    """Start or resume a session. The recorder that is returned says how far it came."""
    request = replace(request, participant=checked_id(request.participant))
    settings, task = study.settings, task_of(study.settings)
    check_disk(request.folder(study))
    with enrolled(study, task, request) as recorder:
        scheduled = {trial["stimulus"] for trial in recorder.sidecar.trial_order}
        stimuli = {s.name: s for s in study.current_stimuli() if s.name in scheduled}
        check_stimuli(study.stimuli, list(stimuli.values()))
        read_stimulus = lru_cache(maxsize=2)(lambda name: stimuli[name].read(study.stimuli))

        fov = recorder.sidecar.observer["fov"]
        first_sitting = recorder.sidecar.apparatus if recorder.done else {}
        field_px = round(first_sitting["image_px"] / SCREEN_SHARE[fov]) if first_sitting else settings.stimuli.size_px
        with open_screen(settings.display, settings.text, fov, field_px, windowed) as screen:
            keys = Keys(screen)
            check_pixels(screen)
            presenter = Presenter(task, settings, recorder, screen, keys, read_stimulus)
            with _stopping_on_signals(keys):
                _begin(recorder, screen.apparatus() | {"keyboard_backend": BACKEND})
                try:
                    presenter.run()
                except StopRequested as stop:
                    recorder.abort(str(stop))
                    return recorder
                except Exception as error:
                    recorder.abort(f"error: {error}")
                    raise
                with suppress(StopRequested, DeadKeyboard):
                    presenter.close()
        recorder.verify()
    return recorder


def _begin(recorder: Recorder, apparatus: Row) -> None:
    if not recorder.done:
        recorder.sidecar.apparatus = apparatus
    compared = ["image_deg", "gamma"] if _was_stretched(recorder.sidecar.apparatus, apparatus) else LOOKS
    for name in compared:
        before = recorder.sidecar.apparatus[name]
        if before != apparatus[name]:
            raise UserError(
                f"{recorder.sidecar.participant} cannot go on, because the image would look different: {name} "
                f"was {before} and is now {apparatus[name]}. Use the same screen, Monitor and window mode."
            )
    recorder.begin(**({"apparatus": apparatus} if recorder.resumed else {}))


def _was_stretched(before: Row, now: Row) -> bool:
    """0.1.0 let Windows stretch a smaller picture, so the same image on the same screen now has more pixels."""
    shares = [apparatus["image_px"] / apparatus["screen_px"][1] for apparatus in (before, now)]
    on_windows_with_0_1_0 = sys.platform == "win32" and "rescaled_by_system" not in before
    return on_windows_with_0_1_0 and math.isclose(*shares, rel_tol=0.01)


@contextmanager
def _stopping_on_signals(keys: Keys) -> Iterator[None]:
    previous = {
        number: signal.signal(number, lambda received, _: keys.request_stop(signal.Signals(received).name))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
