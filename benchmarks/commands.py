"""Times the commands and API calls on every preset and example, at the usual size and at ten times that.

python benchmarks/commands.py [--only NAME ...] [--usual-size] [--out FILE.csv]
python benchmarks/commands.py --table FILE.csv
python benchmarks/commands.py --demos [BIN]

NAME is a preset, an example, "photographs" or "api". BIN is the folder with the commands of an earlier release, whose
demos are timed in turn with ours. Each command is a separate process, so its time includes its imports. It needs Linux
and ../shared. All sessions are simulated.
"""

import argparse
import shlex
import shutil
import tempfile
from pathlib import Path

import matplotlib
import pandas as pd
from command_inputs import FACES, jatos_results, labelled_photographs, more_faces
from command_timing import Timings, timed
from typer.main import get_command

import pareidolab
from pareidolab.commands import machine, main
from pareidolab.examples.catalogue import EXAMPLES, Example
from pareidolab.paradigms import PARADIGMS
from pareidolab.stimuli.stand_ins import write_stand_ins

from support.virtual_lab import BIN, virtual_screen

# A command should not be silent for longer than this.
PATIENCE_S = 2
# These are the usual sizes of the commands that have no study to take a size from.
SWEEP_IMAGES, CANDIDATES, PHOTOGRAPHS, TRAINING_STEPS, API_CALLS, POWER_SAMPLE = 100, 10, 30, 10, 10, 10
STAND_INS, JATOS_PARTICIPANTS = 20, 16
# These studies have neither a planted effect nor a peak whose power could be found. `training` has no effect at all.
POWER_EFFECTS = {"detection": "face_contrast=1.3", "superstitious": "session=1.3"}
WITH_SESSIONS = ["pareidolab status", "analyze", "pareidolab export"]
THREE_KINDS = "--humans humans --animals animals --pareidolia photos"
WITH_PHOTOGRAPHS = [
    *(
        f"machine-observer --model {model} --images photos --out {model}.csv"
        for model in ["animal", "viola-jones", "dino", "likeness", "likeness-8bit"]
    ),
    "machine-observer evaluate --model animal --dataset photos --split all",
    "machine-observer table1 --dataset photos --split all",
    "machine-observer finetune --dataset photos --steps {steps} --out mine.safetensors",
    "machine-observer fit-likeness --dataset things --out fitted.safetensors",
    f"machine-observer interventions {THREE_KINDS} --only sobel --control-seeds 1 --steps {{steps}}",
    f"machine-observer representations {THREE_KINDS}",
    "machine-observer overlay --dataset photos",
    "machine-observer average-faces --dataset photos",
    "machine-observer attributes --dataset things",
    "machine-observer near-duplicates --dataset photos",
    "machine-observer import-via --labels via.csv --images photos --out imported",
]
# The other functions and methods of the API are the ones that the commands call.
API = {
    "import pareidolab": "pass",
    "pareidolab.noise": "[pareidolab.noise(16, index=index + 1) for index in range({calls})]",
    "pareidolab.observe": "pareidolab.observe('animal', [pareidolab.noise(16)] * {calls})",
}


def time_study(timings, name, scratch, sizes):
    """Times one preset or example. The larger size has either ten times the images or ten times the participants."""
    usual, paradigm = scratch / "usual", PARADIGMS.get(name)
    init = f"pareidolab init usual --{'paradigm' if paradigm else 'example'} {name}"
    timings.run(init, scratch, name, 1, name="pareidolab init")
    demo = Example(paradigm.demo_effects, 0, paradigm.demo_models) if paradigm else EXAMPLES[name]
    for size in reversed(sizes):
        study = pareidolab.Study(usual if size == 1 else shutil.copytree(usual, scratch / "larger"))
        source = ""
        if paradigm and paradigm.needs_photographs:
            source = f" --from {FACES if size == 1 else more_faces(scratch / 'faces', size)}"
        elif demo.has_photographs and size > 1:
            source = f" --from {write_stand_ins(scratch / 'photographs', size * STAND_INS)}"
        elif size > 1:
            study.change(stimuli={"images_per_cell": size * study.settings.stimuli.images_per_cell})
        if timings.run(f"pareidolab stimuli{source}", study.folder, name, size, "images"):
            time_images(timings, name, study.folder, size, demo.models)
        shutil.rmtree(scratch / "larger", ignore_errors=True)
    participants = demo.participants
    for size in sizes:
        folder = shutil.copytree(usual, scratch / f"participants-{size}")
        simulate = "pareidolab simulate" + (f" --participants {size * participants}" if participants else "")
        if timings.run(simulate, folder, name, size, "participants"):
            participants = participants or len(list(folder.glob("sessions/sim*.csv")))
            time_participants(timings, name, folder, size, demo)


def time_images(timings, name, folder, size, models):
    """Times the commands whose work grows with a study's images."""

    def run(line, **options):
        timings.run(line, folder, name, size, "images", **options)

    for model in models:
        run(f"machine-observer --model {model}")
    run("pareidolab serve --port 0", until=lambda output: b"Ctrl+C" in output)
    # Otherwise the export would find the images that the server has prepared.
    shutil.rmtree(folder / "online", ignore_errors=True)
    run("pareidolab export --jatos --out study.jzip")
    if name not in PARADIGMS:
        return
    pilots = shutil.copytree(folder, folder.with_name("pilots"), ignore=shutil.ignore_patterns("online", "*.jzip"))
    with virtual_screen(pilots, 1280, 1024) as lab:
        for line in ["pareidolab check", "pareidolab run --participant P01"]:
            timings.run(line, pilots, name, size, "images", environment=lab.env, until=lambda _: lab.shows_text())
    shutil.rmtree(pilots)
    if not PARADIGMS[name].needs_photographs:
        run(f"machine-observer sweep --model animal --count {size * SWEEP_IMAGES}")
        select = f"machine-observer select ../chosen-{size} --model animal --keep 2 --candidates {size * CANDIDATES}"
        run(select, name="machine-observer select --model animal")


