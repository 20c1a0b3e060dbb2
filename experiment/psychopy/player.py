"""Plays a plan's steps in the window, and hands each answer to the recorder."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pareidolab.experiment.plan import Plan, Text, Trial, with_progress
from pareidolab.experiment.psychopy.keys import Keys, StopRequested
from pareidolab.experiment.psychopy.screen import Screen
from pareidolab.experiment.psychopy.showing import PAUSE, STOP, Showing
from pareidolab.experiment.psychopy.trigger import Trigger
from pareidolab.experiment.psychopy.widgets import KeyWidget, widget_for
from pareidolab.experiment.record.recorder import Recorder
from pareidolab.formats.columns import MISSED_FRAMES, ONSET, Row
from pareidolab.formats.images import Pixels
from pareidolab.responses.yes_no import YesNo
from pareidolab.seeds import seeded_by
from pareidolab.settings.base import Settings
from pareidolab.settings.crossed import CrossedText
from pareidolab.stimuli.masks import scrambled

GO, NO = "space", "n"
# On a German keyboard the key that says Y may be reported as Z.
YES = ("y", "z")
CLOSING_S = 3.0


@dataclass
class WindowPlayer:
    settings: Settings
    plan: Plan
    recorder: Recorder
    screen: Screen
    keys: Keys
    read_stimulus: Callable[[str], Pixels]
    trigger: Trigger
    blank_until_s: float = 0.0
    widgets: dict[str, KeyWidget] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.text = self.settings.text
        self.started_s = self.keys.now()

    def consents(self) -> bool:
        try:
            return self._ask(f"{self.text.consent}\n\n{self.text.consent_keys}", [*YES, NO, STOP]) in YES
        except StopRequested:
            return False

    def play(self) -> None:
        steps = self.plan.after(self.recorder.done, self.text.resume)
        for step, following in zip(steps, [*steps[1:], None], strict=False):
            if isinstance(step, Text):
                self._text(step)
            else:
                upcoming = following.stimulus if isinstance(following, Trial) else step.stimulus
                self.recorder.take(step, self._trial(step, upcoming))
        self.recorder.complete(
            keys_ignored_in_other_windows=self.keys.ignored_elsewhere, focus_losses=self.keys.focus.losses
        )

    def close(self) -> None:
        shown_s = self.screen.show_text(self.text.closing)
        self.keys.wait([GO, STOP], shown_s, shown_s + CLOSING_S)

    def _text(self, step: Text) -> None:
        if step.is_break:
            self._pause("break", step.message)
        else:
            self._message(step.message)

    def _trial(self, trial: Trial, upcoming: str) -> Row:
        """After a pause the image is shown, and timed, anew."""
        widget = self._set_up(trial)
        about = {"participant": self.recorder.sidecar.participant, "trial": 0, "practice": trial.is_practice}
        self.keys.wait([], 0, self.blank_until_s)
        losses_before, showings = self.keys.focus.losses, list[Showing]()
        while not showings or showings[-1].interrupted:
            showings.append(Showing(self.screen, self.keys, widget, trial.timing))
            showings[-1].run(
                at_onset=lambda: self.trigger(about | trial.planned),
                when_idle=lambda: widget.names and self.read_stimulus(upcoming),
                clears=bool(trial.timing.blank_s or trial.exposure_column),
            )
            if showings[-1].interrupted == PAUSE:
                self._pause("pause", self.text.pause)
            elif showings[-1].interrupted:
                self._confirm_stop()
        answer = showings[-1].answer | {"interruptions": len(showings) - 1 + self.keys.focus.losses - losses_before}
        if "response" in answer and isinstance(trial.response, YesNo) and trial.response.confidence:
            answer["confidence"] = self._confidence(trial.response)
        # The blank runs on while the answer is saved, so that a slow disk does not lengthen it.
        self.blank_until_s = self.keys.now() + trial.timing.blank_s
        return answer | (self._times(trial, showings) if trial.exposure_column else {})

    def _set_up(self, trial: Trial) -> KeyWidget:
        pixels = self.read_stimulus(trial.stimulus)
        rng = seeded_by("mask", self.recorder.sidecar.participant, self.recorder.done)
        side_px = self.screen.side_for(trial.fov or self.screen.fov, trial.size_deg)
        self.screen.load(pixels, side_px, scrambled(pixels, rng) if trial.timing.mask_s else None)
        if repr(trial.response) not in self.widgets:
            self.widgets[repr(trial.response)] = widget_for(trial.response, self.screen, self.settings)
        widget = self.widgets[repr(trial.response)]
        widget.reset()
        self.screen.legend = widget.legend
        self.screen.show_pointer(widget.needs_pointer)
        return widget

    def _times(self, trial: Trial, showings: list[Showing]) -> Row:
        return {
            trial.exposure_column: round(sum(showing.offset_s - showing.onset_s for showing in showings), 6),
            ONSET.name: round(showings[-1].onset_s - self.started_s, 6),
            MISSED_FRAMES.name: showings[-1].missed_frames if trial.timing.exposure_s else None,
        }

    def _confidence(self, response: YesNo) -> object:
        assert isinstance(self.text, CrossedText)
        answers, question = response.confidence_keys(), self.text.confidence_question(response.confidence)
        while (name := self._ask(question, [*answers, STOP])) == STOP:
            self._confirm_stop()
        self.screen.show()
        return answers[name]

    def _pause(self, kind: str, message: str) -> None:
        self.recorder.log(kind)
        self._message(message)
        self.recorder.log("continued")

    def _message(self, message: str) -> None:
        _, done, total = self.plan.progress(self.recorder.done)
        while self._ask(with_progress(message, done, total), [GO, STOP]) == STOP:
            self._confirm_stop()

    def _confirm_stop(self) -> None:
        if self._ask(self.text.confirm_stop, [GO, STOP, *YES]) != GO:
            raise StopRequested("Escape")

    def _ask(self, message: str, names: list[str]) -> str:
        press = self.keys.wait(names, self.screen.show_text(message))
        assert press is not None
        return press.name
