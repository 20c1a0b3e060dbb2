"""The widgets, which draw a response's legend or buttons and turn key presses and clicks into an answer."""

from typing import Any

from pareidolab.experiment.psychopy.keys import LEFT_BUTTON, RIGHT_BUTTON, Keys, Press
from pareidolab.experiment.psychopy.screen import Screen
from pareidolab.formats.columns import Row
from pareidolab.responses.base import Response, digit_keys
from pareidolab.responses.click import DONE_KEY, MOST_CLICKS, UNDO_KEY, as_answer
from pareidolab.responses.rating import CHOICE_SHOWN_S, LATE_ZERO_S, SECOND_DIGIT_S, Rating
from pareidolab.settings.base import Settings

# In heights of the window, from its centre.
LEGEND_Y, LEGEND_HEIGHT = -0.445, 0.026
BUTTON_Y, BUTTON_HEIGHT, LABEL_Y, LABEL_HEIGHT = -0.425, 0.046, -0.473, 0.02
WIDEST_BUTTON_STEP = 0.16
# Between the buttons and the lower edge of the window.
ROOM_FOR_A_LABEL = 0.048
# Between a label and the side of the window.
LABEL_MARGIN = 0.02
CHOICE_Y = -0.48
ARROWS = {"left": "←", "right": "→"}


class KeyWidget:
    """Takes one key press as the answer. It is also the base class of the other widgets."""

    needs_pointer = False
    # The next trial waits this long after an answer, so that the choice can be seen.
    choice_shown_s = 0.0

    def __init__(self, response: Response | None, screen: Screen, settings: Settings) -> None:
        self.response, self.screen = response, screen
        self.answers = response.keys() if response else {}
        self.names = list(self.answers)
        self._captions: dict[str, Any] = {}
        words = response and settings.legend_of(response)
        self.legend = [screen.label(words, (0, LEGEND_Y), LEGEND_HEIGHT)] if words else []

    def reset(self) -> None:
        """Forgets any unfinished answer. It is called before each showing of an image."""

    def marks(self) -> list[Any]:
        """Returns what is drawn over the image, such as the clicks so far."""
        return []

    def take(self, press: Press, since_onset_s: float) -> Row | None:
        """Returns the answer if this press completes it, and otherwise None."""
        return {"response": self.answers[press.name]}

    def at_deadline(self) -> Row:
        """Returns the answer that counts if the deadline comes now."""
        return {}

    def completed(self, answer: Row, press: Press, keys: Keys) -> Row:
        """Returns the answer once nothing more can be typed for it. `press` is the one that gave it."""
        return answer

    def choice(self, answer: Row, press: Press) -> list[Any]:
        """Returns what marks the chosen answer beside the legend. A study without a legend shows nothing."""
        if not self.legend or press.name not in self.answers:
            return []
        caption = ARROWS.get(press.name, press.name.removeprefix("num_").upper())
        if caption not in self._captions:
            self._captions[caption] = self.screen.label(caption, (0, CHOICE_Y), LEGEND_HEIGHT)
        return [self._captions[caption]]


