"""The `pareidolab` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pareidolab import __version__
from pareidolab.commands.common import HERE, SessionOption, StudyOption, launch, new_app
from pareidolab.console import listing, plural
from pareidolab.errors import UserError, require_extra

app = new_app()
Paradigm = Annotated[str, Option(metavar="counting|recognition")]
FaceSource = Annotated[Path | None, Option("--from", metavar="DIR", help="Recognition: the face set to import.")]
Windowed = Annotated[bool, Option("--windowed", help="Use a window instead of the whole screen.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pareidolab {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Make stimuli and run people on them. See also the commands `machine-observer` and `analyze`."""


@app.command()
def demo(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")],
    paradigm: Paradigm = "counting",
    source: FaceSource = None,
) -> None:
    """Run a whole study: simulated people, real models."""
    from pareidolab.api.demo import run_demo

    run_demo(folder, paradigm, source)


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to make.")], paradigm: Paradigm = "counting"
) -> None:
    """Make a new study folder."""
    from pareidolab.study import Study

    Study.create(folder, paradigm)
    step = "pareidolab stimuli" + (" --from FACES" if paradigm == "recognition" else "")
    print(f"Made {folder}. Look through its study.toml, then run `{step}` in that folder.")


@app.command()
def stimuli(
    study: StudyOption = HERE,
    seed: Annotated[int | None, Option(help="A new seed, saved to study.toml.")] = None,
    source: FaceSource = None,
) -> None:
    """Write the stimuli, their manifest and a contact sheet."""
    from pareidolab.stimuli.contact_sheet import SHEET_NAME
    from pareidolab.study import Study

    opened = Study.open(study)
    if source:
        from pareidolab.stimuli.faces.face_set import import_faces

        imported = import_faces(opened, source, seed)
        written = imported.stimuli
        print("The faces were aligned and cropped." if imported.aligned else "The faces were kept in their frames.")
        if imported.lacking:
            print(f"Left out: {listing(imported.lacking, 50)}.")
    elif opened.settings.paradigm == "recognition":
        raise UserError("A recognition study needs photographs. Name their folder with --from.")
    else:
        from pareidolab.stimuli.build import write_noise_set

        written = write_noise_set(opened, seed)
        if opened.counting.stimuli.scaling == "rms":
            clipped = [float(stimulus.notes["clipped_share"]) for stimulus in written]
            print(f"Clipped pixels: {sum(clipped) / len(clipped):.3%} on average, {max(clipped):.3%} at most.")
    print(f"Wrote {plural(len(written), 'image')}. See them in {opened.stimuli / SHEET_NAME}")


@app.command()
def run(
    study: StudyOption = HERE,
    participant: Annotated[str | None, Option(metavar="ID", help="Without it, a dialog asks.")] = None,
    gender: Annotated[str | None, Option(help="As the participant reports it.")] = None,
    fov: Annotated[str | None, Option(metavar="full|half", help="Default: that in study.toml.")] = None,
    seed_group: Annotated[str | None, Option(help="Default: the one with the fewest people.")] = None,
    pilot: Annotated[bool, Option("--pilot", help="A short run, kept in sessions/pilot/.")] = False,
    windowed: Windowed = False,
    accept_changes: Annotated[
        bool, Option("--accept-changes", help="Go ahead, though study.toml has changed since the last person.")
    ] = False,
    # PsychoPy Studio adds this to every script that it starts, and PsychoPy itself reads it from sys.argv.
    prefs_json: Annotated[Path | None, Option(hidden=True)] = None,
) -> None:
    """Run a participant, or resume an unfinished one."""
    require_extra("experiment")
    from pareidolab.experiment.psychopy.dialog import ask_participant
    from pareidolab.experiment.psychopy.session import run_session
    from pareidolab.experiment.record.enrol import Request
    from pareidolab.study import Study

    opened = Study.open(study)
    given = Request(participant or "", gender, fov, seed_group, pilot, accept_changes)
    request = given if participant is not None else ask_participant(opened, given)
    if request is None:
        print("Cancelled. Nothing was recorded.")
        return
    recorder = run_session(opened, request, windowed)
    print(f"Saved {recorder.done} of {recorder.total} trials in {recorder.saved_in}")
    if recorder.sidecar.status != "complete":
        print(f"To go on, start {recorder.sidecar.participant} again.")


