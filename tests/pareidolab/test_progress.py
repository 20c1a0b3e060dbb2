"""What a slow command shows, in a real pseudo-terminal and in a real notebook kernel."""

import os
import re
import subprocess
import sys
import threading

import pytest
from jupyter_client.manager import run_kernel

from pareidolab.work import progress as progress_module
from pareidolab.work.progress import progress, working

SLOW = """
import time
from pareidolab.work.progress import progress, working

with working("Loading [red]x"):
    time.sleep({pause})
    print("a result with :smile: and [bold]brackets")
    for _ in progress(range(4), "Counting", 4):
        time.sleep({pause})
"""
RESULT = "a result with :smile: and [bold]brackets"


def in_terminal(script, stdout=None, columns=100):
    """Returns what the script writes to a terminal, without its colours."""
    pty = pytest.importorskip("pty")
    terminal, its_end = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": str(columns)}
    with subprocess.Popen([sys.executable, "-c", script], stdout=stdout or its_end, stderr=its_end, env=environment):
        os.close(its_end)
        written = b""
        try:
            while chunk := os.read(terminal, 4096):
                written += chunk
        except OSError:
            # Linux reports the end of a terminal as an error.
            pass
    os.close(terminal)
    return re.sub(r"\x1b\[[\d;]*m", "", written.decode())


def test_a_terminal_shows_the_innermost_step_and_the_line_is_erased_at_the_end():
    written = in_terminal(SLOW.format(pause=1))
    assert re.search(r"Loading \[red\]x .* 00:0\d so far", written)
    assert re.search(r"Counting .* [23] of 4, about 00:0\d left", written)
    assert f"\x1b[2K{RESULT}\r\n" in written
    after_the_last_line = written.rpartition("Counting")[2]
    erase_line, show_cursor = "\x1b[2K", "\x1b[?25h"
    assert erase_line in after_the_last_line
    assert show_cursor in after_the_last_line


@pytest.mark.parametrize("columns", [40, 80])
def test_the_line_never_wraps_and_leaves_room_for_the_mark_of_ctrl_c(columns):
    long = "Six participants in each of two groups, which makes twelve in total"
    script = f"import time, pareidolab.work.progress as p\nfor _ in p.progress([1], {long!r}, 5000): time.sleep(1.5)"
    drawn = [line for line in re.split(r"\r|\n|\x1b\[[\d?]*\w", in_terminal(script, columns=columns)) if line]
    assert drawn
    assert all(re.fullmatch(r"Six part.* 0 of 5,000, .* so far", line) and len(line) <= columns - 2 for line in drawn)


def test_the_time_left_does_not_count_a_slow_start(monkeypatch):
    monkeypatch.setattr(progress_module.time, "monotonic", lambda: 110)
    assert progress_module.Step("", 101, done=11, first_done_at=100).state(110) == "11 of 101, about 01:30 left"


def test_output_that_is_sent_to_a_file_arrives_there_without_the_progress(tmp_path):
    with (tmp_path / "out.txt").open("w") as file:
        written = in_terminal(SLOW.format(pause=1), stdout=file)
    assert (tmp_path / "out.txt").read_text() == RESULT + "\n"
    assert ("Counting" in written, RESULT in written) == (True, False)


def test_after_an_error_in_a_loop_the_line_is_erased_before_the_message():
    script = SLOW.format(pause=0).replace(
        "for _ in", "kept = progress(range(2), 'Counting', 2); next(kept)\n    for _ in"
    )
    written = in_terminal(script + "        time.sleep(1)\n        raise SystemExit('It failed.')")
    assert "Counting" in written
    assert written.endswith("\x1b[2KIt failed.\r\n")


def test_a_log_gets_a_plain_line_only_after_a_long_time(monkeypatch, capsys):
    assert list(progress("ab", "Quick", 2)) == ["a", "b"]
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress_module, "LOGGED_S", 0.01)
    logged = ""
    for _ in progress(range(10_000), "Slow", 10_000):
        threading.Event().wait(0.01)
        if "left\n" in (logged := logged + capsys.readouterr().err):
            break
    assert re.search(r"^Slow: \d+ of 10,000, about [\d:]+ left$", logged, re.MULTILINE)


def test_the_other_processes_of_torchrun_show_nothing(monkeypatch, capsys):
    monkeypatch.setattr(progress_module, "LOGGED_S", 0.01)
    monkeypatch.setenv("RANK", "1")
    with working("Slow"):
        threading.Event().wait(0.2)
    assert capsys.readouterr() == ("", "")


def test_a_notebook_shows_one_line_that_is_emptied_at_the_end(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    messages = []
    with run_kernel() as kernel:
        reply = kernel.execute_interactive(SLOW.format(pause=1.2), output_hook=messages.append, timeout=120)
    assert reply["content"]["status"] == "ok"
    streams = [message["content"] for message in messages if message["msg_type"] == "stream"]
    assert ({each["name"] for each in streams}, "".join(each["text"] for each in streams)) == (
        {"stdout"},
        RESULT + "\n",
    )
    shown = [message for message in messages if message["msg_type"].endswith("display_data")]
    assert [message["msg_type"] for message in shown] == ["display_data"] + ["update_display_data"] * (len(shown) - 1)
    texts = [message["content"]["data"]["text/plain"] for message in shown]
    assert any(re.match("Counting: [0-3] of 4", text) for text in texts)
    assert texts[-1] == ""
