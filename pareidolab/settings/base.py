"""What the settings of every paradigm offer."""

from typing import Any, Literal

from pareidolab.design import Design
from pareidolab.settings.common import FORMAT_VERSION, AnalysisSettings, DisplaySettings, Section, TextSettings


class Settings(Section):
    format_version: Literal[2] = FORMAT_VERSION
    paradigm: str
    stimuli: Any
    text: TextSettings
    machine: Section
    display: DisplaySettings = DisplaySettings()
    analysis: AnalysisSettings = AnalysisSettings()

    @property
    def design(self) -> Design:
        raise NotImplementedError

    def record(self) -> dict[str, Any]:
        """As plain data, for a sidecar."""
        return self.model_dump()

    def stimulus_record(self) -> dict[str, Any]:
        """The part of the record that decides the pixels."""
        return {"stimuli": self.stimuli.model_dump()}
