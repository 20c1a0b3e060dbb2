"""Draws a report's figures, in several processes where that is safe."""

import multiprocessing
import sys
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

# These slow imports are made before the fork, so that the processes need not repeat them.
import fontTools.subset  # noqa: F401
import matplotlib.backends.backend_pdf
import matplotlib.backends.backend_svg  # noqa: F401

from pareidolab.analysis.results import Results
from pareidolab.plotting import render
from pareidolab.plotting.font import font_families
from pareidolab.work.parallel import cores
from pareidolab.work.progress import progress

MOST_PROCESSES = 6


@contextmanager
def render_all(results: Results) -> Iterator[Iterable[tuple[str, dict[str, bytes]]]]:
    """Yields each plot's name with its files. The figures are drawn while the caller does something else."""
    plots, processes = results.plots, min(cores(), MOST_PROCESSES)
    work = [plot.draw for plot in plots], [results.simulated and plot.shows_people for plot in plots]
    names = progress([plot.name for plot in plots], "Drawing the figures", len(plots))
    # Only Linux can fork. Elsewhere a new process would take seconds to start, and would run the user's script again.
    if sys.platform != "linux" or processes < 2:
        yield zip(names, map(render, *work), strict=True)
        return
    # The processes inherit the font, and so do not each make it.
    font_families()
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as pool:
        with warnings.catch_warnings():
            # Python warns about the threads of NumPy's libraries, but those are prepared for a fork.
            warnings.simplefilter("ignore", DeprecationWarning)
            rendered = pool.map(render, *work)
        yield zip(names, rendered, strict=True)
