"""Whole sessions in a real PsychoPy window, played with real key events."""

import random
import resource
import signal
import sys
import time

import numpy as np
import pytest

from kills import run_kills
from support.helpers import change, command, make_study
from support.virtual_lab import virtual_screen, wait_for

# X key codes, which name a physical key whatever the layout and NumLock.
KEYPAD = [90, 87, 88, 89, 83, 84, 85, 79, 80, 81]
TOP_ROW = [19, 10, 11, 12, 13, 14, 15, 16, 17, 18]


def responses(sitting):
    return [int(row["response"]) for row in sitting.rows()]


def events(sitting):
    return [event["event"] for event in sitting.sidecar()["events"]]


@pytest.mark.slow
def test_all_270_trials_show_the_png_exactly_and_record_the_keys_pressed(x11, tmp_path):
    study = make_study(tmp_path / "study", stimuli={"seed_groups": ["A"]})
    rng = random.Random(1)
    digits = [rng.randrange(10) for _ in range(270)]
    with virtual_screen(tmp_path, 1280, 1024) as lab, lab.session(study.folder, "007") as sitting:
        sitting.start()
        sitting.wait_for_trial(0)
        screen = lab.screenshot()
        assert (screen[:, 128:1152] == sitting.pixels(0)[..., None]).all()
        assert (np.delete(screen, np.s_[128:1152], axis=1) == 128).all()
        # Each answer waits until the screen equals that trial's PNG.
        sitting.answer(*(rng.choice([TOP_ROW, KEYPAD])[digit] for digit in digits))
        assert "Saved 270 of 270" in sitting.finish()
    rows = sitting.rows()
    assert responses(sitting) == digits
    assert [row["trial"] for row in rows] == [str(n) for n in range(1, 271)]
    assert {row["participant"] for row in rows} == {"007"}
    assert len({(row["stimulus"], row["repetition"]) for row in rows}) == 270
    assert all(float(row["rt"]) > 0 for row in rows)
    assert sitting.process.returncode == 0


@pytest.mark.slow
def test_awkward_keys_give_the_right_record(lab, small_study):
    study = change(small_study, session={"blank_s": 1.0})
    lab.call("setxkbmap", "fr")
    with lab.session(study.folder, "p1") as sitting:
        sitting.start()
        sitting.answer(TOP_ROW[3])  # a quotation mark on AZERTY
        lab.press(TOP_ROW[8])  # in the blank, before the next onset
        sitting.answer(KEYPAD[1])  # End, with NumLock off
        sitting.wait_for_trial(2)
        lab.call("xdotool", "keydown", str(TOP_ROW[5]))
        sitting.wait_for_trial(3)
        time.sleep(1)  # long enough for the held key to repeat
        lab.call("xdotool", "keyup", str(TOP_ROW[5]))
        lab.press("Return", "Tab", "space", "Num_Lock")
        sitting.answer(KEYPAD[7])
        sitting.wait_for_trial(4)
        lab.press(TOP_ROW[2], TOP_ROW[6])  # a roll over two keys
        sitting.wait_for_trial(5)
        sitting.answer(TOP_ROW[0])
        sitting.finish()
    assert responses(sitting) == [3, 1, 5, 7, 2, 0]
    assert float(sitting.rows()[3]["rt"]) > 1


@pytest.mark.slow
def test_escape_asks_first_and_the_session_resumes(lab, small_study):
    with lab.session(small_study.folder, "Ann", "--gender", "Female") as sitting:
        sitting.start()
        sitting.answer(1)
        sitting.wait_for_trial(1)
        lab.press("Escape")
        lab.wait_for_text()
        lab.press("space")
        sitting.answer(2)
        twin = command("pareidolab", "run", "--participant", "ann", cwd=small_study.folder, env=lab.env)
        assert "being run right now" in twin.stderr
        lab.press("Escape")
        lab.wait_for_text()
        lab.press("y")
        assert "Saved 2 of 6" in sitting.output()
    order = sitting.sidecar()["trial_order"]
    assert sitting.sidecar()["status"] == "aborted"
    with sitting.path.open("a") as file:
        file.write("Ann,human,A,female,full,3,1,A_w")

    with lab.session(small_study.folder, "Ann") as sitting:
        sitting.start()
        sitting.answer(3, 4, 5, 6)
        sitting.finish()
    assert responses(sitting) == [1, 2, 3, 4, 5, 6]
    assert [row["stimulus"] for row in sitting.rows()] == [trial["stimulus"] for trial in order]
    assert [row["interruptions"] for row in sitting.rows()] == list("011000")
    assert {row["gender"] for row in sitting.rows()} == {"female"}
    assert events(sitting) == ["started", "stopped", "torn_line_removed", "resumed", "completed"]


@pytest.mark.slow
def test_kills_lose_nothing(lab, tmp_path):
    study = make_study(tmp_path / "study", stimuli={"size_px": 128, "images_per_cell": 3}, session={"repetitions": 2})
    tally = run_kills(lab, study.folder, 4, random.Random(3))
    assert tally["SIGKILL"] == tally["SIGTERM"] == 2
    assert tally["trials"] == 54 * tally["sessions completed"] > 0


def test_practice_pause_and_break(lab, small_study):
    text = {"instructions": "Zählen Sie die Gesichter {0}.\nשש", "pause": "{done} / {total} Pause, Pause"}
    study = change(small_study, session={"practice_trials": 1, "break_every": 4}, text=text)
    with lab.session(study.folder, "p1") as sitting:
        sitting.start()
        wait_for(lambda: not lab.shows_text(), "the practice image")
        time.sleep(0.2)
        lab.press(9)
        sitting.start()
        sitting.answer(1)
        sitting.wait_for_trial(1)
        lab.press("p")
        lab.wait_for_text()
        lab.press(8, "space")
        sitting.answer(2, 3, 4)
        sitting.start()
        sitting.answer(5, 6)
        sitting.finish()
    assert responses(sitting) == [1, 2, 3, 4, 5, 6]
    assert events(sitting) == ["started", "practised", "pause", "continued", "break", "continued", "completed"]
    assert sitting.sidecar()["events"][1]["answers"][0]["response"] == 9


