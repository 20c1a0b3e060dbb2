"""What the three commands share: options, and errors without a traceback."""

import atexit
import copy
import gc
import io
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from pareidolab.errors import UserError

StudyOption = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
SessionOption = Annotated[
    str | None,
    typer.Option(
        metavar="CHOICE",
        help="Which sessions to use if an ID has several: first, last, fullest (the session with the most trials), "
        "a session's label, join (all, as one participant) or separate (all, as different participants).",
    ),
]
HERE = Path()
STOPPED_BY_CTRL_C = 130
OBJECTS_BETWEEN_COLLECTIONS = 50_000
Function = TypeVar("Function", bound=Callable[..., Any])


def _refuse_conflicting_values(command: TyperCommand | TyperGroup, context: Any, arguments: Sequence[str]) -> None:
    """Refuses two values for an option that takes one. The parser itself would keep the last and say nothing."""
    collector = copy.copy(command)
    collector.params = [copy.copy(parameter) for parameter in command.params]
    options = [parameter for parameter in collector.params if isinstance(parameter, TyperOption)]
    single_valued = [option for option in options if not (option.multiple or option.is_flag or option.count)]
    for option in single_valued:
        option.multiple = True
    given, _, _ = collector.make_parser(context).parse_args(list(arguments))
    for option in single_valued:
        typed = given.get(option.name or "")
        if isinstance(typed, list) and len(set(typed)) > 1:
            values = " and ".join(f"'{value}'" for value in dict.fromkeys(typed))
            raise UserError(
                f"{option.opts[0]} takes one value, but it was given {values}. "
                "Keep one of them, or run the command once for each."
            )


class _Command(TyperCommand):
    def get_short_help_str(self, limit: int = 45) -> str:
        """Returns the whole first sentence, which the list of commands would otherwise cut off."""
        return (self.help or "").partition("\n")[0]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_conflicting_values(self, ctx, args)
        return super().parse_args(ctx, args)


class _Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_conflicting_values(self, ctx, args)
        return super().parse_args(ctx, args)


class _App(typer.Typer):
    def command(self, *arguments: Any, **options: Any) -> Callable[[Function], Function]:
        return super().command(*arguments, cls=_Command, **options)


def examples(*lines: str) -> str:
    """Returns the end of a command's help, which shows these command lines. The mark \\b keeps them unwrapped."""
    return "\n  ".join(["\b\nExamples:" if len(lines) > 1 else "\b\nExample:", *lines])


def new_app() -> typer.Typer:
    return _App(
        cls=_Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def collect_garbage_rarely() -> None:
    """Saves time in a command that imports and builds much. One that views thousands of images needs the memory."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def launch(app: typer.Typer, arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The Runner's output pane may not be able to show every participant's ID.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments)
    except SystemExit as ending:
        if ending.code == STOPPED_BY_CTRL_C:
            print("\nStopped by Ctrl+C. Sessions and other files that were already complete are kept.", file=sys.stderr)
        raise
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if not error.strerror:
            raise
        where = error.filename2 or error.filename
        advice = " If it is open in another program, close it there." if isinstance(error, PermissionError) else ""
        sys.exit(f"Error: {error.strerror.rstrip('.')}{f': {where}' if where else ''}.{advice}")
