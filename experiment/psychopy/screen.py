"""The PsychoPy window: images drawn pixel for pixel, text, and a record of the apparatus."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from pareidolab.errors import UserError
from pareidolab.experiment.psychopy.calibration import read_calibration
from pareidolab.experiment.psychopy.scaling import ask_for_true_pixels, system_rescales
from pareidolab.formats.apparatus import Apparatus
from pareidolab.formats.images import Pixels
from pareidolab.geometry import SCREEN_SHARE, Fov, Viewing, shown_px
from pareidolab.settings.common import DisplaySettings, TextSettings

SMALLEST_WINDOW_PX = 600
TEXT_HEIGHT = 0.032
FRAMES_TO_TIME = 12
SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "software", "gdi generic", "basic render", "swiftshader")
NOTICE_Y = 0.42


@contextmanager
def open_screen(
    display: DisplaySettings, text: TextSettings, fov: Fov, image_px: int, windowed: bool
) -> Iterator["Screen"]:
    screens = list_screens()
    if display.screen >= len(screens):
        raise UserError(f"display.screen = {display.screen}, but the screens here are 0 to {len(screens) - 1}.")
    from psychopy import visual

    width, height = screen_size = screens[display.screen]
    if windowed:
        height = min(height, max(image_px, SMALLEST_WINDOW_PX))
        width = min(width, height * 5 // 4)
    window = visual.Window(
        (width, height),
        fullscr=not windowed,
        screen=display.screen,
        units="height",
        allowGUI=windowed,
        checkTiming=False,
        title="pareidolab",
        winType="pyglet",
        autoLog=False,
    )
    try:
        yield Screen(window, display, text, fov, screen_size, image_px if windowed else None)
    finally:
        window.close()


def list_screens() -> list[tuple[int, int]]:
    """Each screen's width and height. Call it before importing PsychoPy's windows, which need a display."""
    ask_for_true_pixels()
    import pyglet
    from psychopy import logging

    logging.console.setLevel(logging.ERROR)
    try:
        return [(screen.width, screen.height) for screen in pyglet.canvas.get_display().get_screens()]
    except Exception as error:  # pyglet has another exception class on each system
        raise UserError(f"No window can be opened here ({error}). Run this on a computer with a screen.") from None


def _notice(window: Any, text: TextSettings, width: float) -> list[Any]:
    from psychopy import visual

    place = {"pos": (0, NOTICE_Y), "autoLog": False}
    words = {"font": text.font, "height": TEXT_HEIGHT, "wrapWidth": width, "languageStyle": text.direction}
    return [
        visual.Rect(window, size=(4, 1 - 2 * NOTICE_Y), fillColor="black", lineColor=None, **place),
        visual.TextStim(window, text.focus_lost, color="white", **words, **place),
    ]


class Screen:
    """A full-field image is as high as the window, or `field_px` if that is given and fits."""

    def __init__(
        self,
        window: Any,
        display: DisplaySettings,
        text: TextSettings,
        fov: Fov,
        screen_size: tuple[int, int],
        field_px: int | None = None,
    ) -> None:
        from psychopy import visual

        self.window = window
        self.display = display
        self.fov = fov
        # On HiDPI screens the framebuffer has more pixels than the window's nominal size.
        self.width_px, self.height_px = (int(side) for side in window.frameBufferSize)
        density = self.height_px / int(window.clientSize[1])
        self.screen_px = round(screen_size[0] * density), round(screen_size[1] * density)
        self.side_px = shown_px(min(self.width_px, self.height_px, field_px or self.height_px), fov)
        self.calibration = read_calibration(display, self.screen_px)
        grey = self.calibration.linearise(np.full((1, 1, 3), display.background, np.uint8))
        window.setColor(grey[0, 0].tolist(), "rgb255")
        window.mouseVisible = False
        self.image = visual.ImageStim(
            window, units="norm", interpolate=display.interpolation == "linear", autoLog=False
        )
        self.text = visual.TextStim(
            window,
            font=text.font,
            height=TEXT_HEIGHT,
            wrapWidth=0.9 * min(1.2, self.width_px / self.height_px),
            color="black" if display.background > 150 else "white",
            languageStyle=text.direction,
            autoLog=False,
        )
        self._notice = _notice(window, text, self.text.wrapWidth)
        self._shows_notice = False
        self._showing: Any = None
        window.winHandle.activate()
        self.frame_s = self._frame_interval_s(pause_s=0)
        self.vertical_sync = self._waits_for_the_screen()
        self.rescaled_by_system = system_rescales(display.screen, self.screen_px)

    def _frame_interval_s(self, pause_s: float) -> float:
        flips = []
        for _ in range(FRAMES_TO_TIME):
            # Windows sleeps in steps that are longer than this.
            until_s = time.perf_counter() + pause_s
            while time.perf_counter() < until_s:
                pass
            flips.append(self.show_grey())
        return float(np.median(np.diff(flips)))

    def _waits_for_the_screen(self) -> bool:
        """With vertical sync, a short pause between frames does not make them longer."""
        from pyglet.gl import gl_info

        if any(name in gl_info.get_renderer().lower() for name in SOFTWARE_RENDERERS):
            return False
        pause_s = 0.4 * self.frame_s
        return self._frame_interval_s(pause_s) < self.frame_s + pause_s / 2

    def load(self, pixels: Pixels, side_px: int | None = None) -> None:
        """Make this the image that `show_image` draws, centred on whole pixels."""
        side_px = side_px or self.side_px
        self._showing = None
        # Only 8-bit PIL images reach the screen unchanged; arrays are flipped and rescaled.
        self.image.image = Image.fromarray(self.calibration.linearise(pixels))
        self.image.size = (2 * side_px / self.width_px, 2 * side_px / self.height_px)
        self.image.pos = (
            -((self.width_px - side_px) % 2) / self.width_px,
            (self.height_px - side_px) % 2 / self.height_px,
        )

    def show_image(self) -> float:
        """Each `show` returns the time of its flip, on the keyboard's clock."""
        return self._show(self.image)

    def show_text(self, message: str) -> float:
        self.text.text = message
        # A long instruction shrinks rather than lose its last lines.
        self.text.height = TEXT_HEIGHT
        overflow = self.text.boundingBox[1] / (0.9 * self.window.clientSize[1])
        if overflow > 1:
            self.text.height = TEXT_HEIGHT / overflow
        return self._show(self.text)

    def show_grey(self) -> float:
        return self._show(None)

    def show_focus_notice(self, shown: bool) -> None:
        """Over whatever is on the screen, with the pointer that is needed to click."""
        if shown != self._shows_notice:
            self._shows_notice = self.window.mouseVisible = shown
            self._show(self._showing)

    def _show(self, content: Any) -> float:
        from psychopy import clock

        self._showing = content
        for layer in [content, *(self._notice if self._shows_notice else ())]:
            if layer is not None:
                layer.draw()
        flipped: list[float] = []
        self.window.callOnFlip(lambda: flipped.append(clock.getTime()))
        self.window.flip()
        return flipped[0]

    def read_back(self, pixels: Pixels) -> Pixels:
        """What the graphics card draws for this square image at 1:1, without showing it."""
        side = len(pixels)
        self.load(pixels, side)
        self.image.draw()
        frame = np.asarray(self.window.getMovieFrame(buffer="back"))
        self.window.movieFrames.clear()
        self.window.clearBuffer()
        top, left = (self.height_px - side) // 2, (self.width_px - side) // 2
        return frame[top : top + side, left : left + side]

    def apparatus(self) -> Apparatus:
        from pyglet.gl import gl_info

        calibration = self.calibration
        degrees = None
        if calibration.screen_height_cm and calibration.distance_cm:
            # In a window, or on an upright screen, a full-field image is less than the screen's height.
            full_field_px = round(self.side_px / SCREEN_SHARE[self.fov])
            full_field_cm = calibration.screen_height_cm * full_field_px / self.screen_px[1]
            degrees = Viewing(full_field_cm, calibration.distance_cm, full_field_px).image_deg(self.fov)
        return Apparatus(
            fullscreen=bool(self.window.fullscr),
            screen_px=self.screen_px,
            framebuffer_px=(self.width_px, self.height_px),
            fov=self.fov,
            image_px=self.side_px,
            image_deg=degrees and round(degrees, 3),
            interpolation=self.display.interpolation,
            background=self.display.background,
            monitor=self.display.monitor or None,
            screen_height_cm=calibration.screen_height_cm,
            distance_cm=calibration.distance_cm,
            luminance_cd_m2=calibration.luminance_cd_m2,
            gamma=calibration.gamma,
            calibrated=calibration.gamma is not None,
            frame_rate_hz=round(1 / self.frame_s, 1),
            vertical_sync=self.vertical_sync,
            rescaled_by_system=self.rescaled_by_system,
            renderer=gl_info.get_renderer(),
        )
