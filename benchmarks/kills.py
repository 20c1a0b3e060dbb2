"""Kills real sessions at random moments, resumes each, and checks that nothing is lost or doubled.

python benchmarks/kills.py [--kills 50] [--seed 0]
"""

import argparse
import random
import signal
import tempfile
import threading
from collections import Counter
from pathlib import Path

from pareidolab.stimuli.build import build_stimuli
from pareidolab.study import StudyFolder

from support.virtual_lab import virtual_screen


def key_for(index):
    return index * 7 % 10


def play_until_killed(lab, folder, participant, number, rng):
    """Returns the sitting, and how many trials are known to have been followed by another on screen."""
    followed = 0
    with lab.session(folder, participant) as sitting:
        killer = threading.Timer(rng.uniform(0, 1.5), sitting.process.send_signal, [number])
        if rng.random() < 0.2:
            # Some kills fall while the files are first written or the resume is recorded.
            events = len(sitting.sidecar()["events"]) if sitting.path.exists() else 0
            sidecar = sitting.path.with_suffix(".json")
            sitting.wait(lambda: sidecar.exists() and len(sitting.sidecar()["events"]) > events, "the start")
            killer.interval = rng.uniform(0, 0.02)
        else:
            sitting.wait(lab.shows_text, "the first screen")
        killer.start()
        try:
            sitting.start()
            for index in range(len(sitting.rows()), len(sitting.sidecar()["trial_order"])):
                sitting.wait_for_trial(index)
                followed = index
                lab.press(key_for(index))
        except RuntimeError:
            pass
        killer.join()
        assert "Traceback" not in sitting.output()
    return sitting, followed


def check(sitting, order, followed):
    rows = sitting.rows()
    assert sitting.sidecar()["trial_order"] == order, "the order changed"
    assert len(rows) >= followed, "a trial was lost"
    expected = [(str(t["trial"]), t["stimulus"], str(key_for(i))) for i, t in enumerate(order[: len(rows)])]
    assert [(row["trial"], row["stimulus"], row["response"]) for row in rows] == expected, "a trial is wrong"


def run_kills(lab, folder, kills, rng):
    """Returns counts of what happened; raises if any check fails."""
    tally, orders, person = Counter(), {}, 1
    for kill in range(kills):
        number = (signal.SIGKILL, signal.SIGTERM)[kill % 2]
        sitting, followed = play_until_killed(lab, folder, f"p{person}", number, rng)
        check(sitting, orders.setdefault(person, sitting.sidecar()["trial_order"]), followed)
        tally[number.name] += 1
        if kill == kills - 1 or len(orders[person]) - len(sitting.rows()) < 30:
            if sitting.sidecar()["status"] != "complete":
                with lab.session(folder, f"p{person}") as sitting:
                    remaining = range(len(sitting.rows()), len(orders[person]))
                    if remaining:
                        sitting.start()
                    sitting.answer(*map(key_for, remaining))
                    sitting.finish()
            check(sitting, orders[person], len(orders[person]))
            tally.update({"sessions completed": 1, "trials": len(orders[person])})
            person += 1
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, virtual_screen(scratch) as lab:
        study = StudyFolder.create(Path(scratch) / "study")
        study.change({"stimuli": {"size_px": 512}})
        build_stimuli(StudyFolder.open(study.folder))
        tally = run_kills(lab, study.folder, options.kills, random.Random(options.seed))
    print(f"{dict(tally)}: none lost, none doubled, order unchanged")
