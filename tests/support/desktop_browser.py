"""A browser that nothing controls but the keys and mouse of a virtual screen."""

import http.client
import json
import os
import signal
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

from support.browser import QUIET
from support.virtual_lab import PATIENCE_S, running, wait_for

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
    as_root = ["--no-sandbox", "--test-type"] if os.geteuid() == 0 else []
    own = [f"--user-data-dir={profile}", f"--force-device-scale-factor={ratio}", "--no-first-run", "--disable-gpu"]
    return ["chromium", *QUIET, *as_root, *own, "--start-maximized", link]


def firefox_command(link, profile, ratio=1):
    profile.mkdir()
    (profile / "user.js").write_text(FIREFOX_PREFERENCES.format(ratio=ratio))
    return ["firefox-esr", "--no-remote", "--profile", profile, link]


@contextmanager
def _on_a_desktop(lab, command):
    quiet = {"env": lab.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running(["openbox"], **quiet), running(command, start_new_session=True, **quiet) as browser:
        try:
            yield
        finally:
            os.killpg(browser.pid, signal.SIGKILL)


@contextmanager
def at_the_first_trial(lab, command):
    """Clicks through the screens before it, of a study that asks nothing about the person."""
    with _on_a_desktop(lab, command):
        wait_for(lambda: _click_on(lab), "the instructions")
        wait_for(lambda: lab.press("space") or time.sleep(0.5) or not lab.shows_text(), "the first trial")
        yield


def _click_on(lab):
    screen = lab.screenshot()
    rows, columns = np.nonzero((screen[::4, ::4] == BUTTON_COLOUR).all(axis=2))
    if len(rows) > 50:
        lab.click(4 * int(np.median(columns)), 4 * int(np.median(rows)))
        lab.call("xdotool", "mousemove", "5", "500")
    time.sleep(0.2)
    return (screen[[1, -1], [1, -1]] == 128).all() and lab.shows_text()


class Tab:
    """Reads a page through Chromium's debugging port. Playwright would only pretend to enter full screen."""

    def __init__(self, socket, link):
        self.socket, self.link = socket, link

    def call(self, method, **parameters):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        return json.loads(self.socket.recv(PATIENCE_S)).get("result", {})

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression).get("result", {}).get("value")

    def open(self, query):
        self.call("Page.navigate", url=self.link + query)
        wait_for(lambda: self.evaluate("location.search") == query, "the new page")

    def wait_for(self, *screens):
        wait_for(lambda: self.evaluate("document.body?.dataset.screen") in screens, screens)

    def wait_for_trial(self, trial):
        wait_for(lambda: self.evaluate("document.body.dataset.trial") == str(trial), f"trial {trial}")


@contextmanager
def watched_chromium(lab, link, profile):
    """Chromium in a real window. A test reads the page through the tab, and acts with the lab's keys and mouse."""
    with _on_a_desktop(lab, [*chromium_command(link, profile), "--remote-debugging-port=0"]):
        port_file = profile / "DevToolsActivePort"
        port = wait_for(lambda: port_file.exists() and port_file.read_text().partition("\n")[0], "Chromium")

        def tab_address():
            with closing(http.client.HTTPConnection("127.0.0.1", int(port))) as connection:
                connection.request("GET", "/json")
                tabs = json.load(connection.getresponse())
            return next((tab["webSocketDebuggerUrl"] for tab in tabs if tab["url"] == link), None)

        with connect(wait_for(tab_address, "the tab"), proxy=None) as socket:
            yield Tab(socket, link)


def webkit_command(link):
    """The browser that comes with WebKitGTK, which is Safari's engine."""
    return [max(Path("/usr/lib").glob("*/webkit2gtk-4.*/MiniBrowser")), link]
