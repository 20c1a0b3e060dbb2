"""Options that several `machine-observer` commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pareidolab.errors import UserError

MODEL_HELP = (
    "pretrained, control, animal, pareidolia, animal+pareidolia, dino, dino-8bit, likeness, likeness-8bit, "
    "viola-jones, viola-jones-cat, pretrained-resnet50, the path of a file of trained weights, your own function as "
    "FILE.py:NAME, or hf:ORG/NAME."
)
ModelName = Annotated[str, Option(metavar="NAME", help=f"The model: {MODEL_HELP}")]
Dataset = Annotated[Path, Option(metavar="DIR", help="A folder of photographs with labelled faces.")]
Device = Annotated[str, Option(metavar="NAME", help="Where the model runs: auto, cpu, cuda, cuda:N or mps.")]
Split = Annotated[str, Option(metavar="train|validation|test|all", help="The part of the data set to use.")]
Steps = Annotated[
    int | None, Option(metavar="N", help="The number of training steps. The default comes from the recipe.")
]
Label = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="For an hf: detector or classifier, a label that counts as a face. Repeat the option for several.",
    ),
]
Ask = Annotated[
    str | None,
    Option(metavar="TEXT", help='For an hf: image-text model, the text that it looks for, such as "a face".'),
]
Against = Annotated[
    str | None, Option(metavar="TEXT", help="For an hf: image-text model, the text that --ask is compared with.")
]
Question = Annotated[str | None, Option(metavar="NAME", help="The model answers only this question of the study.")]
NoUpsideDown = Annotated[
    bool,
    Option(
        "--no-upside-down",
        help="Skips the control in which a detector also views some of the noise mirrored and upside down.",
    ),
]
Name = Annotated[str | None, Option("--name", metavar="NAME", help="The model's name in the results.")]
Threshold = Annotated[
    float | None,
    Option(
        metavar="SCORE", help="A box counts as a face if its score is above this. The default is the study's, or 0.1."
    ),
]
ViewPx = Annotated[
    str | None,
    Option(
        metavar="N|native",
        help="The length of each image's longer side when the model views it, in pixels. The default is 1024 for "
        "noise, and at most 1024 for photographs.",
    ),
]


def model_settings(
    view_px: str | None, labels: list[str] | None, ask: str | None, against: str | None, threshold: float | None
) -> dict[str, Any]:
    """Returns the options that every command with a model has, under the names of the Python functions."""
    words = {"labels": labels or None, "ask": ask, "against": against}
    return {"view_px": _parse_view_px(view_px), **words, "threshold": threshold}


def _parse_view_px(typed: str | None) -> int | str | None:
    """Returns the value of --view-px as a number of pixels, as "native", or as None if it was not given."""
    if typed is None or typed == "native":
        return typed
    if not typed.isdecimal():
        raise UserError(f"--view-px is '{typed}', but it must be a number of pixels, or native.")
    return int(typed)
