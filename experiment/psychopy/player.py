"""Plays a plan's steps in the window, and hands each answer to the recorder."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pareidolab.experiment.plan import Step, Text, Trial, with_progress
from pareidolab.experiment.psychopy.keys import Keys, Press, StopRequested
from pareidolab.experiment.psychopy.screen import Screen
from pareidolab.experiment.record.recorder import Recorder
from pareidolab.formats.columns import Row
from pareidolab.formats.images import Pixels
from pareidolab.settings.common import TextSettings

GO, PAUSE, STOP, YES = "space", "p", "escape", "y"
CLOSING_S = 3.0


@dataclass
class WindowPlayer:
    text: TextSettings
    recorder: Recorder
    screen: Screen
    keys: Keys
    read_stimulus: Callable[[str], Pixels]
    blank_until_s: float = 0.0

    def play(self, steps: Sequence[Step]) -> None:
        for step, following in zip(steps, [*steps[1:], None], strict=False):
            if isinstance(step, Text):
                self._text(step)
            else:
                upcoming = following.stimulus if isinstance(following, Trial) else None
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

    def _trial(self, trial: Trial, upcoming: str | None) -> Row:
        """After a pause the image is shown, and timed, anew."""
        self.screen.load(self.read_stimulus(trial.stimulus))
        self.keys.wait([], 0, self.blank_until_s)
        answers = trial.response.keys() if trial.response else {}
        losses_before, pauses, exposure_s = self.keys.focus.losses, 0, 0.0
        while True:
            press, onset_s, shown_for_s = self._show(trial, [*answers, PAUSE, STOP], upcoming)
            exposure_s += shown_for_s
            if press is None or press.name in answers:
                break
            pauses += 1
            if press.name == PAUSE:
                self._pause("pause", self.text.pause)
            else:
                self._confirm_stop()
        answer: Row = {"interruptions": pauses + self.keys.focus.losses - losses_before}
        if trial.timing.exposure_s:
            answer[trial.exposure_column] = round(exposure_s, 6)
        if press:
            answer |= {"response": answers[press.name], "rt": round(press.time_s - onset_s, 6)}
        return answer

    def _show(self, trial: Trial, keys: list[str], upcoming: str | None) -> tuple[Press | None, float, float]:
        """The key that ended the showing, the time of the onset, and how long the image was on screen."""
        timing = trial.timing
        onset_s = self.screen.show_image()
        if upcoming:
            # Keys are timed by another thread, so decoding now costs the response nothing.
            self.read_stimulus(upcoming)
        # Half a frame early, so that the flip which ends the exposure is the one nearest to its end.
        deadline_s = onset_s + (timing.deadline_s or math.inf) - self.screen.frame_s / 2
        hide_at_s = min(deadline_s, onset_s + (timing.exposure_s or math.inf) - self.screen.frame_s / 2)
        press = self.keys.wait(keys, onset_s, hide_at_s)
        if not (timing.blank_s or timing.exposure_s):
            return press, onset_s, 0.0
        end_s = offset_s = self.screen.show_grey()
        if press is None and deadline_s > hide_at_s:
            press = self.keys.wait(keys, onset_s, deadline_s)
            end_s = self.keys.now()
        # The blank runs on while the answer is saved, so that a slow disk does not lengthen it.
        self.blank_until_s = end_s + timing.blank_s
        return press, onset_s, offset_s - onset_s

    def _pause(self, kind: str, message: str) -> None:
        self.recorder.log(kind)
        self._message(message)
        self.recorder.log("continued")

    def _message(self, message: str) -> None:
        while self._ask(with_progress(message, self.recorder.done, self.recorder.total), [GO, STOP]) == STOP:
            self._confirm_stop()

    def _confirm_stop(self) -> None:
        if self._ask(self.text.confirm_stop, [GO, STOP, YES]) != GO:
            raise StopRequested("Escape")

    def _ask(self, message: str, names: list[str]) -> str:
        press = self.keys.wait(names, self.screen.show_text(message))
        assert press is not None
        return press.name
