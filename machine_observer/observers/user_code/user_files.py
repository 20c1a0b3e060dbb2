"""Tells the user's files from those of Python, of installed packages and of pareidolab."""

import os
import sysconfig
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path

import pareidolab.machine_observer
import pareidolab.stimuli

PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
STANDARD_LIBRARY = Path(os.__file__).resolve().parent
NOT_THE_USERS = {
    STANDARD_LIBRARY,
    # On Windows, the standard library's compiled modules lie beside it.
    STANDARD_LIBRARY.with_name("DLLs"),
    Path(sysconfig.get_path("stdlib")).resolve(),
    *(
        Path(str(package.__file__)).parent.resolve()
        for package in (pareidolab, pareidolab.machine_observer, pareidolab.stimuli)
    ),
}


@cache
def is_users_path(path: Path) -> bool:
    """Returns whether the path is the user's, and not part of Python, an installed package or pareidolab.

    A package that was installed with `pip install -e` stays in the user's folder, and counts as the user's.
    """
    path = path.resolve()
    if PACKAGE_FOLDERS.intersection(path.parts) or NOT_THE_USERS.intersection([path, *path.parents]):
        return False
    return not any(path in _installed_in(folder) for folder in path.parents)


@cache
def _installed_in(folder: Path) -> frozenset[Path]:
    """Returns the files that `pip install --target` put in the folder, which can have any name."""
    records = (record.read_text(encoding="utf-8") for record in folder.glob("*.dist-info/RECORD"))
    return frozenset(folder / line.partition(",")[0] for record in records for line in record.splitlines())


def is_users_module(spec: ModuleSpec | None) -> bool:
    """Returns whether a module is one of the user's files, or one of the user's folders without an __init__.py."""
    if not isinstance(spec, ModuleSpec) or spec.name.partition(".")[0] == "pareidolab":
        return False
    if spec.has_location:
        return is_users_path(Path(str(spec.origin)))
    return any(is_users_path(Path(folder)) for folder in folders_of(spec)) and spec.origin is None


def folders_of(spec: ModuleSpec) -> list[str]:
    """Returns the folders that hold a package's modules. A module that is not a package has none."""
    try:
        return list(spec.submodule_search_locations or ())
    except KeyError:
        # A folder without __init__.py asks its parent package for its place, and that may be no longer loaded.
        return []
