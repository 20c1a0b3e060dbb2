"""Shows what a slow command is doing, in a terminal, a notebook or a log file.

Steps can be nested, and one line shows the innermost. A quick command shows nothing. The line is removed at the end.
"""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")

FIRST_SHOWN_S, REDRAWN_S = 0.5, 0.2
# A log file keeps every line, so it gets few of them.
LOGGED_S = 60
NEEDED_FOR_AN_ESTIMATE_S = 1
BAR_WIDTH = 20
# If the ^C that a terminal prints began a new row, the line above it could not be erased.
ROOM_FOR_CTRL_C = 6


@dataclass(eq=False)
class Step:
    """A piece of work. If its `total` number of items is not known, only its time is shown."""

    description: str
    total: int | None = None
    done: int = 0
    first_done_at: float = math.inf

    def state(self, elapsed_s: float) -> str:
        """Returns how far the step has got. `elapsed_s` is the time since the outermost step began."""
        if self.total is None:
            return f"{_clock(elapsed_s)} so far"
        # The first item's time includes the start of any other processes, so it is left out of the estimate.
        count, spent_s = f"{self.done:,} of {self.total:,}", time.monotonic() - self.first_done_at
        if spent_s < NEEDED_FOR_AN_ESTIMATE_S or not 1 < self.done < self.total:
            return f"{count}, {_clock(elapsed_s)} so far"
        return f"{count}, about {_clock(spent_s / (self.done - 1) * (self.total - self.done) + 0.5)} left"


Show = Callable[[Step, str], None]

_steps: list[Step] = []
_drawing = threading.Lock()
if sys.platform != "win32":
    # A process that was forked in the middle of drawing would inherit the terminal's locks, and wait for them for ever.
    os.register_at_fork(before=_drawing.acquire, after_in_parent=_drawing.release, after_in_child=_drawing.release)


@contextmanager
def working(description: str, total: int | None = None) -> Iterator[Step]:
    """Shows the description while the block, or the decorated function, runs.

    Only the main thread's work is shown, and under torchrun only that of the first process.
    """
    step = Step(description, total)
    if threading.current_thread() is not threading.main_thread() or os.environ.get("RANK", "0") != "0":
        yield step
        return
    _steps.append(step)
    try:
        if len(_steps) > 1:
            yield step
        else:
            with _redrawing():
                yield step
    finally:
        # After an error, a loop inside this step may not have ended its own step.
        if step in _steps:
            del _steps[_steps.index(step) :]


def progress(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yields the items, and meanwhile shows how many of them are done."""
    with working(description, total) as step:
        for item in items:
            yield item
            step.done += 1
            step.first_done_at = min(step.first_done_at, time.monotonic())


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=int(seconds))).removeprefix("0:")


@contextmanager
def _redrawing() -> Iterator[None]:
    """Draws the innermost step again and again, from another thread."""
    if "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        display, first_s, later_s = _in_notebook, FIRST_SHOWN_S, 1.0
    elif sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        display, first_s, later_s = _in_terminal, FIRST_SHOWN_S, REDRAWN_S
    else:
        display, first_s, later_s = _in_log, LOGGED_S, LOGGED_S
    ended, started = threading.Event(), time.monotonic()

    def redraw(show: Show) -> None:
        pause_s = first_s
        while not ended.wait(pause_s):
            pause_s = later_s
            with _drawing:
                for step in _steps[-1:]:
                    show(step, step.state(time.monotonic() - started))

    with display() as show:
        thread = threading.Thread(target=redraw, args=[show], daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


@contextmanager
def _in_terminal() -> Iterator[Show]:
    from rich.console import Console, RenderableType
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    # Whatever is printed meanwhile appears above the line. Output that the user sends to a file must go there instead.
    console = Console(file=sys.stderr, soft_wrap=True, markup=False, highlight=False, emoji=False)
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty()) as live:

        def show(step: Step, state: str) -> None:
            room = console.width - ROOM_FOR_CTRL_C - len(state) - 1
            description = Text(step.description)
            description.truncate(max(room, 0), overflow="crop")
            has_bar = room > description.cell_len + BAR_WIDTH
            cells: list[RenderableType] = [ProgressBar(step.total, step.done, BAR_WIDTH)] if has_bar else []
            line = Table.grid(padding=(0, 1))
            line.add_row(description, *cells, Text(state, no_wrap=True))
            live.update(line, refresh=True)

        yield show


@contextmanager
def _in_notebook() -> Iterator[Show]:
    """Updates one line of the cell's output. Unlike a graphical bar, this does not need ipywidgets."""
    from IPython.display import DisplayHandle

    line, is_shown = DisplayHandle(), False

    def show(step: Step, state: str) -> None:
        nonlocal is_shown
        send = line.update if is_shown else line.display
        send({"text/plain": f"{step.description}: {state}"}, raw=True)
        is_shown = True

    try:
        yield show
    finally:
        if is_shown:
            line.update({"text/plain": ""}, raw=True)


@contextmanager
def _in_log() -> Iterator[Show]:
    yield lambda step, state: print(f"{step.description}: {state}", file=sys.stderr, flush=True)
