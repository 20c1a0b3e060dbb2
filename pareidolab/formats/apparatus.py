"""The screen and keyboard of a session, as its sidecar records them."""

from pydantic import BaseModel, ConfigDict

from pareidolab.geometry import SCREEN_SHARE, Fov


class Apparatus(BaseModel):
    """None means not known. `image_px` and `image_deg` are the image's height on the screen."""

    model_config = ConfigDict(extra="allow", frozen=True)

    online: bool = False
    fullscreen: bool
    screen_px: tuple[int, int]
    framebuffer_px: tuple[int, int]
    fov: Fov
    image_px: int
    image_deg: float | None = None
    interpolation: str = "nearest"
    background: int = 128
    monitor: str | None = None
    screen_height_cm: float | None = None
    distance_cm: float | None = None
    # Online, the distance that sizes in degrees assume. Nobody has measured it.
    asked_distance_cm: float | None = None
    pixel_ratio: float | None = None
    luminance_cd_m2: float | None = None
    gamma: list[float] | None = None
    calibrated: bool = False
    frame_rate_hz: float | None = None
    vertical_sync: bool | None = None
    variable_refresh: bool | None = None
    rescaled_by_system: bool | None = None
    renderer: str = ""
    keyboard_backend: str = ""

    @property
    def field_px(self) -> float:
        """The height that a full-field image would have had."""
        return self.image_px / SCREEN_SHARE[self.fov]

    @property
    def field_cm(self) -> float | None:
        return self.screen_height_cm and self.screen_height_cm * self.field_px / self.screen_px[1]

    def record(self) -> dict[str, object]:
        return self.model_dump(mode="json", exclude_unset=True)
