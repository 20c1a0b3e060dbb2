"""Computes the checksum that identifies a user's model."""

import hashlib
import inspect
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pareidolab.machine_observer.observers.user_code.imports import SourceFile


@dataclass(frozen=True)
class UserCode:
    """A user's function, with the code that it depends on.

    `call` runs the function. `files` are its source files. `in_memory` describes the code and values that are in no
    file, as in a notebook.
    """

    function: Callable[..., Any]
    call: Callable[..., Any]
    files: Sequence[SourceFile]
    in_memory: Sequence[str] = ()

    @property
    def sha256(self) -> str:
        """The model's checksum. It is the file's checksum for a model in one file, and otherwise covers all parts."""
        parts = [*(file.content for file in self.files), *(text.encode() for text in self.in_memory)]
        arguments = _bound_arguments(self.function)
        if len(parts) <= 1:
            return _sha256((parts[0] if parts else _defining_code(self.function)) + arguments.encode())
        for folder in {file.path.parent for file in self.files if not file.module}:
            arguments = arguments.replace(folder.as_posix(), "").replace(repr(str(folder))[1:-1], "")
        files = sorted((file.module, _sha256(_with_line_feeds(file.content))) for file in self.files)
        return _sha256(json.dumps([files, sorted(self.in_memory), arguments]).encode())

    @property
    def partial_sha256s(self) -> frozenset[str]:
        """The checksums of the defining file alone, with either kind of line end.

        Release 0.2.0 recorded one of these. A sweep that has one may be this model's, but the checksum cannot prove it.
        """
        code = _defining_code(self.function)
        forms = (code, _with_line_feeds(code), _with_line_feeds(code).replace(b"\n", b"\r\n"))
        return frozenset(_sha256(form + _bound_arguments(self.function).encode()) for form in forms)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest() if content else ""


def _with_line_feeds(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")


def _bound_arguments(function: Callable[..., Any]) -> str:
    """Returns the arguments of a functools.partial as text, without memory addresses, which differ in every run."""
    if not isinstance(function, partial):
        return ""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr((function.args, function.keywords)))


def _defining_code(function: Callable[..., Any]) -> bytes:
    """Returns the whole file that defines the function, or only the function's source if it has no file."""
    inner = function.func if isinstance(function, partial) else function
    defined = inner if inspect.isroutine(inner) else type(inner)
    with suppress(TypeError, OSError):
        path = Path(inspect.getfile(defined))
        return path.read_bytes() if path.is_file() else inspect.getsource(defined).encode()
    return b""
