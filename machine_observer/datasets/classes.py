"""Decides which classes of a data set's boxes are faces."""

import re
from collections.abc import Iterable

NOT_A_FACE = re.compile(
    r"(?<![a-z])(non?|not|without)[\W_]*(a[\W_]+)?face|(sur|inter|type|pre)face|face[\W_]*(less|free)"
)


def face_classes(names: Iterable[str]) -> set[str]:
    """Returns the class names that contain "face", or all of the names if none does.

    A name such as "non-face" or "surface" never counts.
    """
    candidates = {name for name in names if not NOT_A_FACE.search(name.lower())}
    return {name for name in candidates if "face" in name.lower()} or candidates