class RatingWidget(KeyWidget):
    needs_pointer = True
    choice_shown_s = CHOICE_SHOWN_S

    def __init__(self, response: Rating, screen: Screen, settings: Settings) -> None:
        from psychopy import visual

        super().__init__(response, screen, settings)
        self.names.append(LEFT_BUTTON)
        points = response.points
        self.step = min(WIDEST_BUTTON_STEP, 0.86 * min(screen.width_px / screen.height_px, 1.3) / len(points))
        self.positions = {point: (index - (len(points) - 1) / 2) * self.step for index, point in enumerate(points)}
        self.ten_can_be_typed = response.ten_can_be_typed
        self.follows_a_lone_one = False
        self.legend = []
        frame_size = (0.88 * self.step, BUTTON_HEIGHT)
        self.frame = visual.Rect(
            screen.window, size=frame_size, lineColor=screen.ink, fillColor=None, lineWidth=6, autoLog=False
        )
        for point, x in self.positions.items():
            outline = {"lineColor": screen.ink, "fillColor": None, "autoLog": False}
            self.legend.append(visual.Rect(screen.window, size=frame_size, pos=(x, BUTTON_Y), **outline))
            self.legend.append(
                screen.label(response.caption(point), (x, BUTTON_Y), min(LEGEND_HEIGHT, 0.25 * self.step))
            )
        is_at_ends = len(response.labels) == 2
        for point, words in zip(response.scale if is_at_ends else points, response.labels, strict=False):
            width = min(0.3, 0.45 * self.step * len(points)) if is_at_ends else 0.95 * self.step
            room = screen.width_px / screen.height_px / 2 - width / 2 - LABEL_MARGIN
            x = max(-room, min(room, self.positions[point]))
            label = screen.label(words, (x, LABEL_Y), LABEL_HEIGHT, width)
            while (
                label.boundingBox[1] > ROOM_FOR_A_LABEL * screen.window.clientSize[1]
                and label.height > LABEL_HEIGHT / 2
            ):
                label.height *= 0.9
            self.legend.append(label)

    def completed(self, answer: Row, press: Press, keys: Keys) -> Row:
        """Turns a 1 that is followed by a 0 into the rating 10. The response time is that of the first key."""
        self.follows_a_lone_one = False
        if not self.ten_can_be_typed or self.answers.get(press.name) != 1:
            return answer
        self.screen.show(*self.choice(answer, press))
        zero = keys.comes_by(digit_keys(range(1)), press.time_s + SECOND_DIGIT_S)
        self.follows_a_lone_one = not zero
        return answer | {"response": 10} if zero else answer

    def at_deadline(self) -> Row:
        self.follows_a_lone_one = False
        return super().at_deadline()

    def choice(self, answer: Row, press: Press) -> list[Any]:
        self.frame.pos = (self.positions[answer["response"]], BUTTON_Y)
        return [self.frame]

    def take(self, press: Press, since_onset_s: float) -> Row | None:
        # A 0 that came too late to make the last answer a 10 does not answer this trial.
        if self.follows_a_lone_one and self.answers.get(press.name) == 0 and since_onset_s < LATE_ZERO_S:
            return None
        if press.name != LEFT_BUTTON:
            return super().take(press, since_onset_s)
        x, y = self.screen.in_heights(press.position)
        for point, middle in self.positions.items():
            if abs(x - middle) < 0.44 * self.step and abs(y - BUTTON_Y) < BUTTON_HEIGHT / 2:
                return {"response": point}
        return None


class ClickWidget(KeyWidget):
    needs_pointer = True

    def __init__(self, response: Response, screen: Screen, settings: Settings) -> None:
        from psychopy import visual

        super().__init__(response, screen, settings)
        self.names = [LEFT_BUTTON, RIGHT_BUTTON, UNDO_KEY, DONE_KEY]
        self.clicks: list[tuple[float, float, float]] = []
        self.positions: list[tuple[float, float]] = []
        # Yellow within black shows on any image.
        self.discs = [
            visual.Circle(screen.window, radius, fillColor=colour, lineColor=None, autoLog=False)
            for colour, radius in (("black", 0.011), ("yellow", 0.008))
        ]

    def reset(self) -> None:
        self.clicks, self.positions = [], []

    def marks(self) -> list[Any]:
        return [self]

    def draw(self) -> None:
        for position in self.positions:
            for disc in self.discs:
                disc.pos = position
                disc.draw()

    def take(self, press: Press, since_onset_s: float) -> Row | None:
        if press.name == DONE_KEY:
            return self.at_deadline()
        if press.name != LEFT_BUTTON:
            del self.clicks[-1:], self.positions[-1:]
        elif (pixel := self.screen.placement.in_image(press.position)) and len(self.clicks) < MOST_CLICKS:
            self.clicks.append((*pixel, since_onset_s))
            self.positions.append(self.screen.in_heights(press.position))
        return None

    def at_deadline(self) -> Row:
        return as_answer(self.clicks, self.screen.placement.image_shape)


WIDGETS: dict[str, Any] = {"keys": KeyWidget, "scale": RatingWidget, "clicks": ClickWidget}


def widget_for(response: Response | None, screen: Screen, settings: Settings) -> KeyWidget:
    widget: KeyWidget = WIDGETS[response.widget if response else "keys"](response, screen, settings)
    return widget
