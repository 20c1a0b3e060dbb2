"""The page in Firefox and WebKitGTK, and behind nginx with the guide's own settings. Run by `make test-browsers`."""

import re
import socket
import subprocess
import time

import numpy as np
import pytest

from pareidolab.responses.click import clicks_in

from support.browser import Visitor, centre_of, planned_pixels, screen_of
from support.desktop_browser import at_the_first_trial, firefox_command, webkit_command
from support.helpers import ROOT, make_study
from support.online import rows_of, served, sidecar_of
from support.virtual_lab import virtual_screen, wait_for

NGINX = """daemon off; pid {folder}/pid; error_log {folder}/errors; events {{}}
http {{ server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate {folder}/cert; ssl_certificate_key {folder}/key;
{location}
}} }}"""
FOUR = {"stimuli": {"filter_widths": [8, 128], "images_per_cell": 2}, "session": {"repetitions": 1}}


@pytest.mark.parametrize(
    ("response", "ratio", "keys", "saved"),
    [
        ("count", 1, "3079", "3079"),
        ("yes-no", 1.25, "fjjf", "0110"),
        ("rating", 1.5, "1928", "1928"),
        ("click", 2, "", "1111"),
    ],
)
def test_firefox(x11, tmp_path, response, ratio, keys, saved):
    apparatus = sit_through(
        tmp_path, lambda link: firefox_command(link, tmp_path / "profile", ratio), response, keys, saved
    )
    assert (apparatus["renderer"].split()[0], apparatus["pixel_ratio"]) == ("Firefox", ratio)


@pytest.mark.parametrize(("response", "keys", "saved"), [("count", "3079", "3079"), ("click", "", "1111")])
def test_webkit(x11, tmp_path, response, keys, saved):
    assert sit_through(tmp_path, webkit_command, response, keys, saved)["renderer"].split()[0] == "Safari"


def sit_through(tmp_path, command_for, response, keys, saved):
    """A whole session, in which each image must be exact. The browser is zoomed during the second trial."""
    study = make_study(tmp_path / "study", **FOUR, trial={"response": response}, online={"ask_gender": False})
    with (
        served(study) as server,
        virtual_screen(tmp_path, 1600, 1400) as lab,
        at_the_first_trial(lab, command_for(server.link)),
    ):
        for index in range(4):
            pixels = planned_pixels(study, index + 1)
            wait_for_image(lab, pixels)
            if index == 1:
                lab.press("ctrl+minus")
                lab.wait_for_text()
                time.sleep(1)
                lab.press("space")
                wait_for_image(lab, pixels)
            if not keys:
                lab.click(288 + 100 * index, 188 + 1023 - index)
            lab.press(keys[index] if keys else "space")
        wait_for(lambda: sidecar_of(study)["status"] == "complete", "the end")
    rows, apparatus = rows_of(study), sidecar_of(study)["apparatus"]
    assert rows["response"].tolist() == list(saved)
    assert rows["interruptions"].tolist() == list("0100")
    assert (apparatus["fullscreen"], apparatus["screen_px"]) == (True, [1600, 1400])
    if not keys:
        places = np.concatenate([clicks_in(cell)[:, :2] for cell in rows["clicks"]])
        np.testing.assert_allclose(places, [[100 * index + 0.5, 1023.5 - index] for index in range(4)], atol=1)
    return apparatus


def wait_for_image(lab, pixels):
    wait_for(lambda: np.array_equal(centre_of(lab.screenshot(), 1024, 1024), pixels), "the image")
    time.sleep(0.2)


def test_https_under_a_sub_path(chromium, tmp_path):
    study = make_study(tmp_path / "study", **FOUR, online={"completion_code": "C0FFEE"})
    certificate = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*certificate, "-keyout", "key", "-out", "cert"], cwd=tmp_path, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    location = re.search(r"(?s)    location /faces/ \{.*?\}", (ROOT / "docs/online.md").read_text("utf-8"))[0]
    with served(study) as server:
        location = location.replace(":8000", f":{server.port}")
        (tmp_path / "nginx.conf").write_text(NGINX.format(folder=tmp_path, port=port, location=location))
        with (
            subprocess.Popen(["/usr/sbin/nginx", "-c", tmp_path / "nginx.conf"]) as nginx,
            chromium.new_context(ignore_https_errors=True, **screen_of()) as context,
        ):
            try:
                wait_for((tmp_path / "pid").exists, "nginx")
                visitor = Visitor(context, f"https://127.0.0.1:{port}/faces?PROLIFIC_PID=abc")
                visitor.join()
                visitor.start()
                visitor.answer([1, 2])
                server.kill()
                visitor.answer([3, 4])
                visitor.page.wait_for_selector("text=no connection")
                server.start()
                visitor.wait_for("end")
                assert "C0FFEE" in visitor.words()
            finally:
                nginx.terminate()
    assert rows_of(study)["response"].tolist() == list("1234")
    assert ",abc," in (study.folder / "online/recruitment.csv").read_text()
