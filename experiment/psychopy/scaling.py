"""Finds out whether the operating system stretches our window.

Reading the pixels back cannot reveal that, because the system stretches them after they are drawn.
"""

import ctypes
import os
import sys
from typing import Any

PER_MONITOR_AWARE, PER_MONITOR_AWARE_V2 = ctypes.c_void_p(-3), ctypes.c_void_p(-4)
AWARENESS_PER_MONITOR = 2
NATIVE_MODE_FLAG = 0x02000000
MOST_DISPLAYS = 16
FIXES = {
    "win32": "In the properties of python.exe, under Compatibility, turn off the high DPI override.",
    "darwin": "In System Settings, under Displays, choose the resolution that is the panel's own, or half of it.",
}


def ask_for_true_pixels() -> None:
    """Declares this program DPI-aware before its first window opens. Otherwise Windows stretches the window."""
    if sys.platform == "win32":
        user32 = ctypes.windll.user32
        user32.SetProcessDpiAwarenessContext(PER_MONITOR_AWARE_V2)
        # The process can be set only once, perhaps by whatever started us. The thread can always be set.
        if not user32.SetThreadDpiAwarenessContext(PER_MONITOR_AWARE_V2):
            user32.SetThreadDpiAwarenessContext(PER_MONITOR_AWARE)


def system_rescales(screen: int, screen_px: tuple[int, int]) -> bool | None:
    """Returns whether the system rescales the picture on this screen, or None if that cannot be found out."""
    if sys.platform == "win32":
        user32 = ctypes.windll.user32
        user32.GetThreadDpiAwarenessContext.restype = ctypes.c_void_p
        context = ctypes.c_void_p(user32.GetThreadDpiAwarenessContext())
        return bool(user32.GetAwarenessFromDpiAwarenessContext(context) != AWARENESS_PER_MONITOR)
    if sys.platform == "darwin":
        import Quartz

        return mac_rescales(Quartz, screen, screen_px)
    # Wayland may scale an X11 window, and does not tell it.
    return None if os.environ.get("WAYLAND_DISPLAY") else False


def mac_rescales(quartz: Any, screen: int, screen_px: tuple[int, int]) -> bool | None:
    """Returns whether macOS is in a scaled mode, which draws more or fewer pixels than the display has."""
    _, displays, _ = quartz.CGGetActiveDisplayList(MOST_DISPLAYS, None, None)
    modes = quartz.CGDisplayCopyAllDisplayModes(displays[screen], None) or []
    native = [mode for mode in modes if quartz.CGDisplayModeGetIOFlags(mode) & NATIVE_MODE_FLAG]
    widths = {quartz.CGDisplayModeGetPixelWidth(mode) for mode in native}
    return screen_px[0] not in widths if widths else None
