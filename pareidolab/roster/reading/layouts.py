"""The columns that each paradigm's trials have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Layout:
    """A row is a trial if it has a `condition` or an answer."""

    paradigm: str
    condition: str
    text: tuple[str, ...]
    numbers: tuple[str, ...]
    per_person: tuple[str, ...]
    required: tuple[str, ...]
    answers_are_numbers: bool

    @property
    def names(self) -> list[str]:
        who = ["participant", "observer_kind", *self.per_person]
        shown = ["trial", "stimulus", "stimulus_sha256", *self.text, *self.numbers]
        return list(dict.fromkeys([*who, *shown, "response", "rt", "session", "block"]))

    def with_factors(self, between: Sequence[str]) -> "Layout":
        return replace(self, per_person=tuple(dict.fromkeys([*self.per_person, *between])))


COUNTING = Layout(
    paradigm="counting",
    condition="filter_width",
    text=("scores",),
    numbers=("repetition", "filter_width", "interruptions"),
    per_person=("seed_group", "gender", "fov"),
    required=("filter_width",),
    answers_are_numbers=True,
)
RECOGNITION = Layout(
    paradigm="recognition",
    condition="view",
    text=("phase", "identity", "view", "status"),
    numbers=("exposure_s", "interruptions"),
    per_person=("learn_view", "gender", "fov", "rotation", "rating_view"),
    required=("learn_view", "identity", "view", "status"),
    answers_are_numbers=False,
)
# The recognition model answers no trials. Its table has two measures of each face, and the second stands as answer.
MODEL_MEASURES = ("view_map_quality", "recognizability")
FACE_MEASURES = Layout(
    paradigm="recognition",
    condition="learn_view",
    text=("identity", "learn_view", "test_view"),
    numbers=MODEL_MEASURES,
    per_person=(),
    required=("identity", "learn_view", *MODEL_MEASURES),
    answers_are_numbers=True,
)
LAYOUTS = {layout.paradigm: layout for layout in (COUNTING, RECOGNITION)}
