"""Key presses with hardware times, each once, and only those meant for our window."""

import math
import sys
import time
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pareidolab.errors import UserError
from pareidolab.experiment.focus import Focus

POLL_S = 0.001
BACKEND = "ptb"


class StopRequested(Exception):
    """The session should end now, in a state that can be resumed."""


@dataclass(frozen=True)
class Press:
    name: str
    time_s: float


class Keys:
    def __init__(self, window: Any) -> None:
        from psychopy import clock, logging
        from psychopy.hardware import keyboard

        # The other back ends lose keypad and AZERTY digits, or return nothing at all.
        if not keyboard.havePTB or (device := keyboard.Keyboard(backend=BACKEND)).getBackend() != BACKEND:
            mend = {"linux": "Install libjack (Debian: libjack-jackd2-0)"}.get(sys.platform, "Reinstall it")
            raise UserError(f"PsychoPy cannot load psychtoolbox, so keys would be missed. {mend} and try again.")
        # PsychoPy's own muting drops every key when the system reports no focus.
        device.device.muteOutsidePsychopy = False
        self.device = device
        self.now = clock.getTime
        self.epoch_s = logging.defaultClock.getLastResetTime()
        self.handle = window.winHandle
        self.focus = Focus(self.handle)
        self.waiting: deque[Press] = deque()
        self.newest: dict[int, float] = {}
        self.stop_reason = ""
        self.ignored_elsewhere = 0
        self.handle.push_handlers(on_close=lambda: self.request_stop("window closed"))

    def request_stop(self, reason: str) -> bool:
        """Safe in a signal handler: the stop happens at the next wait, never in the middle of a write."""
        self.stop_reason = reason
        return True

    def wait(self, names: Collection[str], after_s: float, until_s: float = math.inf) -> Press | None:
        """The first of these keys to go down after `after_s`, or None when `until_s` has come."""
        while True:
            self._poll()
            while self.waiting:
                press = self.waiting.popleft()
                if press.name in names and press.time_s >= after_s:
                    return press
            if self.stop_reason:
                raise StopRequested(self.stop_reason)
            if self.now() >= until_s:
                return None
            time.sleep(POLL_S)

    def _poll(self) -> None:
        from psychopy import event

        self.handle.dispatch_events()
        event.clearEvents("keyboard")
        # A tap that starts and ends between two polls shows only among the released keys.
        heard = self.device.getKeys(waitRelease=False) + self.device.getKeys(waitRelease=True)
        for key in sorted(heard, key=lambda key: key.tDown):
            if key.tDown <= self.newest.get(key.code, -math.inf):
                continue
            self.newest[key.code] = key.tDown
            if self.focus.is_elsewhere():
                self.ignored_elsewhere += 1
            else:
                self.waiting.append(Press(key.name, key.tDown + self.epoch_s))
