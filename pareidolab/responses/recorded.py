"""A lab's own response as a sidecar describes it, so that its sessions can be read without running the lab's code."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from typing import Any

from pydantic import ConfigDict, Field

from pareidolab.formats.columns import Column
from pareidolab.responses.base import Answer, Response, Words

TRAITS = (
    *("is_binary", "counts_faces", "is_capped", "has_positions", "scales_images"),
    *("always_records_timing", "possible", "rule_for_detectors"),
)


class RecordedResponse(Response):
    """Its fields hold what the methods and class attributes of the lab's own class gave."""

    model_config = ConfigDict(strict=False)

    recorded_task: str
    recorded_keys: dict[str, Answer]
    recorded_answers: list[Answer]
    recorded_columns: list[Column]
    recorded_words: Words
    recorded_traits: dict[str, bool | str] = Field(default={})

    def task(self) -> str:
        return self.recorded_task

    def keys(self) -> dict[str, Answer]:
        return self.recorded_keys

    def answers(self) -> list[Answer]:
        return self.recorded_answers

    def columns(self) -> list[Column]:
        return self.recorded_columns


def description_of(response: Response) -> dict[str, Any]:
    """Returns all that the analysis needs to know about a response, as plain data."""
    return {
        "kind": response.kind,
        "recorded_task": response.task(),
        "recorded_keys": response.keys(),
        "recorded_answers": response.answers(),
        "recorded_columns": [asdict(column) for column in response.columns()],
        "recorded_words": asdict(response.words),
        "recorded_traits": {name: getattr(response, name) for name in TRAITS},
    }


def response_described_by(description: Mapping[str, Any]) -> Response:
    read = RecordedResponse.model_validate(description)
    traits = tuple((name, value) for name, value in read.recorded_traits.items() if name in TRAITS)
    return _class_with(read.recorded_words, traits).model_validate(description)


@cache
def _class_with(words: Words, traits: tuple[tuple[str, bool | str], ...]) -> type[RecordedResponse]:
    """The words and traits of a response are attributes of its class, so each combination needs a class."""
    return type("RecordedResponse", (RecordedResponse,), {"__module__": __name__, "words": words, **dict(traits)})
