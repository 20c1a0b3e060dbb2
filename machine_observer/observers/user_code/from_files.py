"""Loads a model that is named as FILE.py:NAME or MODULE:NAME, from its files as they are now.

Python keeps one module of each name for the life of a process. So an edited helper.py would not be read again, and two
models would share the first one's helper.py. Here each model has private copies of the user's modules, which are run
from the same bytes that go into its checksum.
"""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from pareidolab.loading import load_theirs
from pareidolab.machine_observer.observers.user_code.checksum import UserCode
from pareidolab.machine_observer.observers.user_code.imports import SourceFile, with_imported_files
from pareidolab.machine_observer.observers.user_code.user_files import is_users_module


def load_from_files(reference: str) -> UserCode:
    """Loads the function that `reference` names, and finds the user's files that it depends on."""
    source = reference.rpartition(":")[0]
    is_file = source.endswith(".py")
    main_path = Path(source).expanduser().resolve()
    modules = PrivateModules(main_path.parent if is_file else Path.cwd())
    importlib.invalidate_caches()
    with modules.in_use():
        function = load_theirs(reference)
        modules.names |= _loaded_user_modules()
        spec = None if is_file else sys.modules[source].__spec__
        main_files = []
        if is_file:
            main_files = [SourceFile("", main_path, modules.read(main_path))]
        elif spec and spec.has_location and is_users_module(spec):
            main_path = Path(str(spec.origin)).resolve()
            main_files = [SourceFile("", main_path, modules.read(main_path), spec.parent or "")]
        named = modules.imported_from_folder() if is_file else [source, *modules.imported_from_folder()]
        files = with_imported_files(main_files, named, modules.read)
        modules.names |= {file.module for file in files if file.module and file.path.suffix == ".py"}

    def call(*arguments: Any) -> Any:
        with modules.in_use():
            return function(*arguments)

    return UserCode(function, call, files)


def _loaded_user_modules() -> set[str]:
    """Returns the names of the user's loaded modules.

    It leaves out the running script and compiled modules, because neither can be loaded a second time.
    """
    specs = {name: getattr(module, "__spec__", None) for name, module in list(sys.modules.items())}
    return {name for name, spec in specs.items() if _can_be_private(spec)} - {"__main__", "__mp_main__"}


def _can_be_private(spec: ModuleSpec | None) -> bool:
    return spec is not None and is_users_module(spec) and (spec.origin is None or spec.origin.endswith(".py"))


class PrivateModules:
    """One model's copies of the user's modules. While they are in use, this object also finds modules for Python."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names = _loaded_user_modules()
        self._modules: dict[str, ModuleType] = {}
        self._contents: dict[Path, bytes] = {}
        self._inherited_path = list(sys.path)
        self._added_path: list[str] = []

    def read(self, path: Path) -> bytes:
        """Returns the file's contents. Each file is read only once, so that an edit does not affect a long run."""
        if path not in self._contents:
            self._contents[path] = path.read_bytes()
        return self._contents[path]

    def imported_from_folder(self) -> list[str]:
        """Returns the modules in the model's folder that it has imported so far, even by a computed name."""
        specs = {name: getattr(sys.modules.get(name), "__spec__", None) for name in sorted(self.names)}
        paths = {name: Path(spec.origin).resolve() for name, spec in specs.items() if spec and spec.origin}
        return [name for name, path in paths.items() if path.is_relative_to(self.folder)]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Swaps this model's modules into sys.modules for the duration of the `with` block."""
        shared = {name: sys.modules.pop(name) for name in self.names if name in sys.modules}
        sys.modules.update(self._modules)
        borrowed = [folder for folder in dict.fromkeys(map(str, (self.folder, Path.cwd()))) if folder not in sys.path]
        sys.path += borrowed
        self._inherited_path = list(sys.path)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._added_path = self._folders_added_by_model()
            sys.path[:] = [folder for folder in sys.path if folder not in borrowed]
            self._modules = {name: sys.modules.pop(name) for name in self.names if name in sys.modules}
            sys.modules.update(shared)

    def _folders_added_by_model(self) -> list[str]:
        added = [folder for folder in sys.path if folder not in self._inherited_path]
        return list(dict.fromkeys([*added, *self._added_path]))

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Finds a module as Python would, but among the user's modules prefers those that belong to this model."""
        others = (finder for finder in sys.meta_path if not isinstance(finder, PrivateModules))
        specs = (finder.find_spec(name, path, target) for finder in others if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or not is_users_module(spec):
            return spec
        if path is None and spec.has_location:
            nearer = PathFinder.find_spec(name, [*self._folders_added_by_model(), str(self.folder)])
            spec = nearer if nearer and nearer.has_location else spec
        if _can_be_private(spec):
            self.names.add(name)
            if spec.origin:
                spec.loader = _FixedSourceLoader(name, spec.origin, self.read(Path(spec.origin).resolve()))
        return spec


class _FixedSourceLoader(SourceFileLoader):
    """Runs the given bytes, whatever the file or Python's cached bytecode holds by now."""

    def __init__(self, name: str, path: str, content: bytes) -> None:
        super().__init__(name, path)
        self.content = content

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.content, self.path, "exec", dont_inherit=True)
