"""What is known about the screen's size, distance and light, from study.toml or a PsychoPy Monitor."""

from dataclasses import dataclass

import numpy as np

from pareidolab.errors import UserError
from pareidolab.formats.images import Pixels, as_rgb
from pareidolab.settings.common import DisplaySettings


@dataclass(frozen=True)
class Calibration:
    """The screen's measurements. None means not measured. Values in study.toml override those of the Monitor."""

    screen_height_cm: float | None = None
    distance_cm: float | None = None
    luminance_cd_m2: float | None = None
    gamma: list[float] | None = None
    lookup: Pixels | None = None

    def linearise(self, pixels: Pixels) -> Pixels:
        """Returns the RGB values that make the emitted light proportional to `pixels`."""
        if self.lookup is None:
            return pixels
        channels = as_rgb(pixels)
        return np.stack([self.lookup[channels[..., gun], gun] for gun in range(3)], axis=-1)


def read_calibration(display: DisplaySettings, screen_px: tuple[int, int]) -> Calibration:
    if not display.monitor:
        return Calibration(display.screen_height_cm, display.distance_cm, display.luminance_cd_m2)

    from psychopy import monitors

    known = monitors.getAllMonitors()
    if display.monitor not in known:
        raise UserError(
            f"display.monitor: PsychoPy's Monitor Center has no '{display.monitor}'. "
            f"It has: {', '.join(sorted(known)) or 'none'}."
        )
    monitor = monitors.Monitor(display.monitor)
    width_cm = monitor.getWidth()
    gamma = lookup = None
    luminance = monitor.getMeanLum()
    if not monitor.gammaIsDefault():
        gamma = [round(float(value), 4) for value in np.broadcast_to(monitor.getGamma(), 3)]
        wanted = np.linspace(0, 1, 256)[:, None].repeat(3, axis=1)
        grid = monitor.getGammaGrid()
        if grid is not None and not np.all(grid[1:, 2] == 1):
            drive = monitor.linearizeLums(wanted)
            # A maximum of 1 is the Monitor Center's placeholder, not a measurement.
            if grid[0, 1] > 1:
                luminance = grid[0, 0] + (grid[0, 1] - grid[0, 0]) * display.background / 255
        else:
            drive = wanted ** (1 / np.array(gamma))
        if not np.isfinite(drive).all():
            raise UserError(f"The gamma calibration of Monitor '{display.monitor}' is incomplete. Repeat it.")
        lookup = np.rint(255 * np.clip(drive, 0, 1)).astype(np.uint8)
    return Calibration(
        display.screen_height_cm or (float(width_cm) * screen_px[1] / screen_px[0] if width_cm else None),
        display.distance_cm or float(monitor.getDistance() or 0) or None,
        display.luminance_cd_m2 or float(luminance or 0) or None,
        gamma,
        lookup,
    )
