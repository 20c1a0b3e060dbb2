"""Errors that a user can cause and mend."""

from importlib.util import find_spec

MACHINE = ("torch", "cv2", "onnx", "onnxruntime", "pooch", "safetensors")
EXTRAS = {
    "experiment": ("psychopy",),
    "machine": MACHINE,
    "studies": (*MACHINE, "imagecorruptions", "sklearn", "transformers"),
}


class UserError(Exception):
    """Its message names the file, row or setting and the mend, and is shown without a traceback."""


class NewerFormat(UserError):
    """A file is not damaged, but was written by a later release."""


def require_extra(extra: str) -> None:
    """Stop with the install command if an optional part is not installed."""
    missing = [module for module in EXTRAS[extra] if find_spec(module) is None]
    if missing:
        raise UserError(
            f'This needs {", ".join(missing)}. In the folder of pareidolab\'s source, run: pip install ".[{extra}]"'
        )
