"""What the page is told, as plain data. It learns no condition, and no image's name. page/types.d.ts has the shapes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pareidolab.design import level_name
from pareidolab.experiment.browser.completion import END_TEXTS
from pareidolab.experiment.browser.images import Images
from pareidolab.experiment.browser.private import digest
from pareidolab.experiment.plan import Plan, Step, Text, Trial
from pareidolab.formats.columns import Row
from pareidolab.geometry import SCREEN_SHARE, SHARE_ABOVE_A_LEGEND, Fov
from pareidolab.responses.base import Response
from pareidolab.responses.click import MOST_CLICKS, Click
from pareidolab.responses.rating import Rating
from pareidolab.responses.yes_no import YesNo
from pareidolab.sessions.names import GENDER_CHOICES
from pareidolab.settings.base import Settings
from pareidolab.settings.crossed import CrossedText

Json = dict[str, Any]


def look_of(settings: Settings, image_px: int) -> Json:
    """`image_px` is the longer side of the largest image."""
    design, online = settings.design, settings.online
    largest_deg = max(map(float, [design.size_deg, *design.levels_of("size_deg")]))
    return {
        "background": settings.display.background,
        "smooths": settings.display.interpolation == "linear",
        "font": settings.text.font,
        "direction": "ltr" if settings.text.direction == "LTR" else "rtl",
        "imagePx": image_px,
        "roomShare": SHARE_ABOVE_A_LEGEND if settings.has_legend else 1,
        "minScreenPx": online.min_screen_px,
        "needsCard": online.card or bool(largest_deg),
        "largestDeg": largest_deg,
        "distanceCm": online.distance_cm,
    }


def welcome_of(settings: Settings, image_px: int, study_name: str) -> Json:
    """All that anyone may see before they have a place."""
    online, words = settings.online, settings.online.text
    genders = {
        "name": "gender",
        "label": words.gender,
        "choices": list(zip(GENDER_CHOICES, words.genders, strict=True)),
    }
    asked = [
        {
            "name": own.name,
            "label": online.questions.get(own.name, own.title),
            "choices": [(level_name(level), level_name(level)) for level in own.levels],
            "isNumber": own.is_numeric,
        }
        for own in settings.design.asked
    ]
    return {
        "study": study_name,
        "text": words.model_dump(exclude=set(END_TEXTS)) | {"consent": settings.text.consent},
        "look": look_of(settings, image_px),
        "fields": [genders, *asked] if online.ask_gender else asked,
        "idParameters": online.id_parameters,
        "needsId": online.needs_id,
    }


@dataclass
class Scripter:
    """Writes one person's plan for the page. `files` collects the images that it names, and `salt` hides them."""

    settings: Settings
    plan: Plan
    images: Images
    sha256_of: dict[str, str]
    salt: str
    fov: Fov
    files: dict[str, Path] = field(default_factory=dict)

    def script(self, done: int, image_px: int) -> Json:
        """The session that is due, from its start. The page skips what is done."""
        session, done_of_it, total = self.plan.progress(done)
        steps, before = self.plan.sessions[session], done - done_of_it
        responses = self._distinct_responses(steps)
        return {
            "look": look_of(self.settings, image_px),
            "before": before,
            "total": total,
            "pause": self.settings.text.pause,
            "resume": self.settings.text.resume,
            "responses": [self._response(response) for response in responses],
            "steps": [self._step(step, responses) for step in steps],
        }

    def image_name(self, trial: Trial, of_mask: bool = False) -> str:
        # A face has another name at test than it had while it was learned.
        return digest(self.salt, trial.planned.get("phase"), trial.stimulus, of_mask)

    def _file(self, trial: Trial, of_mask: bool = False) -> str:
        name = self.image_name(trial, of_mask)
        self.files[name] = self.images.path(self.sha256_of[trial.stimulus], of_mask)
        return name

    @staticmethod
    def _distinct_responses(steps: Sequence[Step]) -> list[Response | None]:
        return list({id(step.response): step.response for step in steps if isinstance(step, Trial)}.values())

    def _step(self, step: Step, responses: list[Response | None]) -> Json:
        if isinstance(step, Text):
            return {"text": step.message, "isBreak": step.is_break}
        return {
            "trial": 0 if step.is_practice else step.planned["trial"],
            "image": self._file(step),
            "mask": self._file(step, of_mask=True) if step.timing.mask_s else "",
            "timing": step.timing.model_dump(exclude_defaults=True),
            "response": next(index for index, own in enumerate(responses) if own is step.response),
            "fieldShare": SCREEN_SHARE[step.fov or self.fov],
            "sizeDeg": step.size_deg,
            "clears": bool(step.timing.blank_s or step.exposure_column),
        }

    def _response(self, response: Response | None) -> Json:
        if response is None:
            return {"keys": {}, "legend": ""}
        own: Row = {"keys": response.keys(), "legend": self.settings.legend_of(response)}
        if isinstance(response, Rating):
            points = [(point, response.caption(point)) for point in response.points]
            own |= {"legend": "", "points": points, "labels": response.labels}
        if isinstance(response, Click):
            own["mostClicks"] = MOST_CLICKS
        if isinstance(response, YesNo) and response.confidence:
            assert isinstance(self.settings.text, CrossedText)
            question = self.settings.text.confidence_question(response.confidence)
            own["confidence"] = {"keys": response.confidence_keys(), "text": question}
        return own
