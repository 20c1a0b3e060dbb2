"""The `machine-observer` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import pareidolab
from pareidolab.commands import detector_studies, machine_training
from pareidolab.commands.common import HERE, StudyOption, examples, launch, new_app
from pareidolab.commands.machine_options import (
    MODEL_HELP,
    Against,
    Ask,
    Device,
    Label,
    Name,
    NoUpsideDown,
    Question,
    Threshold,
    ViewPx,
    model_settings,
)
from pareidolab.console import plural
from pareidolab.errors import UserError, require_extra
from pareidolab.work.progress import working

app = new_app()
app.add_typer(machine_training.app)
app.add_typer(detector_studies.app)
ScaleFactor = Annotated[
    float | None,
    Option(
        metavar="RATIO",
        help="For Viola-Jones, the ratio between window sizes, from 1.01 to 2. The default is the study's, or 1.1.",
    ),
]
MinNeighbors = Annotated[
    int | None,
    Option(
        metavar="N",
        help="For Viola-Jones, a face needs more overlapping hits than this, which is at least 1. The default is the "
        "study's, or 3.",
    ),
]
MinSize = Annotated[
    int | None,
    Option(
        metavar="N",
        help="For Viola-Jones, the side of the smallest face, from 24 pixels up. The default is the study's, or 24.",
    ),
]


@app.callback(
    invoke_without_command=True,
    epilog=examples("machine-observer --model animal", "machine-observer --model viola-jones --images photographs"),
)
def view(
    context: typer.Context,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help=f"The model: {MODEL_HELP} A recognition study uses view-rbf. Repeat the option for several models.",
        ),
    ] = None,
    images: Annotated[
        Path | None, Option(metavar="DIR", help="A folder of images to show instead of the study's stimuli.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The file for the answers. The default is sessions/NAME.csv.")
    ] = None,
    name: Name = None,
    view_px: ViewPx = None,
    label: Label = None,
    ask: Ask = None,
    against: Against = None,
    question: Question = None,
    threshold: Threshold = None,
    scale_factor: ScaleFactor = None,
    min_neighbors: MinNeighbors = None,
    min_size_px: MinSize = None,
    no_upside_down: NoUpsideDown = False,
    replace: Annotated[
        bool, Option("--replace", help="Overwrites an earlier session of a model in that file.")
    ] = False,
    device: Device = "auto",
    study: StudyOption = HERE,
) -> None:
    """Show a study's stimuli, or any images, to a model that answers as a participant would.

    The answers are saved as a session, which `analyze` compares with those of the participants.
    """
    given = model_settings(view_px, label, ask, against, threshold) | {
        "question": question,
        "scale_factor": scale_factor,
        "min_neighbors": min_neighbors,
        "min_size_px": min_size_px,
        "upside_down": False if no_upside_down else None,
    }
    if context.invoked_subcommand:
        has_settings = any(value is not None for value in given.values())
        if model or images or out or name or replace or has_settings or device != "auto" or study != HERE:
            raise UserError(f"Put the options after `{context.invoked_subcommand}`.")
        return
    if not model:
        raise UserError(f"Name a model with --model: {MODEL_HELP}")
    with working("Running the model"):
        from pareidolab.api.observing import observe_each

        models = list(dict.fromkeys(model))
        source = images or pareidolab.Study(study)
        for observation in observe_each(
            models, source, given, name=name, device=device, study=study, out=out or True, replace=replace
        ):
            files = [f"{title}: {path}" for title, path in observation.files.items()]
            print(observation, *files, sep="\n", flush=True)


@app.command(epilog=examples("machine-observer sweep --model animal --count 900"))
@working("Running the sweep")
def sweep(
    model: Annotated[
        list[str], Option(metavar="NAME", help=f"The model: {MODEL_HELP} Repeat the option for several models.")
    ],
    count: Annotated[
        int,
        Option(
            min=1,
            max=100_000,
            metavar="N",
            help="The number of images, which are divided among the study's conditions.",
        ),
    ] = 5000,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the answers. The default is sweep/ in the study.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="The random seed of the images. The default is the study's, or 0.")
    ] = None,
    name: Name = None,
    view_px: ViewPx = None,
    label: Label = None,
    ask: Ask = None,
    against: Against = None,
    question: Question = None,
    threshold: Threshold = None,
    scale_factor: ScaleFactor = None,
    min_neighbors: MinNeighbors = None,
    min_size_px: MinSize = None,
    no_upside_down: NoUpsideDown = False,
    device: Device = "auto",
    study: StudyOption = HERE,
) -> None:
    """Show thousands of new noise images to a model.

    A sweep gives a much more precise curve than the study's own images do. The images are not saved.
    """
    from pareidolab.api.observing import sweep as run_sweeps
    from pareidolab.machine_observer.distributed import rank

    cascade = {"scale_factor": scale_factor, "min_neighbors": min_neighbors, "min_size_px": min_size_px}
    settings = model_settings(view_px, label, ask, against, threshold)
    settings |= {"question": question, "upside_down": not no_upside_down}
    for path in run_sweeps(dict.fromkeys(model), count, study, out, seed, device, name, **settings, **cascade):
        if rank() == 0:
            print(f"Answers: {path}")


@app.command(epilog=examples("machine-observer select chosen-study --model animal --keep 5"))
@working("Choosing the images")
def select(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder for the new study.")],
    model: Annotated[
        list[str],
        Option(
            metavar="NAME",
            help="The model whose highest and lowest scores are kept. If you name two models, the images on which they "
            "disagree most are kept.",
        ),
    ],
    keep: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="The number of high-scoring images, and of low-scoring images, to keep in each condition. With two "
            "models, it is the number for each model. The default is half of images_per_cell.",
        ),
    ] = None,
    candidates: Annotated[
        int | None,
        Option(
            min=2,
            max=100_000,
            metavar="N",
            help="The number of images to choose from in each condition. The default is 20 times --keep.",
        ),
    ] = None,
    only: Annotated[
        list[str] | None,
        Option(
            metavar="FACTOR=LEVEL,LEVEL",
            help="Uses only these levels of a factor. Repeat the option for several factors.",
        ),
    ] = None,
    name: Name = None,
    view_px: ViewPx = None,
    label: Label = None,
    ask: Ask = None,
    against: Against = None,
    question: Question = None,
    threshold: Threshold = None,
    device: Device = "auto",
    study: StudyOption = HERE,
) -> None:
    """Make a new study from the noise images that a model chooses."""
    from pareidolab.api.observing import select as run_selection

    levels: dict[str, list[str]] = {}
    for typed in only or []:
        factor, _, listed = typed.partition("=")
        if not listed:
            raise UserError(f"--only '{typed}' has no levels. Write it as in --only exponent=1,2.")
        levels.setdefault(factor.strip(), []).extend(listed.split(","))
    settings = model_settings(view_px, label, ask, against, threshold) | {"question": question}
    lines = run_selection(
        model, folder, study, keep=keep, candidates=candidates, only=levels, name=name, device=device, **settings
    )
    print(*lines, sep="\n")


@app.command(epilog=examples("machine-observer download faces-in-things"))
def download(folder: Annotated[Path, Argument(metavar="DIR", help="A new folder for the data set.")]) -> None:
    """Download Faces in Things, the photographs of Hamilton et al. (2024)."""
    require_extra("machine")
    from pareidolab.machine_observer.datasets.download import download_faces_in_things

    print(f"{folder} holds {plural(download_faces_in_things(folder), 'labelled image')}.")


def main() -> None:
    launch(app)


# For `torchrun -m pareidolab.commands.machine`.
if __name__ == "__main__":
    main()
