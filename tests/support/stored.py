"""Answers trials in a real window, whichever response a stored study has."""

import time

# Longer than the fastest answer that is analysed.
PAUSE_S = 0.25


def answer_in_window(sitting, trials):
    """Presses until each row is saved, because a press during the fixation cross is ignored."""
    kind = sitting.sidecar()["design"]["response"]["kind"]
    first = len(sitting.rows())
    for index in range(first, first + trials):
        while len(sitting.rows()) <= index:
            assert sitting.process.poll() is None, sitting.output()
            time.sleep(PAUSE_S)
            if kind == "click":
                sitting.lab.click(300 + 10 * index, 250)
                time.sleep(PAUSE_S)
            sitting.lab.press({"yes-no": "fj"[index % 2], "click": "space"}.get(kind, (3 * index + 1) % 10))
            time.sleep(PAUSE_S / 2)
