"""What is needed only to resume sessions that were begun with an earlier release."""

import math
import sys

from pareidolab.formats.apparatus import Apparatus


def was_stretched_by_windows(before: Apparatus, now: Apparatus) -> bool:
    """Returns whether the image is as large as it was in release 0.1.0, although it now has more pixels.

    That release let Windows draw a smaller picture and stretch it over the screen.
    """
    is_from_0_1_0 = "rescaled_by_system" not in before.model_fields_set
    share_before, share_now = (apparatus.image_px / apparatus.screen_px[1] for apparatus in (before, now))
    return sys.platform == "win32" and is_from_0_1_0 and math.isclose(share_before, share_now, rel_tol=0.01)
