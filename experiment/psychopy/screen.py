"""The PsychoPy window: images drawn pixel for pixel, text, and a record of the apparatus."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from pareidolab.design import BRIEF_S
from pareidolab.errors import UserError
from pareidolab.experiment.markdown_text import as_plain_text, is_document
from pareidolab.experiment.psychopy.calibration import read_calibration
from pareidolab.experiment.psychopy.scaling import ask_for_true_pixels, system_rescales
from pareidolab.formats.apparatus import Apparatus
from pareidolab.formats.images import Pixels
from pareidolab.geometry import SCREEN_SHARE, Fov, Layout, Placement, Viewing, shown_px
from pareidolab.settings.common import DisplaySettings, TextSettings
from pareidolab.work.progress import working

SMALLEST_WINDOW_PX = 600
TEXT_HEIGHT = 0.032
FRAMES_TO_TIME = 24
SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "software", "gdi generic", "basic render", "swiftshader")
NOTICE_Y = 0.42
CROSS_ARM = 0.015
# Times are rounded to such frames where the screen has no vertical sync.
NOMINAL_FRAME_S = 1 / 60
# A flip that is asked for this many frames after the last one comes at 2 frames, unless the refresh rate is variable.
# It is within the narrowest usual range of rates, which is 48 to 60 Hz.
BETWEEN_TWO_FRAMES = 1.15
WHOLE_WINDOW = Layout()
# A text that is too long for its room shrinks, but not below this share of its height.
SMALLEST_TEXT_SHARE = 0.4


@contextmanager
def open_screen(
    display: DisplaySettings,
    text: TextSettings,
    fov: Fov,
    image_px: int,
    windowed: bool,
    layout: Layout = WHOLE_WINDOW,
    largest_deg: float = 0,
) -> Iterator["Screen"]:
    """Opens the window, and closes it afterwards. `largest_deg` is the largest image size, if sizes are in degrees."""
    window, screen_size = _new_window(display, image_px, windowed, layout, largest_deg)
    try:
        yield Screen(window, display, text, fov, screen_size, image_px if windowed else None, layout, largest_deg)
    finally:
        window.close()


@working("Opening the window")
def _new_window(
    display: DisplaySettings, image_px: int, windowed: bool, layout: Layout, largest_deg: float
) -> tuple[Any, tuple[int, int]]:
    """Returns PsychoPy's window, and the size of the screen that it is on."""
    screens = list_screens()
    if display.screen >= len(screens):
        raise UserError(
            f"display.screen = {display.screen}, but this computer's screens are numbered 0 to {len(screens) - 1}. "
            "Choose one of those."
        )
    from psychopy import visual

    width, height = screens[display.screen]
    if windowed:
        height = height if largest_deg else min(height, max(math.ceil(image_px / layout.share), SMALLEST_WINDOW_PX))
        width = min(width, height * (9 if layout.shows_pairs else 5) // 4)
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
    return window, screens[display.screen]


def list_screens() -> list[tuple[int, int]]:
    """Returns each screen's width and height. Call it before importing PsychoPy's windows, which need a display."""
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

    position = {"pos": (0, NOTICE_Y), "autoLog": False}
    words = {"font": text.font, "height": TEXT_HEIGHT, "wrapWidth": width, "languageStyle": text.direction}
    return [
        visual.Rect(window, size=(4, 1 - 2 * NOTICE_Y), fillColor="black", lineColor=None, **position),
        visual.TextStim(window, as_plain_text(text.focus_lost), color="white", **words, **position),
    ]


class Screen:
    """Draws images and text in the PsychoPy window, and times its frames.

    A full-field image takes all the room that the `layout` gives it, or `field_px` pixels if that is given and fits.
    """

    def __init__(
        self,
        window: Any,
        display: DisplaySettings,
        text: TextSettings,
        fov: Fov,
        screen_size: tuple[int, int],
        field_px: int | None = None,
        layout: Layout = WHOLE_WINDOW,
        largest_deg: float = 0,
    ) -> None:
        from psychopy import visual

        self.window = window
        self.display = display
        self.fov = fov
        self.words = text
        self.ink = "black" if display.background > 150 else "white"
        # On HiDPI screens the framebuffer has more pixels than the window's nominal size.
        self.width_px, self.height_px = (int(side) for side in window.frameBufferSize)
        self.density = self.height_px / int(window.clientSize[1])
        self.screen_px = round(screen_size[0] * self.density), round(screen_size[1] * self.density)
        self.calibration = read_calibration(display, self.screen_px)
        self.layout, self.size_px = layout, (self.width_px, self.height_px)
        self.room_px = layout.room_px(self.size_px)
        self.field_px = min(self.room_px, field_px or self.room_px)
        self.side_px = self.side_for(fov, largest_deg)
        grey = self.calibration.linearise(np.full((1, 1, 3), display.background, np.uint8))
        window.setColor(grey[0, 0].tolist(), "rgb255")
        window.mouseVisible = False
        look = {"units": "norm", "interpolate": display.interpolation == "linear", "autoLog": False}
        self._textures = [visual.ImageStim(window, **look) for _ in range(4 if layout.shows_pairs else 2)]
        # These are the layers that draw the loaded image or pair, and its mask.
        self.image: list[Any] = []
        self.mask: list[Any] = []
        self.outline = visual.Rect(window, units="norm", lineColor=self.ink, fillColor=None, autoLog=False)
        self.placement = Placement(0, 0, 1, 1, (1, 1))
        arms = [(-CROSS_ARM, 0), (CROSS_ARM, 0), (0, 0), (0, CROSS_ARM), (0, -CROSS_ARM)]
        self.cross = visual.ShapeStim(
            window, vertices=arms, closeShape=False, lineColor=self.ink, fillColor=None, lineWidth=2, autoLog=False
        )
        self.cross.pos = 0, (1 - layout.area) / 2
        self.text = self.label("", (0, 0), TEXT_HEIGHT)
        # The legend is drawn with every display except a text screen.
        self.legend: list[Any] = []
        self._notice = _notice(window, text, self.text.wrapWidth)
        self._shows_notice = self._needs_pointer = False
        self._showing: tuple[Any, ...] = ()
        self._prepared: tuple[Any, ...] | None = None
        window.winHandle.activate()
        self.flip_s = self._frame_interval_s(pause_s=0)
        self.vertical_sync = self._waits_for_the_screen()
        self.frame_s = self.flip_s if self.vertical_sync else NOMINAL_FRAME_S
        # A flip waits for the next frame, so it is asked for within the frame before the one that it is meant for.
        self.lead_s = (0.6 if self.vertical_sync else 0.5) * self.flip_s
        self.variable_refresh = self.vertical_sync and self._refreshes_when_asked()
        if self.variable_refresh:
            # Such a screen would show an early flip early.
            self.lead_s = 0.1 * self.flip_s
        self.rescaled_by_system = system_rescales(display.screen, self.screen_px)

    def label(self, words: str, position: tuple[float, float], height: float, width: float | None = None) -> Any:
        from psychopy import visual

        width = width or 0.9 * min(1.2, self.width_px / self.height_px)
        look = {"font": self.words.font, "color": self.ink, "languageStyle": self.words.direction}
        return visual.TextStim(self.window, words, pos=position, height=height, wrapWidth=width, autoLog=False, **look)

    def fitted_label(self, words: str, position: tuple[float, float], height: float, room: tuple[float, float]) -> Any:
        """Returns a label that fits a `room` with this width and height."""
        label = self.label(words, position, height, room[0])
        self.shrink_to_fit(label, height, room)
        return label

    def shrink_to_fit(self, label: Any, height: float, room: tuple[float, float]) -> None:
        if label.height != height:
            label.height = height
        room_px = np.multiply(room, self.window.clientSize[1])
        while np.any(label.boundingBox > room_px + 1) and label.height > SMALLEST_TEXT_SHARE * height:
            label.height *= 0.9

    def side_for(self, fov: Fov, size_deg: float) -> int:
        """Returns the side of an image in pixels, from its size in degrees if it has one, and otherwise from `fov`."""
        if not size_deg:
            return shown_px(self.field_px, fov)
        height_cm, distance_cm = self.calibration.screen_height_cm, self.calibration.distance_cm
        if not height_cm or not distance_cm:
            raise UserError("size_deg needs screen_height_cm and distance_cm under [display], or a monitor with both.")
        side_px = Viewing(height_cm, distance_cm, self.screen_px[1]).px_of(size_deg)
        if side_px > self.room_px:
            most_deg = Viewing(height_cm * self.room_px / self.screen_px[1], distance_cm).image_deg("full")
            raise UserError(
                f"size_deg = {size_deg:g} does not fit: from {distance_cm:g} cm there is room for {most_deg:.1f}°. "
                "Lower size_deg, or move the screen closer."
            )
        return side_px

    def frames_in(self, duration_s: float) -> int:
        return max(1, round(duration_s / self.frame_s))

    def pointer_position(self, x: int, y: int) -> tuple[float, float]:
        """Returns the pointer's position in pixels from the top left. pyglet's y counts from 1 in the bottom row."""
        return (x + 0.5) * self.density, self.height_px - (y - 0.5) * self.density

    def in_heights(self, position: tuple[float, float]) -> tuple[float, float]:
        """Converts a position in pixels to window heights, measured from the centre with y pointing up."""
        return (position[0] - self.width_px / 2) / self.height_px, 0.5 - position[1] / self.height_px

    def _frame_interval_s(self, pause_s: float) -> float:
        flips = []
        for _ in range(FRAMES_TO_TIME):
            # Windows sleeps in steps that are longer than this.
            until_s = time.perf_counter() + pause_s
            while time.perf_counter() < until_s:
                pass
            flips.append(self.show())
        # Over the whole run the jitter of single flips cancels. A missed frame counts as two.
        intervals = np.diff(flips[FRAMES_TO_TIME // 4 :])
        return float(intervals.sum() / np.rint(intervals / np.median(intervals)).sum())

    def _waits_for_the_screen(self) -> bool:
        """Returns whether there is vertical sync. If there is, a short pause does not make the frames longer."""
        from pyglet.gl import gl_info

        if any(name in gl_info.get_renderer().lower() for name in SOFTWARE_RENDERERS):
            return False
        pause_s = 0.4 * self.flip_s
        return self._frame_interval_s(pause_s) < self.flip_s + pause_s / 2

    def _refreshes_when_asked(self) -> bool:
        """Returns whether the screen has a variable refresh rate, as with G-Sync, FreeSync or ProMotion."""
        from psychopy import clock

        flips = [self.show()]
        for _ in range(FRAMES_TO_TIME):
            self.prepare()
            while clock.getTime() < flips[-1] + BETWEEN_TWO_FRAMES * self.frame_s:
                pass
            flips.append(self.flip())
        return bool(np.median(np.diff(flips)) < (BETWEEN_TWO_FRAMES + 2) / 2 * self.frame_s)

    def prepare_end(self, from_s: float, duration_s: float, following: Sequence[Any]) -> float:
        """Draws what follows the display that began at `from_s`, and returns the time at which to flip to it."""
        from psychopy import clock

        due_s = from_s + self.frames_in(duration_s) * self.frame_s
        if self.variable_refresh and duration_s <= BRIEF_S:
            # Left idle, such a screen repeats frames at moments of its own, which could delay the flip.
            for _ in range(self.frames_in(duration_s) - 1):
                if clock.getTime() < due_s - 1.5 * self.frame_s:
                    self.show(*self._showing)
        self.prepare(*following)
        return due_s - self.lead_s

    def load(self, images: Sequence[Pixels], side_px: int | None = None, masks: Sequence[Pixels] = ()) -> None:
        """Loads what the layers in `image` and `mask` will draw: one image, or two from left to right."""
        self._showing = ()
        placements = self.layout.placements([each.shape for each in images], side_px or self.side_px, self.size_px)
        textures = iter(self._textures)
        self.image, self.mask = (
            [self._filled(next(textures), pixels, at) for pixels, at in zip(contents, placements, strict=False)]
            for contents in (images, masks)
        )
        if len(images) == 1:
            self.placement = placements[0]
            self.outline.size, self.outline.pos = self.image[0].size, self.image[0].pos
        elif images:
            # The eyes should stay between the two images.
            self.image.append(self.cross)

    def _filled(self, texture: Any, pixels: Pixels, at: Placement) -> Any:
        # Only 8-bit PIL images reach the screen unchanged; arrays are flipped and rescaled.
        texture.image = Image.fromarray(self.calibration.linearise(pixels))
        texture.size = 2 * at.width / self.width_px, 2 * at.height / self.height_px
        texture.pos = (2 * at.left + at.width) / self.width_px - 1, 1 - (2 * at.top + at.height) / self.height_px
        return texture

    def prepare(self, *layers: Any) -> None:
        """Draws what the next flip shows."""
        from pyglet.gl import glFinish

        if self._prepared is not None:
            self.window.clearBuffer()
        self._prepared = layers
        drawn = list(layers)
        if self.text not in layers:
            drawn += self.legend
        if self._shows_notice:
            drawn += self._notice
        for layer in drawn:
            layer.draw()
        glFinish()

    def flip(self, at_flip: Callable[[], None] = lambda: None) -> float:
        """Shows what has been prepared, and returns the time of the flip on the keyboard's clock."""
        from psychopy import clock

        flipped: list[float] = []
        self._showing, self._prepared = self._prepared or (), None
        self.window.callOnFlip(lambda: flipped.append(clock.getTime()))
        self.window.callOnFlip(at_flip)
        self.window.flip()
        return flipped[0]

    def show(self, *layers: Any) -> float:
        self.prepare(*layers)
        return self.flip()

    def redraw(self) -> None:
        """Draws the current display again, and keeps what has been prepared for the next flip."""
        prepared = self._prepared
        self.show(*self._showing)
        if prepared is not None:
            self.prepare(*prepared)

    def show_text(self, message: str) -> float:
        """Shows a message that is written in Markdown, and returns the time of its flip."""
        return self.show(self.as_text(message))

    def as_text(self, message: str) -> Any:
        """Returns the layer that shows a message on a screen of its own."""
        side = "left" if self.words.direction == "LTR" else "right"
        alignment = side if is_document(message) else "center"
        if self.text.alignText != alignment:
            self.text.alignText = alignment
        self.text.text = as_plain_text(message)
        # A long instruction shrinks rather than lose its last lines.
        self.text.height = TEXT_HEIGHT
        overflow = self.text.boundingBox[1] / (0.9 * self.window.clientSize[1])
        if overflow > 1:
            self.text.height = TEXT_HEIGHT / overflow
        return self.text

    def show_pointer(self, shown: bool) -> None:
        if shown != self._needs_pointer:
            self._needs_pointer = self.window.mouseVisible = shown

    def show_focus_notice(self, shown: bool) -> None:
        """Shows or hides the notice that the window has lost the focus. The pointer is visible with the notice."""
        if shown != self._shows_notice:
            self._shows_notice = shown
            self.window.mouseVisible = shown or self._needs_pointer
            self.redraw()

    def read_back(self, pixels: Pixels) -> Pixels:
        """Returns the pixels that the graphics card draws for this square image at 1:1, without showing them."""
        side = len(pixels)
        self.load([pixels], side)
        self.image[0].draw()
        frame = np.asarray(self.window.getMovieFrame(buffer="back"))
        self.window.movieFrames.clear()
        self.window.clearBuffer()
        top, left = self.placement.top, self.placement.left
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
            frame_rate_hz=round(1 / self.flip_s, 1),
            vertical_sync=self.vertical_sync,
            variable_refresh=self.variable_refresh,
            rescaled_by_system=self.rescaled_by_system,
            renderer=gl_info.get_renderer(),
        )