def test_the_trial_waits_after_the_image_has_gone_and_until_its_deadline(lab, small_study):
    study = change(small_study, trial={"exposure_s": 0.4, "deadline_s": 1.5})
    with lab.session(study.folder, "p1") as sitting:
        sitting.start()
        sitting.wait_for_trial(0)
        wait_for(lambda: np.ptp(lab.screenshot()) == 0, "the grey")
        lab.press(4)
        sitting.wait_for_trial(2)
    answered, missed = sitting.rows()
    assert (answered["response"], missed["response"], missed["rt"]) == ("4", "", "")
    assert float(answered["rt"]) > float(answered["measured_exposure_s"]) == pytest.approx(0.4, abs=0.05)


@pytest.mark.slow
def test_a_full_disk_stops_the_session_at_that_trial(lab, small_study):
    with lab.session(small_study.folder, "p1") as sitting:
        sitting.start()
        sitting.answer(1, 2)
        room = sitting.path.stat().st_size + 20
        resource.prlimit(sitting.process.pid, resource.RLIMIT_FSIZE, (room, room))
        sitting.wait_for_trial(2)
        lab.press(3)
        message = sitting.output()
    assert sitting.process.returncode == 1
    assert "Trial 3 could not be saved" in message
    assert "Traceback" not in message
    with lab.session(small_study.folder, "p1") as sitting:
        sitting.start()
        sitting.answer(4, 5, 6, 7)
        sitting.finish()
    assert responses(sitting) == [1, 2, 4, 5, 6, 7]


def test_a_calibrated_monitor_gives_gamma_and_degrees(lab, small_study):
    monitor = "Monitor('booth', width=40, distance=57, gamma=2.0)"
    lab.call(sys.executable, "-c", f"from psychopy.monitors import Monitor; m = {monitor}; m.setMeanLum(45); m.save()")
    study = change(small_study, display={"monitor": "booth"})
    with lab.session(study.folder, "p1") as sitting:
        sitting.start()
        linearised = np.rint(255 * np.sqrt(sitting.pixels(0) / 255)).astype(np.uint8)
        sitting.wait(lambda: lab.shows(linearised), "the gamma-corrected image")
        assert lab.screenshot()[0, 0].tolist() == [181] * 3
        sitting.process.send_signal(signal.SIGTERM)
        sitting.output()
    apparatus = sitting.sidecar()["apparatus"]
    assert apparatus["image_deg"] == pytest.approx(np.degrees(2 * np.arctan(16 / 57)), abs=1e-3)
    assert (apparatus["calibrated"], apparatus["gamma"], apparatus["luminance_cd_m2"]) == (True, [2.0] * 3, 45)
    assert sitting.sidecar()["events"][-1]["reason"] == "SIGTERM"


def test_an_uncalibrated_session_says_so_and_imports_nothing_heavy(lab, small_study):
    script = (
        "import atexit, sys; from pareidolab.commands.main import main; "
        "heavy = {'torch', 'cv2', 'pingouin', 'statsmodels'}; "
        "atexit.register(lambda: print('heavy:', sorted(heavy & set(sys.modules)))); main()"
    )
    run = [sys.executable, "-c", script, "run", "--participant", "p1"]
    with lab.session(small_study.folder, "p1", command=run) as sitting:
        sitting.start()
        sitting.answer(*range(6))
        assert "heavy: []" in sitting.finish()
    apparatus = sitting.sidecar()["apparatus"]
    assert (apparatus["calibrated"], apparatus["image_deg"], apparatus["image_px"]) == (False, None, 512)


def test_a_broken_keyboard_back_end_is_refused(lab, small_study, tmp_path):
    (tmp_path / "psychtoolbox.py").write_text("raise ImportError('libjack.so.0: cannot open')")
    env = lab.env | {"PYTHONPATH": str(tmp_path)}
    done = command("pareidolab", "run", "--participant", "p1", cwd=small_study.folder, env=env)
    assert done.returncode == 1
    assert "keys would be missed" in done.stderr
    assert not list(small_study.sessions.glob("p1*"))


def test_no_display_is_a_plain_error(small_study):
    done = command("pareidolab", "run", "--participant", "p1", cwd=small_study.folder, env={"HOME": small_study.folder})
    assert "No window can be opened" in done.stderr


def test_a_gamma_grid_is_inverted_for_each_gun(tmp_path):
    script = """
import numpy as np
from psychopy.monitors import Monitor
from pareidolab.experiment.psychopy.calibration import read_calibration
from pareidolab.settings.common import DisplaySettings

monitor = Monitor("booth")
monitor.setGammaGrid(np.array([[0, 100, 2.2], [0, 30, 2.0], [0, 60, 2.2], [0, 10, 2.4]]))
monitor.setLineariseMethod(1)
monitor.save()
calibration = read_calibration(DisplaySettings(monitor="booth"), (800, 600))
print("found", *calibration.lookup[64], calibration.luminance_cd_m2)
"""
    done = command("python", "-c", script, cwd=tmp_path, env={"HOME": tmp_path})
    expected = [*(255 * (64 / 255) ** (1 / gamma) for gamma in (2.0, 2.2, 2.4)), 100 * 128 / 255]
    assert list(map(float, done.stdout.partition("found")[2].split()[:4])) == pytest.approx(expected, abs=0.6)
