"""The `machine-observer` command: viewing, training and evaluating."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import pareidolab
from pareidolab.commands import detector_studies
from pareidolab.commands.common import HERE, StudyOption, launch, new_app
from pareidolab.commands.machine_options import MODEL_HELP, Dataset, Device, ModelName, Split, Steps
from pareidolab.console import plural
from pareidolab.errors import UserError, require_extra

app = new_app()
app.add_typer(detector_studies.app)
Threshold = Annotated[float | None, Option(help="RetinaFace counts scores above this (0.1).")]
ScaleFactor = Annotated[float | None, Option(help="Viola-Jones: step between window sizes (1.1).")]
MinNeighbors = Annotated[int | None, Option(help="Viola-Jones: a face needs more hits than this (3).")]
MinSize = Annotated[int | None, Option(help="Viola-Jones: the smallest face (24).")]


@app.callback(invoke_without_command=True)
def view(
    context: typer.Context,
    model: Annotated[str | None, Option(metavar="NAME", help=f"{MODEL_HELP} In a recognition study: view-rbf.")] = None,
    images: Annotated[Path | None, Option(metavar="DIR", help="Any images, instead of the study's.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: sessions/NAME.csv.")] = None,
    threshold: Threshold = None,
    scale_factor: ScaleFactor = None,
    min_neighbors: MinNeighbors = None,
    min_size_px: MinSize = None,
    replace: Annotated[bool, Option("--replace", help="Write over an earlier machine session.")] = False,
    device: Device = "auto",
    study: StudyOption = HERE,
) -> None:
    """A face detector counts the faces in the study's stimuli, or in any folder of images."""
    given = {
        "threshold": threshold,
        "scale_factor": scale_factor,
        "min_neighbors": min_neighbors,
        "min_size_px": min_size_px,
    }
    if context.invoked_subcommand:
        if model or images or out or any(given.values()) or device != "auto" or study != HERE:
            raise UserError(f"Put the options after `{context.invoked_subcommand}`.")
        return
    if model is None:
        raise UserError(f"Name a model with --model: {MODEL_HELP}")
    seen = pareidolab.observe(
        model,
        images or pareidolab.Study(study),
        name=None,
        device=device,
        study=study,
        out=out or True,
        replace=replace,
        **given,
    )
    print(seen, *(f"{what}: {path}" for what, path in seen.files.items()), sep="\n")


@app.command()
def sweep(
    model: Annotated[list[str], Option(metavar="NAME", help=f"{MODEL_HELP} Repeatable.")],
    count: Annotated[int, Option(min=1, max=100_000, help="Noise images, spread over the widths.")] = 5000,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: sweep/ in the study.")] = None,
    seed: Annotated[int | None, Option(help="Default: the study's, or 0.")] = None,
    threshold: Threshold = None,
    scale_factor: ScaleFactor = None,
    min_neighbors: MinNeighbors = None,
    min_size_px: MinSize = None,
    device: Device = "auto",
    study: StudyOption = HERE,
) -> None:
    """Count faces in thousands of fresh noise images."""
    from pareidolab.api.observing import sweep as run_sweeps
    from pareidolab.machine_observer.distributed import rank

    cascade = {"scale_factor": scale_factor, "min_neighbors": min_neighbors, "min_size_px": min_size_px}
    for path in run_sweeps(model, count, study, out, seed, device, threshold=threshold, **cascade):
        if rank() == 0:
            print(f"Answers: {path}")


