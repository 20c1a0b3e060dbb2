"""Notices that a file was edited after Python loaded it, so that its checksum would describe code that does not run."""

import ast
import marshal
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

from pareidolab.errors import UserError
from pareidolab.machine_observer.observers.user_code.imports import SourceFile, parsed, with_imported_files

Namespace = Mapping[str, Any]
BYTECODE_HEADER_BYTES = 16


class _FirstUse(NamedTuple):
    """What a module and its imports held when a model first used it. Loading it again gives it a new loader."""

    loader: object
    contents: dict[Path, bytes]


_first_uses: dict[int, _FirstUse] = {}


def remember(files: Sequence[SourceFile], namespaces: Mapping[Path, Namespace]) -> None:
    """Records what each loaded module and its imports contain, if this is the first time that a model uses it."""
    contents = {file.path: file.content for file in files}
    for file in files:
        loader = namespaces.get(file.path, {}).get("__loader__")
        if loader is not None and id(loader) not in _first_uses:
            used = with_imported_files([file], read=lambda path: contents.get(path) or path.read_bytes())
            _first_uses[id(loader)] = _FirstUse(loader, {other.path: other.content for other in used})


def _contents_at_first_use(namespace: Namespace) -> dict[Path, bytes]:
    first_use = _first_uses.get(id(namespace.get("__loader__")))
    return first_use.contents if first_use else {}


def content_of(path: Path, namespace: Namespace) -> bytes:
    """Returns the file's contents. For the running script, it returns the contents at the model's first use.

    A script may be edited while it runs for hours, and that does not change the code that is running.
    """
    is_script = namespace.get("__name__") == "__main__"
    return (_contents_at_first_use(namespace).get(path) if is_script else None) or path.read_bytes()


def require_unedited(
    files: Sequence[SourceFile], namespaces: Mapping[Path, Namespace], functions: Iterable[FunctionType]
) -> None:
    """Refuses the model if one of its files was edited after Python loaded it.

    `namespaces` are those of the files that are loaded, and `functions` are known to be part of the model.
    """
    contents = {file.path: file.content for file in files}
    all_functions = list(functions)
    for namespace in namespaces.values():
        all_functions += _functions_in(namespace)
    edited = []
    for function in all_functions:
        edited_file = _file_with_other_code(function, contents)
        if edited_file:
            edited.append(edited_file)
    for path, namespace in namespaces.items():
        earlier = _contents_at_first_use(namespace)
        edited += [other for other, content in earlier.items() if contents.get(other, content) != content]
        if _was_compiled_from_other_code(namespace, contents[path]):
            edited.append(path)
    if edited:
        raise UserError(
            f"{edited[0]} was edited after Python loaded it, so the model may still run its earlier code. "
            'Restart Python, or give the model as "FILE.py:NAME", which always runs the files as they are now.'
        )
    remember(files, namespaces)


def changed_constants(files: Sequence[SourceFile], namespaces: Mapping[Path, Namespace]) -> list[str]:
    """Describes each constant whose value in memory is not the one in its file, as after `helper.LEVEL = 5`."""
    changed = []
    for file in files:
        namespace = namespaces.get(file.path, {})
        for name, written in _constants_in(file.content).items():
            if name in namespace and is_constant(namespace[name]) and namespace[name] != written:
                changed.append(f"{file.module}.{name} = {namespace[name]!r}")
    return changed


def is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    return isinstance(value, int | float | str)


def assigned_names(source: bytes) -> Counter[str]:
    """Returns how many times the source assigns to each name."""
    names = (node for node in ast.walk(parsed(source)) if isinstance(node, ast.Name))
    return Counter(name.id for name in names if isinstance(name.ctx, ast.Store))


@lru_cache(maxsize=1024)
def _constants_in(source: bytes) -> dict[str, object]:
    """Returns the names that the source sets only once, and to a literal, with their values."""
    times_set, constants = assigned_names(source), {}
    for statement in parsed(source).body:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            if isinstance(target, ast.Name) and times_set[target.id] == 1:
                with suppress(ValueError, TypeError):
                    constants[target.id] = ast.literal_eval(statement.value)
    return constants


def _file_with_other_code(function: FunctionType, contents: Mapping[Path, bytes]) -> Path | None:
    """Returns the function's file if that file now has different code under the function's name, or else None."""
    code = function.__code__
    path = Path(code.co_filename).resolve()
    # A library's wrapper may carry the file name of the function that it wraps.
    is_from_that_file = function.__globals__.get("__file__") == code.co_filename
    if path not in contents or not is_from_that_file or not _is_compiled_as_written(function.__globals__):
        return None
    compiled = _compiled(contents[path])
    if compiled is None:
        return path
    namesakes = [other for other in nested_code(compiled) if other.co_name == code.co_name]
    return path if namesakes and code not in namesakes else None


def _was_compiled_from_other_code(namespace: Namespace, content: bytes) -> bool:
    """Returns whether the module's cached bytecode differs from what `content` compiles to.

    Python stores the bytecode when it loads a module, so the bytecode shows what the file contained at that time.
    """
    cached = namespace.get("__cached__")
    is_kept_current = cached and not sys.dont_write_bytecode and os.access(Path(cached).parent, os.W_OK)
    if not (is_kept_current and _is_compiled_as_written(namespace)) or namespace.get("__name__") == "__main__":
        return False
    with suppress(OSError, ValueError, EOFError):
        bytecode = Path(str(cached)).read_bytes()[BYTECODE_HEADER_BYTES:]
        return bool(marshal.loads(bytecode) != _compiled(content))
    return False


def _is_compiled_as_written(namespace: Namespace) -> bool:
    """Returns whether Python's usual loader loaded the module. Others, such as pytest's, change the code."""
    return namespace.get("__loader__") is None or type(namespace["__loader__"]) is SourceFileLoader


@lru_cache(maxsize=1024)
def _compiled(source: bytes) -> CodeType | None:
    with suppress(SyntaxError, ValueError):
        return compile(source, "<file>", "exec", dont_inherit=True)
    return None


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """Yields the code object and all code objects inside it, such as those of inner functions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _functions_in(namespace: Namespace) -> list[FunctionType]:
    values = list(namespace.values())
    methods = [method for value in values if isinstance(value, type) for method in methods_of(value)]
    return [value for value in values if isinstance(value, FunctionType)] + methods


def methods_of(kind: type) -> list[FunctionType]:
    members = [
        value.__func__ if isinstance(value, staticmethod | classmethod) else value for value in vars(kind).values()
    ]
    return [member for member in members if isinstance(member, FunctionType)]


def cell_value(cell: CellType) -> object:
    """Returns the value of an enclosing function's variable, or None if it has no value yet."""
    with suppress(ValueError):
        return cell.cell_contents
    return None
