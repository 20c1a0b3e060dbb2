"""What each kind of response shows, and how it turns presses into an answer."""

from typing import Any

from pareidolab.experiment.psychopy.keys import LEFT_BUTTON, RIGHT_BUTTON, Press
from pareidolab.experiment.psychopy.screen import Screen
from pareidolab.formats.columns import Row
from pareidolab.responses.base import Response
from pareidolab.responses.click import DONE_KEY, MOST_CLICKS, UNDO_KEY, as_answer
from pareidolab.responses.rating import Rating
from pareidolab.settings.base import Settings

# In heights of the window, from its centre.
LEGEND_Y, LEGEND_HEIGHT = -0.445, 0.026
BUTTON_Y, BUTTON_HEIGHT, LABEL_Y, LABEL_HEIGHT = -0.425, 0.046, -0.473, 0.02
WIDEST_BUTTON_STEP = 0.16


class KeyWidget:
    """One key is the answer."""

    needs_pointer = False

    def __init__(self, response: Response | None, screen: Screen, settings: Settings) -> None:
        self.response, self.screen = response, screen
        self.answers = response.keys() if response else {}
        self.names = list(self.answers)
        words = response and settings.legend_of(response)
        self.legend = [screen.label(words, (0, LEGEND_Y), LEGEND_HEIGHT)] if words else []

    def reset(self) -> None:
        """Before each trial."""

    def marks(self) -> list[Any]:
        """What is drawn over the image."""
        return []

    def take(self, press: Press, since_onset_s: float) -> Row | None:
        """The answer, if this press completes it."""
        return {"response": self.answers[press.name]}

    def at_deadline(self) -> Row:
        return {}


class RatingWidget(KeyWidget):
    needs_pointer = True

    def __init__(self, response: Rating, screen: Screen, settings: Settings) -> None:
        from psychopy import visual

        super().__init__(response, screen, settings)
        self.names.append(LEFT_BUTTON)
        points = response.points
        self.step = min(WIDEST_BUTTON_STEP, 0.86 * min(screen.width_px / screen.height_px, 1.3) / len(points))
        self.places = {point: (index - (len(points) - 1) / 2) * self.step for index, point in enumerate(points)}
        self.legend = []
        for point, x in self.places.items():
            size = (0.88 * self.step, BUTTON_HEIGHT)
            outline = {"lineColor": screen.ink, "fillColor": None, "autoLog": False}
            self.legend.append(visual.Rect(screen.window, size=size, pos=(x, BUTTON_Y), **outline))
            self.legend.append(
                screen.label(response.caption(point), (x, BUTTON_Y), min(LEGEND_HEIGHT, 0.25 * self.step))
            )
        is_at_ends = len(response.labels) == 2
        for point, words in zip(response.scale if is_at_ends else points, response.labels, strict=False):
            width = min(0.3, 0.45 * self.step * len(points)) if is_at_ends else 0.95 * self.step
            room = screen.width_px / screen.height_px / 2 - width / 2
            x = max(-room, min(room, self.places[point]))
            self.legend.append(screen.label(words, (x, LABEL_Y), LABEL_HEIGHT, width))

    def take(self, press: Press, since_onset_s: float) -> Row | None:
        if press.name != LEFT_BUTTON:
            return super().take(press, since_onset_s)
        x, y = self.screen.in_heights(press.place)
        for point, middle in self.places.items():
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
        self.places: list[tuple[float, float]] = []
        # Yellow within black shows on any image.
        self.discs = [
            visual.Circle(screen.window, radius, fillColor=colour, lineColor=None, autoLog=False)
            for colour, radius in (("black", 0.011), ("yellow", 0.008))
        ]

    def reset(self) -> None:
        self.clicks, self.places = [], []

    def marks(self) -> list[Any]:
        return [self]

    def draw(self) -> None:
        for place in self.places:
            for disc in self.discs:
                disc.pos = place
                disc.draw()

    def take(self, press: Press, since_onset_s: float) -> Row | None:
        if press.name == DONE_KEY:
            return self.at_deadline()
        if press.name != LEFT_BUTTON:
            del self.clicks[-1:], self.places[-1:]
        elif (pixel := self.screen.placement.in_image(press.place)) and len(self.clicks) < MOST_CLICKS:
            self.clicks.append((*pixel, since_onset_s))
            self.places.append(self.screen.in_heights(press.place))
        return None

    def at_deadline(self) -> Row:
        return as_answer(self.clicks, self.screen.placement.image_shape)


WIDGETS: dict[str, Any] = {"rating": RatingWidget, "click": ClickWidget}


def widget_for(response: Response | None, screen: Screen, settings: Settings) -> KeyWidget:
    widget: KeyWidget = WIDGETS.get(response.kind if response else "", KeyWidget)(response, screen, settings)
    return widget
