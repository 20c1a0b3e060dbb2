"""Detects that another window has the keyboard focus, and takes the focus back.

This is needed because PsychoPy's timed keyboard reports every key, whichever window it was meant for.
"""

import ctypes
import math
import sys
import time
from collections.abc import Callable
from typing import Any

X11_NONE, X11_POINTER_ROOT = 0, 1
LOOK_EVERY_S = 0.05
TIME_TO_RETURN_S = 0.3
# Someone who leaves the window again so soon means it.
RETAKE_AT_MOST_EVERY_S = 3.0


class Focus:
    """Watches the keyboard focus. If the system reports no focus at all, our window is assumed to have it.

    A full-screen window hides the window that took the focus, so it takes the focus back. If that fails, `show_notice`
    is called.
    """

    def __init__(self, window_handle: Any, takes_it_back: bool, show_notice: Callable[[bool], None]) -> None:
        self.handle = window_handle
        self.takes_it_back = takes_it_back
        self.show_notice = show_notice
        self.losses = 0
        self.returned_s = -math.inf
        self._deactivated = False
        self._lost_s: float | None = None
        self._looked_s = self._retaken_s = -math.inf
        window_handle.push_handlers(
            on_activate=self._activated,
            on_deactivate=lambda: setattr(self, "_deactivated", True),
            on_mouse_press=lambda *_: window_handle.activate(),
        )

    def watch(self) -> None:
        now_s = time.monotonic()
        if now_s - self._looked_s < LOOK_EVERY_S:
            return
        self._looked_s = now_s
        if not self.is_elsewhere():
            self._lost_s = None
            self.show_notice(False)
        elif self._lost_s is None:
            self._lost_s = now_s
            self.losses += 1
            if self.takes_it_back and now_s - self._retaken_s > RETAKE_AT_MOST_EVERY_S:
                self._retaken_s = now_s
                self.handle.activate()
        elif now_s - self._lost_s > TIME_TO_RETURN_S:
            self.show_notice(True)

    def is_elsewhere(self) -> bool:
        return self._another_x11_window_has_it() if sys.platform == "linux" else self._deactivated

    def _activated(self) -> None:
        self._deactivated = False
        self.returned_s = time.monotonic()

    def _another_x11_window_has_it(self) -> bool:
        from pyglet.libs.x11 import xlib

        display = self.handle._x_display
        focused, attributes = xlib.Window(), xlib.XWindowAttributes()
        xlib.XGetInputFocus(display, ctypes.byref(focused), ctypes.byref(ctypes.c_int()))
        nobody = (X11_NONE, X11_POINTER_ROOT, xlib.XDefaultRootWindow(display))
        if focused.value in (self.handle._window, self.handle._view, *nobody):
            return False
        found = xlib.XGetWindowAttributes(display, focused, ctypes.byref(attributes))
        # A window manager parks unclaimed focus on a hidden window of its own.
        return bool(found) and not attributes.override_redirect
