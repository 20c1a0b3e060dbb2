"""A browser that nothing controls but the keys and mouse of a virtual screen."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np

from support.browser import QUIET
from support.virtual_lab import running, wait_for

BUTTON_COLOUR = (0x27, 0x55, 0x7D)
FIREFOX_PREFERENCES = """
user_pref("layout.css.devPixelsPerPx", "{ratio}");
user_pref("full-screen-api.warning.timeout", 0);
user_pref("browser.aboutwelcome.enabled", false);
user_pref("browser.preonboarding.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
"""


def chromium_command(link, profile, ratio=1):
    as_root = ["--no-sandbox", "--test-type"] * (os.geteuid() == 0)
    own = [f"--user-data-dir={profile}", f"--force-device-scale-factor={ratio}", "--no-first-run", "--disable-gpu"]
    return ["chromium", *QUIET, *as_root, *own, "--start-maximized", link]


def firefox_command(link, profile, ratio=1):
    profile.mkdir()
    (profile / "user.js").write_text(FIREFOX_PREFERENCES.format(ratio=ratio))
    return ["firefox-esr", "--no-remote", "--profile", profile, link]


@contextmanager
def at_the_first_trial(lab, command):
    """Clicks through the screens before it, of a study that asks nothing about the person."""
    quiet = {"env": lab.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running(["openbox"], **quiet), running(command, start_new_session=True, **quiet) as browser:
        try:
            wait_for(lambda: _click_on(lab), "the instructions")
            wait_for(lambda: lab.press("space") or time.sleep(0.5) or not lab.shows_text(), "the first trial")
            yield
        finally:
            os.killpg(browser.pid, signal.SIGKILL)


def _click_on(lab):
    screen = lab.screenshot()
    rows, columns = np.nonzero((screen[::4, ::4] == BUTTON_COLOUR).all(axis=2))
    if len(rows) > 50:
        lab.click(4 * int(np.median(columns)), 4 * int(np.median(rows)))
        lab.call("xdotool", "mousemove", "5", "500")
    time.sleep(0.2)
    return (screen[[1, -1], [1, -1]] == 128).all() and lab.shows_text()
