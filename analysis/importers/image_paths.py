"""Shortens the absolute paths of images. They would show a user's folders, and differ from computer to computer."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import PureWindowsPath

from pareidolab.formats.privacy import is_absolute_path
from pareidolab.sessions.reading.table import TrialTable

# A path such as C:\Users\name or /home/name shows which computer and account it is from.
DEPTH_OF_A_HOME = 3


def remove_folders(tables: Sequence[TrialTable]) -> None:
    """Removes from each absolute path the folders that all images on that computer share."""
    paths = {name for trials in tables if "stimulus" in trials for name in set(trials["stimulus"])}
    by_computer = defaultdict(list)
    for path in filter(is_absolute_path, paths):
        by_computer[PureWindowsPath(path).parent.parts[:DEPTH_OF_A_HOME]].append(path)
    shortened: dict[str, str] = {}
    for group in by_computer.values():
        parts = [PureWindowsPath(path).parts for path in group]
        levels = zip(*(path[:-1] for path in parts), strict=False)
        shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
        shortened |= {path: "/".join(names[shared:]) for path, names in zip(group, parts, strict=True)}
    for trials in tables:
        trials.replace("stimulus", shortened)
