"""Follows a source file's import statements to the user's other files, without running any of them."""

import ast
import importlib.util
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from pareidolab.machine_observer.observers.user_code.user_files import folders_of, is_users_module

IMPORT_FUNCTIONS = ("import_module", "__import__")


@dataclass(frozen=True)
class SourceFile:
    """One of the user's files. `module` is the name that it is imported by, and is empty for the model's main file."""

    module: str
    path: Path
    content: bytes
    package: str = ""

    @property
    def imports(self) -> tuple[str, ...]:
        return imported_names(self.content, self.package) if self.path.suffix == ".py" else ()


def with_imported_files(
    files: Iterable[SourceFile], modules: Iterable[str] = (), read: Callable[[Path], bytes] = Path.read_bytes
) -> list[SourceFile]:
    """Returns `files`, the files of `modules`, and all of the user's files that they import, directly or not."""
    found = {file.path: file for file in files}
    waiting = [*modules, *(name for file in found.values() for name in file.imports)]
    followed = set()
    while waiting:
        name = waiting.pop()
        if name in followed:
            continue
        followed.add(name)
        for module, spec in _users_modules_along(name):
            path = Path(str(spec.origin)).resolve()
            if spec.has_location and path not in found and path.is_file():
                is_package = spec.submodule_search_locations is not None
                found[path] = SourceFile(module, path, read(path), module if is_package else module.rpartition(".")[0])
                waiting += found[path].imports
    return list(found.values())


def _users_modules_along(name: str) -> Iterator[tuple[str, ModuleSpec]]:
    """Yields each of the user's modules that importing `name` runs. For a.b.c, those are a, a.b and a.b.c.

    If a module is loaded already, Python will use the loaded one, so this does too.
    """
    parts = name.split(".")
    folders: Sequence[str] = ()
    for depth, part in enumerate(parts):
        module = ".".join(parts[: depth + 1])
        if module in sys.modules:
            spec = getattr(sys.modules[module], "__spec__", None)
        else:
            spec = PathFinder.find_spec(part, folders) if depth else importlib.util.find_spec(part)
        if spec is None or not is_users_module(spec):
            return
        folders = folders_of(spec)
        yield module, spec


@lru_cache(maxsize=1024)
def imported_names(source: bytes, package: str = "") -> tuple[str, ...]:
    """Returns the full name of everything that the source may import, including imports inside functions."""
    names = []
    for node in ast.walk(parsed(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            names += [base + alias.name for alias in node.names]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in IMPORT_FUNCTIONS:
            names += [str(first.value) for first in node.args[:1] if isinstance(first, ast.Constant)]
    absolute = []
    for name in filter(None, names):
        # A relative import outside a package fails when it is run, and imports nothing.
        with suppress(ImportError):
            absolute.append(importlib.util.resolve_name(name, package))
    return tuple(absolute)


def parsed(source: bytes) -> ast.Module:
    """Returns the source's syntax tree, or an empty tree if it has a syntax error.

    Python reports the error itself if the model imports that file.
    """
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.Module([], [])
