"""Takes a participant through the trials that remain: instructions, practice, pauses and the close."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pareidolab.experiment.plan import Phase, Task, seeded_by
from pareidolab.experiment.psychopy.keys import Keys, StopRequested
from pareidolab.experiment.psychopy.screen import Screen
from pareidolab.experiment.record.recorder import Recorder
from pareidolab.formats.images import Pixels
from pareidolab.formats.sessions import Row
from pareidolab.settings.reading import Settings

GO, PAUSE, STOP, YES = "space", "p", "escape", "y"
CLOSING_S = 3.0


@dataclass
class Presenter:
    task: Task
    settings: Settings
    recorder: Recorder
    screen: Screen
    keys: Keys
    read_stimulus: Callable[[str], Pixels]
    blank_until_s: float = 0.0

    def run(self) -> None:
        recorder, order = self.recorder, self.recorder.sidecar.trial_order
        first = recorder.done
        for index in range(first, recorder.total):
            phase = self.task.phase_of(order[index])
            self._before_trial(index, phase, is_first=index == first)
            following = order[index + 1]["stimulus"] if index + 1 < recorder.total else None
            answer = self._trial(phase, self.read_stimulus(order[index]["stimulus"]), following)
            # The image may have been on screen when the last sitting ended.
            answer["interruptions"] += index == first and recorder.resumed
            if phase.exposure_s and answer["interruptions"]:
                recorder.log("timed_exposure_interrupted")
            recorder.save_trial(answer)
        recorder.verify()
        focus = {"keys_ignored_in_other_windows": self.keys.ignored_elsewhere, "focus_losses": self.keys.focus.losses}
        recorder.log("completed", "complete", **focus)

    def close(self) -> None:
        shown_s = self.screen.show_text(self.settings.text.closing)
        self.keys.wait([GO, STOP], shown_s, shown_s + CLOSING_S)

    def _before_trial(self, index: int, phase: Phase, is_first: bool) -> None:
        text, every = self.settings.text, phase.break_every
        if index == 0 or phase != self.task.phase_of(self.recorder.sidecar.trial_order[index - 1]):
            self._message(phase.instructions)
            if index == 0:
                self._practise(phase)
        elif is_first:
            self._message(text.resume)
        elif every and index % every == 0:
            self._pause("break")

    def _practise(self, phase: Phase) -> None:
        images, closing_text = self.task.practice(seeded_by("practice", self.recorder.sidecar.participant))
        if images:
            self.recorder.log("practised", answers=[self._trial(phase, pixels) for pixels in images])
            self._message(closing_text)

    def _trial(self, phase: Phase, pixels: Pixels, following: str | None = None) -> Row:
        """Show one image until it is answered or its time is up. After a pause it is shown, and timed, anew."""
        self.screen.load(pixels)
        self.keys.wait([], 0, self.blank_until_s)
        focus_losses = self.keys.focus.losses
        answer: Row = {"interruptions": 0} | ({"exposure_s": 0.0} if phase.exposure_s else {})
        while True:
            onset_s = self.screen.show_image()
            if following:
                # Keys are timed by another thread, so decoding now costs the response nothing.
                self.read_stimulus(following)
            # Half a frame early, so that the flip which ends the exposure is the one nearest to its end.
            until_s = onset_s + (phase.exposure_s or math.inf) - self.screen.frame_s / 2
            press = self.keys.wait([*phase.keys, PAUSE, STOP], onset_s, until_s)
            if phase.blank_s or phase.exposure_s:
                # The blank runs on while the answer is saved, so that a slow disk does not lengthen it.
                offset_s = self.screen.show_grey()
                self.blank_until_s = offset_s + phase.blank_s
                if phase.exposure_s:
                    answer["exposure_s"] = round(answer["exposure_s"] + offset_s - onset_s, 6)
            if press is None or press.name in phase.keys:
                answer["interruptions"] += self.keys.focus.losses - focus_losses
            if press is None:
                return answer
            if press.name in phase.keys:
                return answer | {"response": phase.keys[press.name], "rt": round(press.time_s - onset_s, 6)}
            answer["interruptions"] += 1
            if press.name == PAUSE:
                self._pause("pause")
            else:
                self._confirm_stop()

    def _pause(self, kind: str) -> None:
        self.recorder.log(kind)
        self._message(self.settings.text.pause)
        self.recorder.log("continued")

    def _message(self, template: str) -> None:
        progress = {"{done}": self.recorder.done, "{total}": self.recorder.total}
        while self._ask(_fill(template, progress), [GO, STOP]) == STOP:
            self._confirm_stop()

    def _confirm_stop(self) -> None:
        if self._ask(self.settings.text.confirm_stop, [GO, STOP, YES]) != GO:
            raise StopRequested("Escape")

    def _ask(self, message: str, names: list[str]) -> str:
        press = self.keys.wait(names, self.screen.show_text(message))
        assert press is not None
        return press.name


def _fill(template: str, values: Mapping[str, int]) -> str:
    # Not str.format, which would trip over any other brace in a lab's text.
    for placeholder, value in values.items():
        template = template.replace(placeholder, str(value))
    return template
