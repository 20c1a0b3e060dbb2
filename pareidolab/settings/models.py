"""Each shipped model's own settings. Under [machine] they stand side by side."""

from pydantic import Field

from pareidolab.settings.common import Section


class DetectorSettings(Section):
    """For any model that scores its boxes from 0 to 1."""

    threshold: float = Field(default=0.1, ge=0.01, lt=1)


class CascadeSettings(Section):
    scale_factor: float = Field(default=1.1, ge=1.01, le=2)
    min_neighbors: int = Field(default=3, ge=1)
    min_size_px: int = Field(default=24, ge=24)


class ViewRbfSettings(Section):
    face_space_width: float = Field(default=1.0, gt=0, le=10)
    identity_width: float = Field(default=0.25, gt=0, le=10)
    draws: int = Field(default=20, ge=1, le=1000)


class MachineSettings(CascadeSettings, DetectorSettings):
    pass
