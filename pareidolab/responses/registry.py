"""The responses that study.toml can name."""

from collections.abc import Mapping

from pareidolab.responses.base import Response
from pareidolab.responses.click import Click
from pareidolab.responses.count import Count
from pareidolab.responses.rating import Rating
from pareidolab.responses.yes_no import YesNo

RESPONSES: dict[str, type[Response]] = {"count": Count, "yes-no": YesNo, "rating": Rating, "click": Click}


def response_of(settings: Mapping[str, object]) -> Response:
    if str(settings.get("kind")) not in RESPONSES:
        raise ValueError(f"response is {', '.join(RESPONSES)}, not {settings.get('kind')!r}")
    return RESPONSES[str(settings["kind"])].model_validate(settings)
