"""How often one address, or one participant, may ask for something."""

import time
from collections import OrderedDict

from pareidolab.experiment.browser.records import Refusal

MOST_REMEMBERED = 20_000


class Allowance:
    """Each caller has `burst` to spend, and regains `per_s` of it each second."""

    def __init__(self, burst: float, per_s: float) -> None:
        self.burst, self.per_s = burst, per_s
        self._left: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def spend(self, caller: str) -> None:
        now_s = time.monotonic()
        left, then_s = self._left.pop(caller, (self.burst, now_s))
        left = min(self.burst, left + (now_s - then_s) * self.per_s)
        self._left[caller] = (left - 1 if left >= 1 else left), now_s
        if len(self._left) > MOST_REMEMBERED:
            self._left.popitem(last=False)
        if left < 1:
            raise Refusal("too_often")
