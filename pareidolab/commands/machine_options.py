"""Options that several `machine-observer` commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

MODEL_HELP = (
    "pretrained, control, animal, pareidolia, animal+pareidolia, viola-jones, viola-jones-cat, "
    "pretrained-resnet50, the path of a checkpoint, or your own function as FILE.py:NAME."
)
ModelName = Annotated[str, Option(metavar="NAME", help=MODEL_HELP)]
Dataset = Annotated[Path, Option(metavar="DIR", help="Labelled photographs.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
Split = Annotated[str, Option(metavar="train|validation|test|all")]
Steps = Annotated[int | None, Option(help="Training steps. Default: the recipe's.")]
