"""Psychophysics of face perception: participants and models as observers of the same stimuli.

The public names are listed in __init__.pyi. Each is imported when it is first used, so that commands start quickly.
"""

from pathlib import Path

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# In a clone, links in this folder lead to the top-level folders. On Windows, Git stores those links as text files,
# so Python must look for the folders beside this one.
if not (Path(__file__).parent / "stimuli").is_dir():
    __path__.append(str(Path(__file__).parent.parent))
