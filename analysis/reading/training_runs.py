"""Training runs of one model are the participants of a machine experiment."""

import re
from collections import defaultdict
from collections.abc import Sequence

from pareidolab.sessions.machines import settings_of
from pareidolab.sessions.session import Session

RUN_IN_NAME = re.compile(r"[\W_]*(run|seed)?[\W_]*\d+$")
OF_ONE_RUN = ("weights_sha256", "training_seed")


def models_of_runs(machines: Sequence[Session]) -> dict[str, str]:
    """Finds the sessions of models that differ only in their training seed, and returns each one's group name."""
    alike = defaultdict(list)
    for session in machines:
        settings = settings_of(session.parts[0]) if session.parts else {}
        if "training_sha256" in settings:
            shared = sorted((name, str(value)) for name, value in settings.items() if name not in OF_ONE_RUN)
            alike[tuple(shared)].append((session.participant, settings["training_seed"]))
    names: dict[str, str] = {}
    for runs in alike.values():
        if len({seed for _, seed in runs}) == len(runs) > 1:
            first, _, label = min(runs)[0].partition(" (")
            name = f"{RUN_IN_NAME.sub('', first) or first} runs"
            if label:
                name += f" ({label}"
            name = f"{name} like {first}" if name in names.values() else name
            names |= {participant: name for participant, _ in runs}
    return names