def time_participants(timings, name, folder, size, demo):
    """Times the commands whose work grows with a study's participants."""

    def run(line, **options):
        timings.run(line, folder, name, size, "participants", **options)

    effects = [f"{factor}={ratio}" for factor, ratio in demo.effects.items()] or [POWER_EFFECTS.get(name)]
    power = f"pareidolab power --people {size * POWER_SAMPLE}" + (f" --effect {effects[0]}" if effects[0] else "")
    for line in [*WITH_SESSIONS, power]:
        run(line)
    run("pareidolab withdraw sim01 --yes", name="pareidolab withdraw")
    if name == "counting":
        jatos_results(folder / "study.jzip", size * JATOS_PARTICIPANTS, folder / "results.txt")
        run("pareidolab import results.txt", name="pareidolab import")


def time_photographs(timings, scratch, sizes):
    for size in sizes:
        labelled_photographs(folder := scratch / str(size), size * PHOTOGRAPHS)
        for line in WITH_PHOTOGRAPHS:
            timings.run(line.format(steps=size * TRAINING_STEPS), folder, "photographs", size, "photographs")


def time_api(timings, scratch, sizes):
    for name, code in API.items():
        grows = "images" if "{calls}" in code else ""
        for size in sizes if grows else [1]:
            program = f"import pareidolab; {code.format(calls=size * API_CALLS)}"
            timings.run(f"python -c {shlex.quote(program)}", scratch, "api", size, grows, name)


def compare_demos(presets, release, scratch):
    """Prints each demo's time on first use, when no compiled code and no model's graph is cached yet."""
    print("\n| Demo, on first use | This release, s | The earlier release, s | Share of its time |\n|---|---|---|---|")
    for name in presets:
        source = f" --from {FACES}" if PARADIGMS[name].needs_photographs else ""
        seconds = []
        for commands in [BIN, release] if release else [BIN]:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            caches = {"XDG_CACHE_HOME": str(folder / "cache"), "NUMBA_CACHE_DIR": str(folder / "numba")}
            caches["MPLCONFIGDIR"] = matplotlib.get_cachedir()
            timing = timed(f"pareidolab demo demo --paradigm {name}{source}", folder, commands, caches)
            assert not timing.refusal, timing.refusal
            seconds.append(timing.seconds)
        earlier = f"{seconds[1]:.1f} | {seconds[0] / seconds[1]:.2f}" if release else " | "
        print(f"| {name} | {seconds[0]:.1f} | {earlier} |", flush=True)


def summary(rows):
    """Returns the median seconds over the studies, and the slowest study if there are several."""
    if rows.empty:
        return ""
    median, slowest = rows["seconds"].median(), rows.loc[rows["seconds"].idxmax()]
    return f"{median:.1f} ({slowest['study']}: {slowest['seconds']:.1f})" if len(rows) > 1 else f"{median:.1f}"


def print_table(timings):
    print("| Command | What grows | Usual size, s | Ten times, s |\n|---|---|---|---|")
    done = timings[timings["refusal"] == ""]
    for (grows, command), rows in done.groupby(["grows", "command"]):
        usual, large = (summary(rows[rows["size"] == size]) for size in (1, 10))
        print(f"| `{command}` | {grows.capitalize()} | {usual} | {large} |")
    print()
    for row in done[done["longest_silence_s"] > PATIENCE_S].itertuples():
        print(f"Silent for {row.longest_silence_s:.1f} s: {row.command} on {row.study}, ×{row.size}")
    for row in timings[timings["refusal"] != ""].itertuples():
        print(f"Refused: {row.command} on {row.study}, ×{row.size}: {row.refusal}")
    apps = {"pareidolab": main.app, "machine-observer": machine.app}
    known = [f"{program} {name}" for program, app in apps.items() for name in get_command(app).commands]
    print("Not in this table:", ", ".join(name for name in known if not done["command"].str.startswith(name).any()))


def time_everything(parts, sizes, out):
    timings = Timings()
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            if part in ("photographs", "api"):
                {"photographs": time_photographs, "api": time_api}[part](timings, Path(scratch), sizes)
            else:
                time_study(timings, part, Path(scratch), sizes)
        if out:
            pd.DataFrame(timings.rows).round(2).to_csv(out, index=False)
    return pd.DataFrame(timings.rows)


if __name__ == "__main__":
    parts = [*PARADIGMS, *EXAMPLES, "photographs", "api"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=parts, action="append", metavar="NAME")
    parser.add_argument("--usual-size", action="store_true", help="Leave out the larger size.")
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="Also write every timing here.")
    parser.add_argument("--table", type=Path, metavar="FILE.csv", help="Print the table of earlier timings.")
    parser.add_argument("--demos", nargs="?", const="", metavar="BIN", help="Time the presets' demos instead.")
    options = parser.parse_args()
    if options.table:
        print_table(pd.read_csv(options.table, keep_default_na=False))
    elif options.demos is not None:
        with tempfile.TemporaryDirectory() as temporary:
            compare_demos(options.only or PARADIGMS, options.demos and Path(options.demos).absolute(), temporary)
    else:
        print_table(time_everything(options.only or parts, [1] if options.usual_size else [1, 10], options.out))