@app.command()
def check(study: StudyOption = HERE, windowed: Windowed = False) -> None:
    """Test the disk, stimuli, screen and keyboard."""
    require_extra("experiment")
    from pareidolab.experiment.psychopy.checks import check_apparatus
    from pareidolab.study import Study

    verdicts, apparatus = check_apparatus(Study.open(study), windowed)
    for verdict in verdicts:
        print(f"{verdict.outcome:9}{verdict.name}: {verdict.finding}")
    if apparatus:
        print("\nA session would record:")
        print(*(f"  {name}: {'not known' if value is None else value}" for name, value in apparatus.items()), sep="\n")
    if any(verdict.outcome == "FAILED" for verdict in verdicts):
        raise typer.Exit(1)


@app.command()
def status(study: StudyOption = HERE, session: SessionOption = None) -> None:
    """Show who has run, how far, and the balance of groups."""
    from pareidolab.experiment.record.status import describe_study
    from pareidolab.roster.judge import roster_of
    from pareidolab.roster.reading.options import ReadingOptions
    from pareidolab.study import Study

    opened = Study.open(study)
    roster = roster_of([opened.sessions, opened.pilots], opened.settings.paradigm, ReadingOptions(session=session))
    print(describe_study(opened, roster), flush=True)
    roster.require_clear()


@app.command()
def export(
    study: StudyOption = HERE,
    out: Annotated[Path | None, Option(metavar="DIR", help="A new folder. Default: bids/ in the study.")] = None,
    session: SessionOption = None,
) -> None:
    """Write people's sessions and the stimuli as a BIDS data set."""
    from pareidolab.experiment.record.bids import export_bids
    from pareidolab.roster.judge import roster_of
    from pareidolab.roster.reading.options import ReadingOptions
    from pareidolab.study import Study

    opened, folder = Study.open(study), out or study / "bids"
    roster = roster_of([opened.sessions], opened.settings.paradigm, ReadingOptions(session=session))
    for remark in export_bids(opened, roster, folder):
        print(remark)
    people = plural(len(roster.people), "participant")
    print(f"Wrote {people} to {folder}. Add Authors and License to dataset_description.json.")


@app.command()
def simulate(
    study: StudyOption = HERE,
    participants: Annotated[int | None, Option(min=0, max=1000, help="Default: the paper's, 14 + 2 or 90.")] = None,
    half_field: Annotated[int | None, Option(min=0, max=1000, help="More people, at half field of view.")] = None,
    peak_width: Annotated[float | None, Option(min=0.01, max=1e4, help="Counting: their true peak (16).")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same people.")] = 0,
) -> None:
    """Add sessions of simulated people, marked as such."""
    from pareidolab.experiment.simulated.counts import CountingPeople
    from pareidolab.experiment.simulated.player import simulate as write_sessions
    from pareidolab.study import Study

    opened = Study.open(study)
    model = CountingPeople(peak_width) if peak_width and opened.counting else None
    paths = write_sessions(opened, participants, half_field, seed, model)
    print(f"Wrote {plural(len(paths), 'simulated session')} to {opened.sessions}")


@app.command()
def power(
    study: StudyOption = HERE,
    shift: Annotated[float, Option(min=-4, max=4, help="True difference between the peaks, in octaves.")] = 1.0,
    people: Annotated[list[int] | None, Option(min=3, max=500, help="People per group. Repeatable.")] = None,
    peak_width: Annotated[float, Option(min=0.01, max=1e4, help="Midway between the two peaks.")] = 16,
    own_images: Annotated[bool, Option("--own-images", help="The groups see different images.")] = False,
    simulations: Annotated[int, Option(min=10, max=100_000, help="Studies for each size.")] = 200,
    seed: Annotated[int, Option(min=0)] = 0,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Also write the table here.")] = None,
) -> None:
    """Estimate the chance of finding a shift of the peak."""
    from pareidolab.api.power import DEFAULT_SIZES, power_table
    from pareidolab.formats.tables import check_replaceable, write_table
    from pareidolab.study import settings_near

    if out:
        check_replaceable(out, "people_per_group,")
    rows = power_table(settings_near(study), shift, people or DEFAULT_SIZES, peak_width, own_images, simulations, seed)
    print(f"Simulated power to find a shift of {shift:g} octaves at p < .05 ({simulations} studies for each size):")
    for row in rows:
        interval = f"95% interval {row['ci_low']:.0%} to {row['ci_high']:.0%}"
        print(f"{row['people_per_group']:4} people per group: {row['power']:4.0%}  ({interval})")
    if out:
        write_table(out, list(rows[0]), rows)


def run_from_script(folder: Path, arguments: Sequence[str]) -> None:
    """What a study's run_session.py calls. Studies keep their copy, so this signature must stay."""
    launch(app, ["run", "--study", str(folder), *arguments])


def main() -> None:
    launch(app)
