"""Finds the code behind a function or object that Python has loaded already, as in a script or a notebook."""

import ast
import dis
import inspect
import sys
import textwrap
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from pareidolab.machine_observer.observers.user_code import edits
from pareidolab.machine_observer.observers.user_code.checksum import UserCode
from pareidolab.machine_observer.observers.user_code.imports import (
    SourceFile,
    imported_names,
    parsed,
    with_imported_files,
)
from pareidolab.machine_observer.observers.user_code.user_files import is_users_module, is_users_path

# A longer list or dictionary holds data, and is not searched for functions.
MOST_ITEMS_SEARCHED = 200


def describe_loaded(function: Callable[..., Any]) -> UserCode:
    """Returns the function with the code that it depends on, and refuses it if a file was edited since loading."""
    collector = _CodeCollector()
    collector.visit(function)
    collector.namespaces |= _modules_that_assign(function)
    main_files = [
        SourceFile("", path, edits.content_of(path, namespace), namespace.get("__package__") or "")
        for path, namespace in collector.namespaces.items()
    ]
    files: list[SourceFile] = []
    # The outermost file comes first, so that the others count as its imports, as they do for FILE.py:NAME.
    for main_file in sorted(main_files, key=lambda file: -len(with_imported_files([file]))):
        if main_file.path not in {file.path for file in files}:
            files = with_imported_files([*files, main_file], filter(None, [main_file.package]))
    files = with_imported_files(files, collector.modules)

    def loaded_namespaces() -> dict[Path, edits.Namespace]:
        imported = {file.path: vars(sys.modules[file.module]) for file in files if file.module in sys.modules}
        return imported | collector.namespaces

    edits.require_unedited(files, loaded_namespaces(), collector.functions)

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        finally:
            # The function may have imported modules just now.
            edits.remember(files, loaded_namespaces())

    return UserCode(function, call, files, [*collector.in_memory, *edits.changed_constants(files, loaded_namespaces())])


def _modules_that_assign(model: object) -> dict[Path, edits.Namespace]:
    """Returns the namespaces of the user's modules that assign the model to a name, by their files.

    A module that has `net = Net(depth=3)` is part of that model, even if another module defines Net.
    """
    found: dict[Path, edits.Namespace] = {}
    for module in list(sys.modules.values()):
        if is_users_module(getattr(module, "__spec__", None)) and module.__name__ != "__main__":
            names = {name for name, value in vars(module).items() if value is model}
            path = _users_file(vars(module).get("__file__"))
            if names and path and names & edits.assigned_names(path.read_bytes()).keys():
                found[path] = vars(module)
    return found


class _CodeCollector:
    """Collects the user's code that an object refers to."""

    def __init__(self) -> None:
        self.namespaces: dict[Path, edits.Namespace] = {}
        self.functions: list[FunctionType] = []
        self.modules: list[str] = []
        self.in_memory: list[str] = []
        self._visited: dict[int, object] = {}

    def visit(self, value: object) -> None:
        if id(value) not in self._visited:
            self._visited[id(value)] = value
            for part in self._parts_of(value):
                self.visit(part)

    def _parts_of(self, value: object) -> Iterable[object]:
        """Records any of the user's code in `value`, and returns the objects that it refers to."""
        if isinstance(value, ModuleType):
            if is_users_module(getattr(value, "__spec__", None)):
                self.modules.append(value.__name__)
            return []
        if isinstance(value, FunctionType):
            return self._parts_of_function(value)
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if inspect.ismethod(value):
            return [value.__func__, value.__self__]
        if isinstance(value, type):
            return self._parts_of_class(value)
        if isinstance(value, dict | list | tuple):
            items = list(value.values() if isinstance(value, dict) else value)
            return items if len(items) <= MOST_ITEMS_SEARCHED else []
        if callable(value) or _is_users_class(type(value)):
            return [type(value), getattr(value, "__dict__", None)]
        return []

    def _parts_of_class(self, kind: type) -> list[object]:
        if not _is_users_class(kind):
            return []
        namespace = vars(sys.modules[kind.__module__])
        if path := _users_file(namespace.get("__file__")):
            self.namespaces.setdefault(path, namespace)
        return [*edits.methods_of(kind), *kind.__bases__]

    def _parts_of_function(self, function: FunctionType) -> list[object]:
        closure = [edits.cell_value(cell) for cell in function.__closure__ or ()]
        referenced = [getattr(function, "__wrapped__", None), function.__defaults__, function.__kwdefaults__, *closure]
        filename = function.__code__.co_filename
        module_file = function.__globals__.get("__file__")
        if module_file and not is_users_path(Path(module_file)):
            return referenced
        path = _users_file(filename) if module_file else None
        if path:
            self.namespaces.setdefault(path, function.__globals__)
            self.functions.append(function)
            return referenced
        if module_file and filename.startswith("<"):
            # Python wrote this function, as it does for a data class, from code in a file that is counted.
            return referenced
        return [*referenced, *self._globals_of_notebook_function(function)]

    def _globals_of_notebook_function(self, function: FunctionType) -> list[object]:
        """Returns the global values that a function without a file reads.

        It also records the function's source and the constants among those values, which take the place of a file.
        """
        steps = [step for code in edits.nested_code(function.__code__) for step in dis.get_instructions(code)]
        try:
            source = inspect.getsource(function)
        except OSError:
            source = repr([(step.opname, step.argval) for step in steps if not inspect.iscode(step.argval)])
        self.in_memory.append(source)
        statements = textwrap.dedent(source).encode()
        self.modules += imported_names(statements)
        self.modules += [step.argval for step in steps if step.opname == "IMPORT_NAME" and step.argval]
        read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
        written = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
        values = {name: function.__globals__[name] for name in sorted((read - written) & function.__globals__.keys())}
        self.in_memory += [f"{name} = {value!r}" for name, value in values.items() if edits.is_constant(value)]
        # `import lab` is enough to reach lab.helper, if another cell has imported that.
        attributes = [node for node in ast.walk(parsed(statements)) if isinstance(node, ast.Attribute)]
        for first, _, rest in (ast.unparse(node).partition(".") for node in attributes):
            if isinstance(values.get(first), ModuleType):
                self.modules.append(f"{values[first].__name__}.{rest}")
        return list(values.values())


def _users_file(filename: str | None) -> Path | None:
    if filename and Path(filename).is_file() and is_users_path(Path(filename)):
        return Path(filename).resolve()
    return None


def _is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return kind.__module__ == "__main__" or is_users_module(getattr(module, "__spec__", None))
