"""Describes a study to the page, as JSON. page/types.d.ts has the types.

The page learns no condition and no image's real name, since a participant can read whatever it receives.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pareidolab.design import level_name
from pareidolab.experiment.browser.images import Images
from pareidolab.experiment.browser.page_records import largest_deg_of
from pareidolab.experiment.browser.page_texts import public_texts
from pareidolab.experiment.markdown_text import as_html, consent_sha256
from pareidolab.experiment.plan import (
    MISSES_BEFORE_A_PAUSE,
    TOO_SLOW_SHOWN_S,
    Plan,
    Step,
    Text,
    Trial,
    first_trial,
    key_lines,
    with_reminders,
)
from pareidolab.experiment.record.fields import AGE, OLDEST_AGE
from pareidolab.formats.columns import Row
from pareidolab.geometry import SCREEN_SHARE, SHARE_ABOVE_A_LEGEND, Fov
from pareidolab.provenance import digest
from pareidolab.responses.click import DOUBLE_CLICK_REACH, DOUBLE_CLICK_S
from pareidolab.responses.rating import CHOICE_SHOWN_S, LATE_ZERO_S, SECOND_DIGIT_S
from pareidolab.sessions.names import GENDER_CHOICES
from pareidolab.settings.base import Settings
from pareidolab.settings.crossed import CrossedSettings, CrossedText

Json = dict[str, Any]
# The page behaves as the lab's player does.
RULES = {
    "missesBeforeAPause": MISSES_BEFORE_A_PAUSE,
    "tooSlowShownS": TOO_SLOW_SHOWN_S,
    "secondDigitS": SECOND_DIGIT_S,
    "lateZeroS": LATE_ZERO_S,
    "choiceShownS": CHOICE_SHOWN_S,
    "doubleClickS": DOUBLE_CLICK_S,
    "doubleClickReach": DOUBLE_CLICK_REACH,
}


def look_of(settings: Settings, image_px: int) -> Json:
    """Returns the display settings for the page. `image_px` is the longer side of the largest image."""
    online, largest_deg = settings.online, largest_deg_of(settings)
    is_generated = isinstance(settings, CrossedSettings) and not settings.stimuli.is_imported
    return {
        "background": settings.display.background,
        "smooths": settings.display.interpolation == "linear",
        "font": settings.text.font,
        "direction": "ltr" if settings.text.direction == "LTR" else "rtl",
        "imagePx": image_px,
        "exactPixels": is_generated or online.exact_pixels,
        "showsProgress": online.show_progress,
        "remindsKeys": online.remind_keys and not settings.has_legend,
        "roomShare": SHARE_ABOVE_A_LEGEND if settings.has_legend else 1,
        "minScreenPx": online.min_screen_px,
        "needsCard": online.card or bool(largest_deg),
        "largestDeg": largest_deg,
        "distanceCm": online.distance_cm,
    }


def welcome_of(settings: Settings, image_px: int, study_name: str) -> Json:
    """Returns the texts and settings that any visitor may see before joining."""
    online, words = settings.online, settings.online.text
    genders = {
        "name": "gender",
        "label": words.gender,
        "choices": list(zip(GENDER_CHOICES, words.genders, strict=True)),
    }
    asked = [
        {
            "name": question.name,
            "label": online.questions.get(question.name, question.title),
            "choices": [(level_name(level), level_name(level)) for level in question.levels],
            "isNumber": question.is_numeric,
            "oldest": OLDEST_AGE if question.name == AGE else None,
        }
        for question in settings.design.asked
    ]
    return {
        "study": study_name,
        **public_texts(settings),
        "consentSha256": consent_sha256(settings.text.consent),
        "look": look_of(settings, image_px),
        "fields": [genders, *asked] if online.ask_gender else asked,
        "idParameters": online.id_parameters,
        "needsId": online.needs_id,
    }


@dataclass
class ScriptWriter:
    """Turns one participant's plan into the script that the page plays.

    Images get meaningless names, which are made with `salt`. `files` collects the file behind each of those names.
    """

    settings: Settings
    plan: Plan
    images: Images
    sha256_of: dict[str, str]
    salt: str
    fov: Fov
    files: dict[str, Path] = field(default_factory=dict)

    def script(self, done: int, image_px: int) -> Json:
        """Returns all the steps of the session that is due after `done` trials. The page skips those that are done."""
        session, done_in_session, total = self.plan.progress(done)
        steps, before = self.plan.sessions[session], done - done_in_session
        # The page gets each distinct response once, and its trials refer to it by index.
        example_trials = {id(step.response): step for step in steps if isinstance(step, Trial)}
        index_of = {response_id: index for index, response_id in enumerate(example_trials)}
        responses = [self._response(trial) | {"screens": self._screens(trial)} for trial in example_trials.values()]
        page_steps = []
        for index, step in enumerate(steps):
            if isinstance(step, Text):
                page_steps.append(self._text(step, steps[index:]))
            else:
                page_steps.append(self._trial(step, index_of[id(step.response)]))
        return {
            "look": look_of(self.settings, image_px),
            "before": before,
            "total": total,
            "rules": RULES,
            "responses": responses,
            "steps": page_steps,
        }

    def image_name(self, trial: Trial, of_mask: bool = False) -> str:
        # The phase is included, so that a face's name at test does not reveal that it was learned.
        return digest(self.salt, trial.planned.get("phase"), trial.stimulus, of_mask)

    def _file(self, trial: Trial, of_mask: bool = False) -> str:
        name = self.image_name(trial, of_mask)
        self.files[name] = self.images.path(self.sha256_of[trial.stimulus], of_mask)
        return name

    def _text(self, step: Text, following: Sequence[Step]) -> Json:
        if step.is_instructions:
            shown = step.at_first
        else:
            shown = with_reminders(step.message, self.settings, first_trial(following))
        return {"text": shown, "html": as_html(shown), "isBreak": step.is_break, "isInstructions": step.is_instructions}

    def _trial(self, step: Trial, task: int) -> Json:
        return {
            "trial": 0 if step.is_practice else step.planned["trial"],
            "image": self._file(step),
            "mask": self._file(step, of_mask=True) if step.timing.mask_s else "",
            "timing": step.timing.model_dump(exclude_defaults=True),
            "response": task,
            "fieldShare": SCREEN_SHARE[step.fov or self.fov],
            "sizeDeg": step.size_deg,
            "clears": bool(step.timing.blank_s or step.exposure_column),
        }

    def _screens(self, trial: Trial) -> dict[str, str]:
        """Returns the screens that can come at any moment around a trial like this one, as HTML."""
        text, page_text = self.settings.text, self.settings.online.text
        pauses = {"pause": text.pause, "resume": text.resume}
        pauses |= {"away": page_text.away, "display_changed": page_text.display_changed}
        others = {"instructions": self.plan.instructions_for(trial).read_again}
        if isinstance(text, CrossedText):
            pauses["missed"], others["too_slow"] = text.missed, text.too_slow
            if trial.response and trial.response.confidence_steps:
                others["confidence"] = text.confidence_question(trial.response.confidence_steps)
        screens = {name: with_reminders(message, self.settings, trial) for name, message in pauses.items()} | others
        return {name: as_html(message) for name, message in screens.items()}

    def _response(self, trial: Trial) -> Json:
        response = trial.response
        if response is None:
            return {"keys": {}, "legend": "", "reminder": "", "needsAnswer": False}
        task: Row = {"keys": response.keys(), "legend": self.settings.legend_of(response)}
        task |= {"reminder": key_lines(self.settings, trial), "needsAnswer": True}
        task |= response.for_the_page()
        if response.confidence_steps:
            task["confidenceKeys"] = response.confidence_keys()
        return task
