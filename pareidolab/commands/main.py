"""The `pareidolab` command."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import pareidolab
from pareidolab._version import __version__
from pareidolab.commands.common import (
    HERE,
    SessionOption,
    StudyOption,
    collect_garbage_rarely,
    examples,
    launch,
    new_app,
)
from pareidolab.console import plural
from pareidolab.errors import UserError
from pareidolab.examples.catalogue import EXAMPLES
from pareidolab.paradigms import PARADIGMS
from pareidolab.work.progress import working

app = new_app()
Paradigm = Annotated[
    str | None, Option(metavar="NAME", help=f"The kind of study: {', '.join(PARADIGMS)}. The default is counting.")
]
Example = Annotated[
    str | None, Option(metavar="NAME", help=f"Starts from a complete example study: {', '.join(EXAMPLES)}.")
]
Source = Annotated[
    Path | None,
    Option("--from", metavar="DIR", help="A folder with your own images, or with the faces for a recognition study."),
]
EFFECT = (
    "RATIO multiplies the participants' readiness to see faces at the last level of the factor NAME. With a RATIO "
    "above 1, the last level in study.toml gets higher counts or ratings than the first level."
)
AcceptChanges = Annotated[
    bool, Option("--accept-changes", help="Continues although study.toml has changed since the last participant.")
]
Windowed = Annotated[
    bool, Option("--windowed", help="Uses a window instead of the whole screen, for trying the study out.")
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pareidolab {__version__}")
        raise typer.Exit


def _pairs(option: str, typed: list[str] | None) -> dict[str, str]:
    if wrong := [pair for pair in typed or () if "=" not in pair]:
        raise UserError(f"{option} '{wrong[0]}' has no = sign. Write it as NAME=VALUE.")
    pairs: dict[str, str] = {}
    for name, value in (pair.split("=", 1) for pair in typed or ()):
        if pairs.setdefault(name.strip(), value) != value:
            raise UserError(f"{option} {name.strip()} is given twice, with different values. Keep one.")
    return pairs


def _what_is_counted(planned: Sequence[Mapping[str, object]]) -> list[str]:
    """Returns sentences that say why a participant has more trials than the ordinary trials of one session."""
    sentences = {
        "session": "The total is for all of this participant's sessions.",
        "catch": "Catch trials are included.",
        "questionnaire": "Each item of a questionnaire counts as a trial.",
    }
    return [sentence for column, sentence in sentences.items() if any(row.get(column) for row in planned)]


@app.callback(epilog=examples("pareidolab demo my-demo", "pareidolab init my-study"))
def options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Prints the version.")] = False,
) -> None:
    """Make a study and its stimuli, and run participants in the lab or online.

    Two more commands complete a study. `machine-observer` shows the stimuli to a model, and `analyze` writes the
    report. Add --help after any command to see its options.
    """


@app.command(epilog=examples("pareidolab demo my-demo", "pareidolab demo my-demo --example threshold"))
def demo(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder for the study.")],
    paradigm: Paradigm = None,
    example: Example = None,
    source: Source = None,
) -> None:
    """Run a whole study with simulated participants and real models.

    It prints the command for each step, and ends with the path of the report.
    """
    collect_garbage_rarely()
    from pareidolab.api.demo import run_demo

    print(f"Report: {run_demo(folder, paradigm, source, partial(print, flush=True), example).resolve()}")


@app.command(
    epilog=examples(
        "pareidolab init my-study",
        "pareidolab init my-study --paradigm rating",
        "pareidolab init my-study --example inversion",
    )
)
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder for the study.")],
    paradigm: Paradigm = None,
    example: Example = None,
) -> None:
    """Make a new study folder with a commented study.toml."""
    pareidolab.Study.create(folder, paradigm, example=example)
    step = "pareidolab stimuli" + (" --from FACES" if paradigm and PARADIGMS[paradigm].needs_photographs else "")
    print(f"Made {folder}. Look through its study.toml, then run `{step}` in that folder.")


@app.command(epilog=examples("pareidolab stimuli", "pareidolab stimuli --from photographs"))
def stimuli(
    study: StudyOption = HERE,
    seed: Annotated[int | None, Option(metavar="N", help="A new random seed, which is saved in study.toml.")] = None,
    source: Source = None,
) -> None:
    """Generate the study's images, or import your own.

    It writes them to stimuli/, with a list of the images (manifest.csv) and an overview (contact_sheet.png).
    """
    print(pareidolab.Study(study).make_stimuli(source, seed))


@app.command(
    epilog=examples(
        "pareidolab run", "pareidolab run --participant P01 --field age=24", "pareidolab run --pilot --windowed"
    )
)
def run(
    study: StudyOption = HERE,
    participant: Annotated[
        str | None,
        Option(metavar="ID", help="The participant's ID. Without it, a dialog asks for the ID and the other details."),
    ] = None,
    gender: Annotated[str | None, Option(metavar="TEXT", help="The participant's gender, as they report it.")] = None,
    fov: Annotated[
        str | None,
        Option(
            metavar="full|half",
            help="Whether the image fills the screen's height or half of it. The default is the value in study.toml.",
        ),
    ] = None,
    seed_group: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The set of images to show. The default is the set with the fewest participants so far.",
        ),
    ] = None,
    field: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE",
            help="The answer to a question under [participants], or the level of a between-participant factor. Repeat "
            "the option for several.",
        ),
    ] = None,
    pilot: Annotated[
        bool, Option("--pilot", help="Runs a short session, which is saved in sessions/pilot/ and is not analysed.")
    ] = False,
    windowed: Windowed = False,
    accept_changes: AcceptChanges = False,
    # PsychoPy Studio adds this to every script that it starts, and PsychoPy itself reads it from sys.argv.
    prefs_json: Annotated[Path | None, Option(hidden=True)] = None,
) -> None:
    """Run a participant in the lab, or resume their unfinished session."""
    recorder = pareidolab.Study(study).run(
        participant,
        gender=gender,
        fov=fov,
        seed_group=seed_group,
        pilot=pilot,
        windowed=windowed,
        accept_changes=accept_changes,
        fields=_pairs("--field", field),
    )
    if recorder is None:
        print("Cancelled. Nothing was recorded.")
        return
    if not recorder.sidecar.events:
        print("Consent was not given. Nothing was recorded.")
        return
    print(f"Saved {recorder.done} of {recorder.total} trials in {recorder.saved_in}")
    if sentences := _what_is_counted(recorder.sidecar.trial_order):
        print(*sentences)
    if recorder.sidecar.status == "waiting":
        print(f"That session is complete. For the next session, run the ID {recorder.sidecar.participant} again.")
    elif recorder.sidecar.status != "complete":
        print(f"To continue this session, run the ID {recorder.sidecar.participant} again.")


@app.command(epilog=examples("pareidolab serve", "pareidolab serve --port 8080"))
def serve(
    study: StudyOption = HERE,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="The address to listen on. With 0.0.0.0, other computers can connect, but without encryption.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The port to listen on. With 0, any free port is used.")
    ] = 8000,
    accept_changes: AcceptChanges = False,
) -> None:
    """Run the study in participants' web browsers.

    It prints the study's link, and keeps running until you press Ctrl+C.
    """
    pareidolab.Study(study).serve(host, port, accept_changes)


@app.command(epilog=examples("pareidolab check"))
def check(study: StudyOption = HERE, windowed: Windowed = False) -> None:
    """Test the disk, stimuli, screen and keyboard before a session in the lab."""
    verdicts, apparatus = pareidolab.Study(study).check(windowed)
    for verdict in verdicts:
        print(f"{verdict.outcome:9}{verdict.name}: {verdict.finding}")
    if apparatus:
        print("\nA session would record:")
        print(*(f"  {name}: {'not known' if value is None else value}" for name, value in apparatus.items()), sep="\n")
    if any(verdict.outcome == "FAILED" for verdict in verdicts):
        raise typer.Exit(1)


@app.command(epilog=examples("pareidolab status"))
def status(study: StudyOption = HERE, session: SessionOption = None) -> None:
    """Show who has taken part, how far they got, and the size of each group."""
    found = pareidolab.Study(study).status(session)
    print(found.text, flush=True)
    if found.problems:
        raise UserError("\n".join(found.problems))


@app.command(epilog=examples("pareidolab export", "pareidolab export --jatos"))
def export(
    study: StudyOption = HERE,
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="Where to write. The default is bids/ in the study, or NAME.jzip with --jatos."),
    ] = None,
    session: SessionOption = None,
    jatos: Annotated[bool, Option("--jatos", help="Packs the study into a file that JATOS can host.")] = False,
) -> None:
    """Write the participants' sessions and the stimuli as a BIDS data set.

    BIDS is a standard layout for sharing data. With --jatos, the command instead packs the study for a JATOS server.
    """
    opened = pareidolab.Study(study)
    print(*(opened.export_jatos(out) if jatos else opened.export(out, session)), sep="\n")


@app.command("import", epilog=examples("pareidolab import results.jrzip"))
def import_results(
    file: Annotated[Path, Argument(metavar="FILE", help="The file of results that you exported from JATOS.")],
    study: StudyOption = HERE,
) -> None:
    """Add the results from a JATOS server to the study's sessions.

    You can run it again whenever there are more results. It never removes an answer.
    """
    print(*pareidolab.Study(study).import_results(file), sep="\n")


@app.command(epilog=examples("pareidolab withdraw P07"))
def withdraw(
    participant: Annotated[
        str,
        Argument(metavar="ID", help="An ID from the lab, an online name such as web0007, or a Prolific or SONA ID."),
    ],
    study: StudyOption = HERE,
    yes: Annotated[bool, Option("--yes", help="Removes the data without asking for a confirmation.")] = False,
) -> None:
    """Permanently remove a participant's answers and records.

    It lists what will be removed, and asks you to confirm.
    """

    collect_garbage_rarely()

    def confirm(question: str) -> bool:
        return typer.confirm(f"{question}\nThis cannot be undone. Go ahead?", err=True)

    print(*pareidolab.Study(study).withdraw(participant, None if yes else confirm), sep="\n")


@app.command(epilog=examples("pareidolab simulate", "pareidolab simulate --participants 24 --effect symmetric=1.5"))
def simulate(
    study: StudyOption = HERE,
    participants: Annotated[
        int | None,
        Option(
            min=0,
            max=1000,
            metavar="N",
            help="The number of participants. The default is the paper's number in a published design, and otherwise "
            "16 or more.",
        ),
    ] = None,
    half_field: Annotated[
        int | None,
        Option(
            min=0,
            max=1000,
            metavar="N",
            help="The number of further participants, who see the images at half of the screen's height.",
        ),
    ] = None,
    peak_width: Annotated[
        float | None,
        Option(
            min=0.01,
            max=1e4,
            metavar="WIDTH",
            help="The filter width at which they see the most faces, in cycles per image. The default is 16.",
        ),
    ] = None,
    effect: Annotated[
        list[str] | None,
        Option(metavar="NAME=RATIO", help=f"Gives them an effect. {EFFECT} Repeat the option for several effects."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The random seed. The same seed gives the same answers.")] = 0,
) -> None:
    """Add sessions of simulated participants, to try out the analysis.

    The sessions, and every result that is made from them, are labelled as simulated.
    """
    effects = _pairs("--effect", effect) or None
    paths = pareidolab.Study(study).simulate(participants, half_field, seed, peak_width=peak_width, effects=effects)
    print(f"Wrote {plural(len(paths), 'simulated session')} to {study / 'sessions'}")


@app.command(
    epilog=examples(
        "pareidolab power --shift 1", "pareidolab power --effect symmetric=1.5 --participants 10 --participants 20"
    )
)
@working("Simulating")
def power(
    study: StudyOption = HERE,
    shift: Annotated[
        float | None,
        Option(
            min=-4,
            max=4,
            metavar="OCTAVES",
            help="The distance between the peaks of two groups' curves, in octaves. The default is 1.",
        ),
    ] = None,
    effect: Annotated[
        str | None, Option(metavar="NAME=RATIO", help=f"The effect to look for, instead of a shift. {EFFECT}")
    ] = None,
    participants: Annotated[
        list[int] | None,
        Option(
            "--participants",
            "--people",
            min=3,
            max=500,
            metavar="N",
            help="The number of participants. For a shift, or an effect that compares groups, it is the number in each "
            "of those groups. For any other effect, it is the total. Repeat the option to compare several sizes. "
            "--people is another name for this option.",
        ),
    ] = None,
    peak_width: Annotated[
        float,
        Option(
            min=0.01,
            max=1e4,
            metavar="WIDTH",
            help="The filter width midway between the two peaks, in cycles per image.",
        ),
    ] = 16,
    participant_variation: Annotated[
        float | None,
        Option(
            min=0,
            max=5,
            metavar="SD",
            help="The SD of the effect between participants, as a multiple of its mean. The default is 0.5.",
        ),
    ] = None,
    picture_variation: Annotated[
        float | None,
        Option(
            min=0,
            max=5,
            metavar="SD",
            help="The SD of the effect between pictures, as a multiple of its mean. The default is 0.5.",
        ),
    ] = None,
    own_images: Annotated[bool, Option("--own-images", help="Simulates groups that see different images.")] = False,
    simulations: Annotated[
        int, Option(min=10, max=100_000, metavar="N", help="The number of simulated studies for each size.")
    ] = 200,
    seed: Annotated[int, Option(min=0, metavar="N", help="The random seed of the simulation.")] = 0,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Also writes the table to this file.")] = None,
) -> None:
    """Estimate the study's statistical power by simulation.

    Power is the chance of finding an effect. Name the effect with --effect. Without it, a counting study is tested for
    a shift between the curves of two groups.
    """
    collect_garbage_rarely()
    print(
        pareidolab.power(
            study,
            shift=shift,
            effect=_pairs("--effect", [effect]) if effect else None,
            participants=participants or None,
            peak_width=peak_width,
            participant_variation=participant_variation,
            picture_variation=picture_variation,
            own_images=own_images,
            simulations=simulations,
            seed=seed,
            out=out,
        )
    )


def run_from_script(folder: Path, arguments: Sequence[str]) -> None:
    """What a study's run_session.py calls. Studies keep their copy, so this signature must stay."""
    launch(app, ["run", "--study", str(folder), *arguments])


def main() -> None:
    launch(app)
