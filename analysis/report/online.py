"""What the Method says about sessions from a browser, in any paradigm."""

from collections import Counter
from collections.abc import Sequence

from pareidolab.analysis.report.wording import series
from pareidolab.console import plural
from pareidolab.sessions.reading.online_sizes import field_sizes_px
from pareidolab.sessions.session import Session

LEAVING = ("left_window", "left_full_screen")


def online_sentences(people: Sequence[Session]) -> str:
    """Returns the Method's paragraph about the online sessions, which is empty if there were none."""
    online = [person for person in people if person.is_online]
    if not online:
        return ""
    who = "All sessions were" if len(online) == len(people) else f"Of {len(people):,} sessions, {len(online):,} were"
    sentences = [f"{who} run online, in the participant's own browser and on an uncalibrated screen."]
    sidecars = [person.sidecar for person in online if person.sidecar]
    screens = [sidecar.apparatus for sidecar in sidecars if sidecar.apparatus]
    if len(screens) == len(online):
        browsers = Counter(screen.renderer.split(" on ")[0].rstrip(" 0123456789") for screen in screens)
        sentences.append(f"The browsers were {series([f'{name} ({n})' for name, n in browsers.most_common()])}.")
        if distances := sorted({f"{screen.asked_distance_cm:g}" for screen in screens if screen.asked_distance_cm}):
            sentences.append(
                "Sizes in degrees are nominal: participants scaled the screen with a bank card, and were asked to sit "
                f"at {' or '.join(distances)} cm."
            )
        elif sides := [side for person in online for sizes in field_sizes_px(person) for side in sizes]:
            span = " to ".join(dict.fromkeys(map(str, (min(sides), max(sides)))))
            sentences.append(f"A full-field image spanned {span} device pixels.")
        left = sum(any(event["event"] in LEAVING for event in sidecar.events) for sidecar in sidecars)
        sentences.append(f"The window or full screen was left at least once in {plural(left, 'session')}.")
    return " ".join(sentences)
