"""Limits how often one address, or one participant, may make a request."""

import math
import time
from collections import Counter, OrderedDict
from collections.abc import Callable

from pareidolab.experiment.browser.page_records import Refusal
from pareidolab.settings.online import OnlineSettings

MOST_REMEMBERED = 20_000
# Unless joins_per_address is set, one address gets this many places in an hour, and this share of all places.
USUAL_JOINS_PER_HOUR = 10
USUAL_SHARE_OF_PLACES = 0.25
# However small the study is, a household may take part.
HOUSEHOLD = 4


class Allowance:
    """A token bucket. Each caller may make `burst` requests at once, and regains `per_s` requests each second."""

    def __init__(self, burst: float, per_s: float) -> None:
        self.burst, self.per_s = burst, per_s
        self._left: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def left_for(self, caller: str) -> float:
        now_s = time.monotonic()
        left, then_s = self._left.get(caller, (self.burst, now_s))
        return min(self.burst, left + (now_s - then_s) * self.per_s)

    def spend(self, caller: str) -> None:
        left = self.left_for(caller)
        self._left[caller] = (left - 1 if left >= 1 else left), time.monotonic()
        self._left.move_to_end(caller)
        if len(self._left) > MOST_REMEMBERED:
            self._left.popitem(last=False)
        if left < 1:
            raise Refusal("too_often")


class AddressLimit:
    """Keeps one address from filling the study. Addresses stay in memory, and are neither stored nor printed."""

    def __init__(self, online: OnlineSettings, tell: Callable[[str], object]) -> None:
        per_hour = online.joins_per_address or USUAL_JOINS_PER_HOUR
        self._hourly = Allowance(per_hour, per_hour / 3600)
        usual_most = max(HOUSEHOLD, int(USUAL_SHARE_OF_PLACES * online.max_participants))
        self._most_in_all = math.inf if online.joins_per_address else usual_most
        self._joined: Counter[str] = Counter()
        self._tell, self._told = tell, set[str]()

    def require_room(self, address: str) -> None:
        if self._hourly.left_for(address) >= 1 and self._joined[address] < self._most_in_all:
            return
        if address not in self._told:
            self._told.add(address)
            self._tell(
                f"One address has taken {self._joined[address]} places, so newcomers from it are being turned away. "
                "If they are a class, raise joins_per_address under [online] and restart. If they are not in one "
                "place, make sure that your proxy sends X-Forwarded-For, as in docs/online.md."
            )
        raise Refusal("crowded")

    def count(self, address: str) -> None:
        self._hourly.spend(address)
        self._joined[address] += 1
