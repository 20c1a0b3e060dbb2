"""Plays a plan's steps in the window, and hands each answer to the recorder."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from pareidolab.experiment.plan import (
    MISSES_BEFORE_A_PAUSE,
    TOO_SLOW_SHOWN_S,
    Plan,
    Step,
    Text,
    Trial,
    first_trial,
    with_progress,
    with_reminders,
)
from pareidolab.experiment.psychopy.keys import Keys, StopRequested
from pareidolab.experiment.psychopy.screen import Screen
from pareidolab.experiment.psychopy.showing import AT_ANY_TIME, PAUSE, STOP, Showing
from pareidolab.experiment.psychopy.trigger import Trigger
from pareidolab.experiment.psychopy.widgets import KeyWidget, widget_for
from pareidolab.experiment.record.recorder import Recorder
from pareidolab.formats.columns import MISSED_FRAMES, ONSET, Row
from pareidolab.formats.images import Pixels
from pareidolab.responses.base import Response
from pareidolab.seeds import seeded_by
from pareidolab.settings.base import Settings
from pareidolab.settings.crossed import CrossedText
from pareidolab.stimuli.masks import scrambled

GO = ("space", "return", "num_enter")
NO, INSTRUCTIONS = "n", "i"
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
    choice_until_s: float = 0.0
    misses_in_a_row: int = 0
    widgets: dict[str, KeyWidget] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.text = self.settings.text
        self.started_s = self.keys.now()

    def consents(self) -> bool:
        """Shows the consent text, and returns whether the participant agreed."""
        try:
            return self._ask(f"{self.text.consent}\n\n{self.text.consent_keys}", [*YES, NO, STOP]) in YES
        except StopRequested:
            return False

    def play(self) -> None:
        """Plays the rest of the session that is due."""
        self._play_steps(self.plan.opening_steps(self.recorder.answers, self.text.resume))
        while not self.plan.ends_a_session(self.recorder.done):
            self._play_steps(self.plan.next_steps(self.recorder.answers))
        self.recorder.complete(
            keys_ignored_in_other_windows=self.keys.ignored_elsewhere, focus_losses=self.keys.focus.losses
        )

    def _play_steps(self, steps: Sequence[Step]) -> None:
        for index, step in enumerate(steps):
            if isinstance(step, Text):
                self._text(step, first_trial(steps[index:]))
                continue
            if self.misses_in_a_row >= MISSES_BEFORE_A_PAUSE:
                self._pause("missed", self._crossed_text.missed, step)
            following = steps[index + 1] if index + 1 < len(steps) else None
            answer = self._trial(step, following.stimulus if isinstance(following, Trial) else step.stimulus)
            self.recorder.take(step, answer)
            is_miss = step.response is not None and "rt" not in answer and not answer.get("response")
            self.misses_in_a_row = self.misses_in_a_row + 1 if is_miss else 0
            if is_miss:
                self._say_too_slow(step)
            if not isinstance(following, Trial):
                # The chosen answer stays on the screen for as long as it would before another trial.
                self.keys.idle(self.choice_until_s)

    def close(self) -> None:
        shown_s = self.screen.show_text(self.text.closing)
        self.keys.wait([*GO, STOP], shown_s, shown_s + CLOSING_S)

    @property
    def _crossed_text(self) -> CrossedText:
        assert isinstance(self.text, CrossedText)
        return self.text

    def _text(self, step: Text, trial: Trial) -> None:
        if step.is_break:
            self._pause("break", step.message, trial)
        elif step.is_instructions:
            self._message(step.at_first, trial)
        else:
            self._message(with_reminders(step.message, self.settings, trial), trial)

    def _say_too_slow(self, trial: Trial) -> None:
        self.keys.idle(self.screen.show_text(self._crossed_text.too_slow) + TOO_SLOW_SHOWN_S)
        self.blank_until_s = self.screen.show() + trial.timing.blank_s

    def _trial(self, trial: Trial, upcoming: str) -> Row:
        """Runs a trial and returns its answer. The image named `upcoming` is read in the meantime."""
        widget = self._set_up(trial)
        while press := self.keys.wait([], 0, max(self.blank_until_s, self.keys.now()), AT_ANY_TIME):
            self._interrupt(press.name, trial)
        losses_before = self.keys.focus.losses
        showings = self._show_until_answered(trial, widget, upcoming)
        answer, press, interruptions = showings[-1].answer, showings[-1].answered_with, len(showings) - 1
        if press and trial.response and trial.response.confidence_steps:
            answer["confidence"], pauses = self._confidence(trial, trial.response)
            interruptions += pauses
        elif press:
            answer = widget.completed(answer, press, self.keys)
            if (trial.timing.blank_s or widget.choice_shown_s) and (choice := widget.choice(answer, press)):
                self.choice_until_s = self.screen.show(*choice) + widget.choice_shown_s
        # The blank runs on while the answer is saved, so that a slow disk does not lengthen it.
        self.blank_until_s = max(self.keys.now() + trial.timing.blank_s, self.choice_until_s)
        answer |= {"interruptions": interruptions + self.keys.focus.losses - losses_before}
        return answer | (self._times(trial, showings) if trial.exposure_column else {})

    def _show_until_answered(self, trial: Trial, widget: KeyWidget, upcoming: str) -> list[Showing]:
        """Returns each showing that reached the screen. After a pause the image is shown, timed and clicked anew."""
        about = {"participant": self.recorder.sidecar.participant, "trial": 0, "practice": trial.is_practice}

        def at_onset() -> None:
            self.recorder.has_shown_next |= not trial.is_practice
            self.trigger(about | trial.planned)

        seen = []
        while True:
            widget.reset()
            if not trial.is_practice:
                self.recorder.prepare_to_show()
            showing = Showing(self.screen, self.keys, widget, trial.timing)
            showing.run(
                at_onset,
                when_idle=lambda: widget.names and self.read_stimulus(upcoming),
                clears=bool(trial.timing.blank_s or trial.exposure_column),
            )
            if showing.was_seen:
                seen.append(showing)
            if not showing.interrupted:
                return seen
            self._interrupt(showing.interrupted, trial)

    def _set_up(self, trial: Trial) -> KeyWidget:
        """Loads the trial's image and mask, and returns the widget that takes its answer."""
        pixels = self.read_stimulus(trial.stimulus)
        rng = seeded_by("mask", self.recorder.sidecar.participant, self.recorder.done)
        side_px = self.screen.side_for(trial.fov or self.screen.fov, trial.size_deg)
        self.screen.load(pixels, side_px, scrambled(pixels, rng) if trial.timing.mask_s else None)
        if repr(trial.response) not in self.widgets:
            self.widgets[repr(trial.response)] = widget_for(trial.response, self.screen, self.settings)
        widget = self.widgets[repr(trial.response)]
        self.screen.legend = widget.legend
        self.screen.show_pointer(widget.needs_pointer)
        return widget

    def _times(self, trial: Trial, showings: list[Showing]) -> Row:
        return {
            trial.exposure_column: round(sum(showing.offset_s - showing.onset_s for showing in showings), 6),
            ONSET.name: round(showings[-1].onset_s - self.started_s, 6),
            MISSED_FRAMES.name: showings[-1].missed_frames if trial.timing.exposure_s else None,
        }

    def _confidence(self, trial: Trial, response: Response) -> tuple[object, int]:
        """Returns the answer, and how often the question was interrupted."""
        answers = response.confidence_keys()
        question = self._crossed_text.confidence_question(response.confidence_steps)
        interruptions = 0
        while (name := self._ask(question, answers, AT_ANY_TIME)) in AT_ANY_TIME:
            interruptions += 1
            self._interrupt(name, trial)
        self.screen.show()
        return answers[name], interruptions

    def _interrupt(self, key: str, trial: Trial) -> None:
        if key == PAUSE:
            self._pause("pause", self.text.pause, trial)
        else:
            self._confirm_stop()
        self.blank_until_s = 0

    def _pause(self, kind: str, message: str, trial: Trial) -> None:
        self.recorder.log(kind)
        self._message(with_reminders(message, self.settings, trial), trial)
        self.recorder.log("continued")

    def _message(self, message: str, trial: Trial) -> None:
        """Waits for the space bar. `trial` is the next one, whose instructions the participant can ask for."""
        _, done, total = self.plan.progress(self.recorder.done)
        self.misses_in_a_row = 0
        self.recorder.note_if_unseen()
        while (name := self._ask(with_progress(message, done, total), [*GO, STOP, INSTRUCTIONS])) not in GO:
            if name == STOP:
                self._confirm_stop()
            else:
                message = self.plan.instructions_for(trial).read_again

    def _confirm_stop(self) -> None:
        if self._ask(self.text.confirm_stop, [*GO, STOP, *YES]) not in GO:
            raise StopRequested("Escape")

    def _ask(self, message: str, names: Collection[str], at_any_time: Collection[str] = ()) -> str:
        """Shows a message, waits for one of these keys, and returns the key's name."""
        press = self.keys.wait(names, self.screen.show_text(message), math.inf, at_any_time)
        assert press is not None
        return press.name
