"""What the three commands share: options, and errors without a traceback."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from pareidolab.errors import UserError

StudyOption = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
SessionOption = Annotated[
    str | None,
    typer.Option(metavar="CHOICE", help="Where an ID has several: first, last, fullest, a label, join or separate."),
]
HERE = Path()


def new_app() -> typer.Typer:
    return typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def launch(app: typer.Typer, arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The Runner's output pane may not be able to show every participant's ID.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments)
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if not error.strerror:
            raise
        where = error.filename2 or error.filename
        mend = " If it is open in another program, close it there." if isinstance(error, PermissionError) else ""
        sys.exit(f"Error: {error.strerror.rstrip('.')}{f': {where}' if where else ''}.{mend}")