@app.command()
def finetune(
    dataset: Annotated[list[Path], Option(metavar="DIR", help="Labelled photographs. Repeat it for a mix.")],
    out: Annotated[Path, Option(metavar="FILE.safetensors", help="The model to write.")],
    share: Annotated[list[float] | None, Option(help="One for each --dataset. Default: equal.")] = None,
    rehearse: Annotated[Path | None, Option(metavar="DIR", help="Human faces, for a tenth of the images.")] = None,
    recipe: Annotated[str, Option(metavar="small|paper")] = "small",
    backbone: Annotated[
        str, Option(metavar="mobilenet|resnet50", help="Whose published weights to start from.")
    ] = "mobilenet",
    start: Annotated[str | None, Option(metavar="MODEL", help="Start from this model or checkpoint instead.")] = None,
    steps: Steps = None,
    batch_size: Annotated[int | None, Option(help="Images per step, over all processes.")] = None,
    crop_px: Annotated[int | None, Option(help="Side of a training view.")] = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    device: Device = "auto",
) -> None:
    """Fine-tune RetinaFace. A stopped run resumes."""
    require_extra("machine")
    from pareidolab.machine_observer.distributed import rank, world_size
    from pareidolab.machine_observer.observers.retinaface.loading import weights_of
    from pareidolab.machine_observer.observers.retinaface.published import base_path
    from pareidolab.machine_observer.observers.retinaface.weights import load_network
    from pareidolab.machine_observer.training import finetune as training
    from pareidolab.machine_observer.training.recipes import named_recipe
    from pareidolab.settings.reading import with_options

    first = weights_of(start) if start else base_path(backbone)
    given = {"steps": steps, "batch_size": batch_size, "crop_px": crop_px, "learning_rate": learning_rate, "seed": seed}
    chosen = with_options(named_recipe(recipe, load_network(first).backbone), **given)
    trained = training.finetune(training.Mix(dataset, share or [], rehearse), chosen, out, first, device)
    if world_size() > 1:
        print(f"Rank {rank()} ended with weights {trained.weights_sha256}\n", end="")
    if rank() == 0:
        print(f"Wrote {out} after {plural(len(trained.losses), 'step')}. Loss: {trained.loss_plot}")
        for name, ap in training.validation_ap(out, dataset, device).items() if chosen.hold_out_validation else ():
            print(f"Validation AP on {name}: {ap:.1f}%")


@app.command()
def evaluate(
    model: ModelName,
    dataset: Dataset,
    out: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write the result here, and details beside it.")
    ] = None,
    split: Split = "test",
    device: Device = "auto",
) -> None:
    """Measure average precision, with a 95% interval."""
    require_extra("machine")
    from pareidolab.formats.tables import write_table
    from pareidolab.machine_observer.evaluation.evaluate import check_outputs, write_details
    from pareidolab.machine_observer.evaluation.evaluate import evaluate as score

    if out:
        check_outputs(out)
    result = score(model, dataset, split, device)
    for row in [result.summary, *result.by_attribute()]:
        part = (
            f"  {row['attribute']} {row['value']}" if "value" in row else f"{row['model']} on {row['dataset']}, {split}"
        )
        print(
            f"{part}: AP {row['ap']:.1f}% [{row['ci_low']:.1f}, {row['ci_high']:.1f}], {plural(row['images'], 'image')}"
        )
    if out:
        write_table(out, list(result.summary), [result.summary])
        write_details([result], out)


@app.command()
def table1(
    dataset: Annotated[Path, Option(metavar="DIR", help="Faces in Things.")],
    out: Annotated[Path, Option(metavar="FILE.csv")] = Path("table1.csv"),
    model: Annotated[list[str] | None, Option(metavar="NAME", help="Default: the five shipped ones.")] = None,
    split: Split = "test",
    device: Device = "auto",
) -> None:
    """Build the paper's Table 1, beside its numbers."""
    require_extra("machine")
    from pareidolab.machine_observer.evaluation.table1 import build_table1

    rows = build_table1(dataset, out, model or [], split, device)
    print(f"{'AP %':20}{'ours':>5}  {'95% interval':14}paper: MobileNet, ResNet-50")
    for row in rows:
        interval = f"{row['ci_low']:.1f} to {row['ci_high']:.1f}"
        paper = f"{row['paper_mobilenet_ap']}, {row['paper_resnet50_ap']}" if row["paper_mobilenet_ap"] else ""
        print(f"{row['model']:20}{row['ap']:5.1f}  {interval:14}{paper}")
    print(f"Table: {out}")


@app.command()
def download(folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Download the Faces in Things data set."""
    require_extra("machine")
    from pareidolab.machine_observer.datasets.reading import download_faces_in_things

    print(f"{folder} holds {plural(download_faces_in_things(folder), 'labelled image')}.")


def main() -> None:
    launch(app)


# For `torchrun -m pareidolab.commands.machine`.
if __name__ == "__main__":
    main()
