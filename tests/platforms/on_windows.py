"""A study run by the Windows build, under Wine. `make test-windows` sets that up, and runs this file."""

import subprocess
import time
from contextlib import contextmanager

import pandas as pd
import pytest

from pareidolab.study import StudyFolder

from support.helpers import change, make_study, validate_bids
from support.virtual_lab import running, virtual_screen, wait_for
from wine import ENVIRONMENT, PYTHON

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

WINDOWS_PYTHON = ["wine", PYTHON / "python.exe", "-u"]
STIMULI = {"size_px": 256, "filter_widths": [2, 8, 32], "images_per_cell": 2, "seed": 12}
# Wine needs pipes: it cannot use a file or a terminal of ours as a standard stream.
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "cp1252"}
HOLD_OPEN = "import sys; held = open(sys.argv[1]); print('held'); input()"


def program(name, *arguments):
    module = "analyze" if name == "analyze" else "main"
    words = arguments if name == "analyze" else (name, *arguments)
    return [*WINDOWS_PYTHON, "-c", f"from pareidolab.commands.{module} import main; main()", *words]


class Windows:
    def __init__(self, lab, folder):
        self.lab, self.folder = lab, folder
        self.options = PIPES | {"env": lab.env | ENVIRONMENT, "cwd": folder}

    def succeeds(self, command):
        done = subprocess.run(command, **self.options | {"stdin": None, "input": ""})
        assert done.returncode == 0, done.stdout
        return done.stdout

    def kill_everything(self):
        subprocess.run(["wineserver", "--kill"], env=self.options["env"])

    @contextmanager
    def session(self, participant):
        command = program("run", "--participant", participant, "--windowed")
        with self.lab.session(
            self.folder, participant, command=command, stdin=subprocess.PIPE, encoding="cp1252"
        ) as sitting:
            yield sitting

    @contextmanager
    def holding(self, path):
        with running([*WINDOWS_PYTHON, "-c", HOLD_OPEN, path.relative_to(self.folder)], **self.options) as holder:
            assert holder.stdout.readline().strip() == "held"
            yield
            holder.communicate("\n")


def answer(sitting, *digits):
    """Screenshots are black under Wine, so the session's files say how far it is."""
    for digit in digits:
        done = len(sitting.rows())
        sitting.lab.call("xdotool", "key", "space", "sleep", "1", "key", str(digit))
        sitting.wait(lambda done=done: len(sitting.rows()) > done, f"row {done + 1}")


def wait_for_event(sitting, event):
    path = sitting.path.with_suffix(".json")
    sitting.wait(lambda: path.exists() and event in [own["event"] for own in sitting.sidecar()["events"]], event)
    time.sleep(2)


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    home = tmp_path_factory.mktemp("windows")
    with virtual_screen(home, 1280, 1024) as lab, running(["openbox"], env=lab.env, stderr=subprocess.DEVNULL):
        lab.env |= ENVIRONMENT
        Windows(lab, home).succeeds(program("init", "Étude 1"))
        yield (windows := Windows(lab, home / "Étude 1"))
        windows.kill_everything()


@pytest.fixture(scope="module")
def study(windows):
    opened = change(StudyFolder.open(windows.folder), stimuli=STIMULI, session={"repetitions": 1})
    windows.succeeds(program("stimuli"))
    return opened


@pytest.fixture(scope="module")
def sitting(windows, study):
    with windows.session("P1") as first:
        wait_for_event(first, "started")
        answer(first, 3, 1)
        windows.kill_everything()
    with windows.session("P1") as second:
        wait_for_event(second, "resumed")
        answer(second, 4)
        with windows.holding(second.path.with_suffix(".json")):
            windows.lab.press("p")
            wait_for(study.sessions.joinpath("P1 (latest).json").exists, "the stand-in for the sidecar")
            time.sleep(1)
            answer(second, 1)
        with windows.holding(second.path):
            answer(second, 5, 9)
        second.printed = second.finish()
    return second


def test_stimuli_have_linuxs_hashes(study, tmp_path):
    on_linux = make_study(tmp_path / "study", stimuli=STIMULI)
    assert study.manifest.read_bytes() == on_linux.manifest.read_bytes()


def test_a_session_survives_a_kill_and_files_held_open(sitting):
    assert "Saved 6 of 6" in sitting.printed
    assert [int(row["response"]) for row in sitting.rows()] == [3, 1, 4, 1, 5, 9]
    assert all(0.2 < float(row["rt"]) < 30 for row in sitting.rows())
    events = [event["event"] for event in sitting.sidecar()["events"]]
    assert events == ["started", "resumed", "pause", "continued", "completed"]
    assert sorted(path.name for path in sitting.path.parent.glob("P1*")) == ["P1.csv", "P1.json"]


def test_the_window_has_true_pixels(sitting):
    apparatus = sitting.sidecar()["apparatus"]
    assert (apparatus["rescaled_by_system"], apparatus["image_px"]) == (False, 256)


def test_a_process_that_started_unaware_of_dpi_becomes_aware(windows):
    script = (
        "from pareidolab.experiment.psychopy.scaling import *; "
        "ctypes.windll.user32.SetThreadDpiAwarenessContext(ctypes.c_void_p(-1)); "
        "print(system_rescales(0, (1, 1))); ask_for_true_pixels(); print(system_rescales(0, (1, 1)))"
    )
    assert windows.succeeds([*WINDOWS_PYTHON, "-c", script]).split() == ["True", "False"]


def test_analyze_and_export(windows, study, sitting):
    windows.succeeds(program("analyze"))
    trials = pd.read_csv(study.folder / "results/tables/trials.csv")
    assert list(trials["response"]) == [3, 1, 4, 1, 5, 9]
    windows.succeeds(program("export"))
    validate_bids(study.folder / "bids")
    exported = pd.read_csv(next(study.folder.glob("bids/sub-P1/beh/*.tsv")), sep="\t")
    assert list(exported["response"]) == [3, 1, 4, 1, 5, 9]
