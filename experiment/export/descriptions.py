"""A design's columns, described in the form that BIDS asks for."""

from collections.abc import Iterable

from pareidolab.design import Design
from pareidolab.formats.bids import STIM_FILE
from pareidolab.formats.columns import PICTURE, Column

IMAGE_FILE = Column(STIM_FILE, "The image's file, within stimuli/.")


def trial_columns(design: Design) -> list[Column]:
    """Returns the columns of a participant's table. The image's file and picture follow its name."""
    columns = [column for column in design.columns if not column.per_person]
    after_stimulus = [column.name for column in columns].index("stimulus") + 1
    of_image = [IMAGE_FILE] if PICTURE.name in [column.name for column in design.columns] else [IMAGE_FILE, PICTURE]
    return [*columns[:after_stimulus], *of_image, *columns[after_stimulus:]]


def described(columns: Iterable[tuple[str, Column]]) -> dict[str, dict[str, object]]:
    """Returns the description of each column, by its name in the export."""
    descriptions = {}
    for name, column in columns:
        fields: dict[str, object] = {
            "Description": column.description,
            "Units": column.unit.replace(" per ", "/"),
            "Levels": column.levels,
        }
        descriptions[name] = {key: value for key, value in fields.items() if value}
    return descriptions
