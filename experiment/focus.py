"""Whether keys are going to another window. The keyboard back end hears them all."""

import ctypes
import sys
from typing import Any

X11_NONE, X11_POINTER_ROOT = 0, 1


class Focus:
    """Says 'elsewhere' only on evidence, so that a system that reports no focus does not mute the keys."""

    def __init__(self, window_handle: Any) -> None:
        self.handle = window_handle
        self.deactivated = False
        window_handle.push_handlers(
            on_activate=lambda: setattr(self, "deactivated", False),
            on_deactivate=lambda: setattr(self, "deactivated", True),
        )

    def is_elsewhere(self) -> bool:
        return self._another_x11_window_has_it() if sys.platform == "linux" else self.deactivated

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
