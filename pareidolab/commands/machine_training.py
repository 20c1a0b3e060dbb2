"""The `machine-observer` commands that train and score models."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pareidolab.commands.common import examples, new_app
from pareidolab.commands.machine_options import (
    Against,
    Ask,
    Dataset,
    Device,
    Label,
    ModelName,
    Name,
    Split,
    Steps,
    Threshold,
    ViewPx,
    model_settings,
)
from pareidolab.console import plural
from pareidolab.errors import UserError, require_extra
from pareidolab.formats.columns import Row
from pareidolab.work.progress import working

app = new_app()


@app.command(epilog=examples("machine-observer finetune --dataset animals --rehearse humans --out mine.safetensors"))
@working("Training")
def finetune(
    dataset: Annotated[
        list[Path],
        Option(metavar="DIR", help="A folder of photographs with labelled faces. Repeat the option to mix several."),
    ],
    out: Annotated[Path, Option(metavar="FILE.safetensors", help="The file for the trained model.")],
    share: Annotated[
        list[float] | None,
        Option(
            metavar="WEIGHT",
            help="The weight of a data set in the mix. Give one for each --dataset. By default they are equal.",
        ),
    ] = None,
    rehearse: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Labelled human faces. They make up a tenth of the training images, so that the model does not forget "
            "them.",
        ),
    ] = None,
    recipe: Annotated[
        str,
        Option(
            metavar="small|paper",
            help="The training settings. small made the shipped models, and paper follows Hamilton et al. (2024).",
        ),
    ] = "small",
    backbone: Annotated[
        str | None,
        Option(
            metavar="mobilenet|resnet50|dino",
            help="The network whose published weights the training starts from. The default is mobilenet.",
        ),
    ] = None,
    start: Annotated[
        str | None,
        Option(metavar="MODEL", help="Starts from this model or checkpoint instead of the published weights."),
    ] = None,
    face_free: Annotated[
        Path | None, Option(metavar="DIR", help="For dino, a folder of further photographs that contain no face.")
    ] = None,
    runs: Annotated[
        int,
        Option(
            min=1,
            max=100,
            metavar="N",
            help="The number of runs with different seeds. Each run is saved, and so is their average.",
        ),
    ] = 1,
    steps: Steps = None,
    epochs: Annotated[
        int | None, Option(metavar="N", help="The number of passes through the data. Give this or --steps.")
    ] = None,
    batch_size: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The number of images in each step, counted over all processes. The default comes from the recipe.",
        ),
    ] = None,
    crop_px: Annotated[
        int | None,
        Option(metavar="N", help="The side of each training image, in pixels. The default comes from the recipe."),
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", help="The learning rate. The default comes from the recipe.")
    ] = None,
    kept_change: Annotated[
        float | None,
        Option(
            metavar="FRACTION",
            help="The fraction of the change in the weights that is kept. Below 1, the model forgets less.",
        ),
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The random seed of the training. The default is 0.")] = None,
    device: Device = "auto",
) -> None:
    """Train a face detector on your own labelled photographs.

    It fine-tunes RetinaFace, or trains dino. If a run is stopped, the same command resumes it.
    """
    require_extra("machine")
    from pareidolab.machine_observer.distributed import rank, world_size
    from pareidolab.machine_observer.observers.retinaface.loading import weights_of
    from pareidolab.machine_observer.observers.retinaface.published import base_path
    from pareidolab.machine_observer.observers.retinaface.weights import load_network
    from pareidolab.machine_observer.training import finetune as training
    from pareidolab.machine_observer.training.recipes import DinoRecipe, named_recipe
    from pareidolab.settings.reading import with_options

    if steps and epochs:
        raise UserError("Give --steps or --epochs, and not both.")
    shared_options = {
        "steps": steps,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "seed": seed,
    }
    if backbone == "dino":
        from pareidolab.machine_observer.training.dino import finetune_dino

        if share or rehearse or start or crop_px is not None or kept_change is not None or recipe != "small":
            raise UserError(
                "--share, --rehearse, --recipe, --start, --crop-px and --kept-change are not for dino. Remove them."
            )
        paths = finetune_dino(dataset, face_free, with_options(DinoRecipe(), **shared_options), out, runs, device)
        has_validation_split = True
        print(f"Wrote {out}, from {plural(len(paths), 'run')}.")
    else:
        if face_free:
            raise UserError(
                "--face-free is for --backbone dino. RetinaFace takes face-free patches from each --dataset."
            )
        start_weights = weights_of(start) if start else base_path(backbone or "mobilenet")
        mix = training.DatasetMix(dataset, share or [], rehearse)
        start_backbone = load_network(start_weights).backbone
        if backbone not in (None, start_backbone):
            raise UserError(f"--start {start} has the backbone {start_backbone}, not {backbone}. Remove --backbone.")
        chosen_recipe = with_options(
            named_recipe(recipe, start_backbone), crop_px=crop_px, kept_change=kept_change, **shared_options
        )
        has_validation_split = chosen_recipe.hold_out_validation
        if runs > 1:
            paths = training.finetune_runs(mix, chosen_recipe, out, runs, start_weights, device)
            message = f"Wrote {out}, the average of {paths[0].name} to {paths[-1].name}."
        else:
            trained = training.finetune(mix, chosen_recipe, out, start_weights, device)
            message = f"Wrote {out} after {plural(len(trained.losses), 'step')}. Loss: {trained.loss_plot}"
            if world_size() > 1:
                print(f"Rank {rank()} ended with weights {trained.weights_sha256}\n", end="")
        if rank() == 0:
            print(message)
    if has_validation_split and rank() == 0:
        for name, ap in training.validation_ap(out, dataset, device).items():
            print(f"Validation AP on {name}: {ap:.1f}%")


@app.command(epilog=examples("machine-observer fit-likeness --dataset faces-in-things --out mine.safetensors"))
@working("Fitting")
def fit_likeness(
    dataset: Annotated[Path, Option(metavar="DIR", help="The folder of the Faces in Things data set.")],
    out: Annotated[Path, Option(metavar="FILE.safetensors", help="The file for the fitted model.")],
    device: Device = "auto",
) -> None:
    """Fit the model likeness again, on the training and validation images."""
    require_extra("machine")
    require_extra("hub")
    from pareidolab.machine_observer.training.likeness import fit_likeness as fit

    fit(dataset, out, device)
    print(f"Wrote {out}. To score it, run `machine-observer evaluate` with --split validation.")


@app.command(epilog=examples("machine-observer evaluate --model animal --dataset faces-in-things --out ap.csv"))
@working("Evaluating")
def evaluate(
    model: ModelName,
    dataset: Dataset,
    out: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Writes the result to this file, and the details beside it.")
    ] = None,
    split: Split = "test",
    face_free: Annotated[
        Path | None,
        Option(metavar="DIR", help="A folder of photographs that contain no face, for measuring false alarms."),
    ] = None,
    name: Name = None,
    view_px: ViewPx = None,
    label: Label = None,
    ask: Ask = None,
    against: Against = None,
    threshold: Threshold = None,
    device: Device = "auto",
) -> None:
    """Measure how well a model finds labelled faces.

    It gives the average precision (AP) and the false alarms, with 95% confidence intervals.
    """
    require_extra("machine")
    from pareidolab.formats.tables.writing import write_table
    from pareidolab.machine_observer.evaluation.evaluate import evaluate as score
    from pareidolab.machine_observer.evaluation.outputs import check_outputs, write_details
    from pareidolab.machine_observer.observers.outside_boxes import outside_box_remarks

    if out:
        check_outputs(out)
    settings = model_settings(view_px, label, ask, against, threshold) | {"name": name}
    result = score(model, dataset, split, device, settings, with_regions=True, face_free=face_free)
    if result.found:
        print(f"{result.model} on {result.dataset}, {split}: {_ap_text(result.summary)}")
        for row in result.by_attribute():
            print(f"  {row['attribute']} {row['value']}: {_ap_text(row)}")
    print(
        _separation(result.summary, "region", "matched regions")
        or "Too few photographs have room for a region without a face."
    )
    if result.ease:
        print(
            "Rank correlation with how easy the face is to spot: "
            "{ease_r:.2f} [{ease_ci_low:.2f}, {ease_ci_high:.2f}].".format(**result.ease)
        )
    if face_free:
        print(_separation(result.summary, "face_free", "face-free photographs"))
    for remark in outside_box_remarks(result.model, result.boxes_outside):
        print(remark)
    if out:
        write_table(out, list(result.summary), [result.summary])
        write_details([result], out)


def _ap_text(row: Row) -> str:
    return f"AP {row['ap']:.1f}% [{row['ci_low']:.1f}, {row['ci_high']:.1f}], {plural(row['images'], 'image')}"


def _separation(summary: Row, prefix: str, compared_with: str) -> str:
    """Returns the sentences about the scores whose names begin with `prefix`, or "" if the summary has none."""
    scores = {name.removeprefix(f"{prefix}_"): value for name, value in summary.items() if name.startswith(prefix)}
    if not scores:
        return ""
    return (
        f"Against {scores['images']:,} {compared_with}: ROC area {scores['auc']:.1f}% "
        f"[{scores['ci_low']:.1f}, {scores['ci_high']:.1f}]. "
        f"It said yes to {scores['hits']:.0f}% with a face, and to {scores['false_alarms']:.0f}% without."
    )


@app.command(epilog=examples("machine-observer table1 --dataset faces-in-things"))
@working("Evaluating")
def table1(
    dataset: Annotated[Path, Option(metavar="DIR", help="The folder of the Faces in Things data set.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="The file for the table.")] = Path("table1.csv"),
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A model to include. Repeat the option for several. The default is the five models of the paper's "
            "table.",
        ),
    ] = None,
    split: Split = "test",
    device: Device = "auto",
) -> None:
    """Repeat Table 1 of Hamilton et al. (2024), beside the paper's values."""
    require_extra("machine")
    from pareidolab.machine_observer.evaluation.table1 import build_table1

    rows = build_table1(dataset, out, model or [], split, device)
    print(f"{'AP %':20}{'ours':>5}  {'95% interval':14}paper: MobileNet, ResNet-50")
    for row in rows:
        interval = f"{row['ci_low']:.1f} to {row['ci_high']:.1f}"
        paper = f"{row['paper_mobilenet_ap']}, {row['paper_resnet50_ap']}" if row["paper_mobilenet_ap"] else ""
        print(f"{row['model']:20}{row['ap']:5.1f}  {interval:14}{paper}")
    print(f"Table: {out}")
