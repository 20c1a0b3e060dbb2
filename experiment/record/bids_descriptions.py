"""A design's columns, described in the form that BIDS asks for."""

from pareidolab.design import Design
from pareidolab.formats.columns import Column

Descriptions = dict[str, dict[str, object]]

# BIDS has its own names for these.
RENAMED = {"participant": "original_id", "rt": "response_time"}
STIM_FILE = Column("stim_file", "The image's file, within stimuli/.")
STATUS = Column(
    "status",
    "Whether the session reached its end.",
    levels={"complete": "Every trial was answered.", "incomplete": "The session stopped early."},
)


def trial_descriptions(design: Design) -> Descriptions:
    columns = [column for column in design.columns if not column.per_person]
    after_stimulus = [column.name for column in columns].index("stimulus") + 1
    return _described([*columns[:after_stimulus], STIM_FILE, *columns[after_stimulus:]])


def participant_descriptions(design: Design) -> Descriptions:
    return _described([*(column for column in design.columns if column.per_person), STATUS])


def free_text(design: Design) -> list[str]:
    return [field.name for field in design.asked if not field.levels and not field.is_numeric]


def _described(columns: list[Column]) -> Descriptions:
    descriptions: Descriptions = {}
    for column in columns:
        fields = {
            "Description": column.description,
            "Units": column.unit.replace(" per ", "/"),
            "Levels": column.levels,
        }
        descriptions[RENAMED.get(column.name, column.name)] = {name: value for name, value in fields.items() if value}
    return descriptions
