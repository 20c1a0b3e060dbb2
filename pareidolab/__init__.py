"""Psychophysics of face perception: people and machines as observers of the same stimuli.

Each name is imported when it is first used, so that the commands start quickly.
"""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

from pareidolab._version import __version__

# In a clone this folder lacks the stages, which lie beside it. The installed package has them.
__path__ = extend_path(__path__, __name__)

_HOMES = {
    "Study": "api.study",
    "noise": "api.noise",
    "observe": "api.observing",
    "analyze": "api.analysing",
    "power": "api.power",
    "Family": "settings.family",
    "Varies": "design",
    "UserError": "errors",
}
__all__ = ["Family", "Study", "UserError", "Varies", "__version__", "analyze", "noise", "observe", "power"]

if TYPE_CHECKING:
    from pareidolab.api.analysing import analyze
    from pareidolab.api.noise import noise
    from pareidolab.api.observing import observe
    from pareidolab.api.power import power
    from pareidolab.api.study import Study
    from pareidolab.design import Varies
    from pareidolab.errors import UserError
    from pareidolab.settings.family import Family


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pareidolab' has no attribute '{name}'")
    return getattr(import_module(f"pareidolab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
