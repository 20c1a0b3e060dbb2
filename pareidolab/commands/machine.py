"""The `machine-observer` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from pareidolab.commands.common import HERE, StudyOption, launch, new_app
from pareidolab.console import plural
from pareidolab.errors import UserError, require_extra

app = new_app()
MODEL_HELP = "pretrained, animal, viola-jones, or the path of a checkpoint."
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]


@app.callback(invoke_without_command=True)
def view(
    context: typer.Context,
    model: Annotated[str | None, Option(metavar="NAME", help=MODEL_HELP)] = None,
    images: Annotated[Path | None, Option(metavar="DIR", help="Any images, instead of the study's.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: sessions/NAME.csv.")] = None,
    threshold: Annotated[float | None, Option(help="Default: the study's, or 0.1.")] = None,
    replace: Annotated[bool, Option("--replace", help="Write over an earlier machine session.")] = False,
    device: Device = "auto",
    study: StudyOption = HERE,
) -> None:
    """A face detector counts the faces in the study's stimuli, or in any folder of images."""
    if context.invoked_subcommand:
        if model or images or out or threshold or device != "auto" or study != HERE:
            raise UserError(f"Put the options after `{context.invoked_subcommand}`.")
        return
    if model is None:
        raise UserError(f"Name a model with --model: {MODEL_HELP}")
    require_extra("machine")
    from pareidolab.machine_observer.models import load_model
    from pareidolab.machine_observer.observe import ImageSet, observe
    from pareidolab.settings import MachineSettings, with_options
    from pareidolab.study import Study

    opened = Study.find(study) if images and study == HERE else Study.open(study)
    settings = with_options(opened.settings.machine if opened else MachineSettings(), threshold=threshold)
    if opened and not images:
        image_set, folder, suffix = ImageSet.of_study(opened), opened.sessions, ""
    else:
        assert images is not None
        image_set, folder, suffix = ImageSet.of_folder(images), HERE, f"_{images.resolve().name}"
    loaded = load_model(model, settings, device)
    seen = observe(loaded, image_set, out or folder / f"{loaded.name}{suffix}.csv", replace)
    blank = ", ".join(f"{count} on {name}" for name, count in seen.blank_counts.items())
    print(f"{loaded.name} saw {plural(sum(seen.counts), 'face')} in {plural(len(seen.counts), 'image')} ({blank}).")
    print(f"Counts: {seen.session}\nBoxes: {seen.boxes}\nContact sheet: {seen.contact_sheet}")


@app.command()
def finetune(
    dataset: Annotated[list[Path], Option(metavar="DIR", help="Labelled photographs. Repeat it for a mix.")],
    out: Annotated[Path, Option(metavar="FILE.safetensors", help="The model to write.")],
    share: Annotated[list[float] | None, Option(help="One for each --dataset. Default: equal.")] = None,
    steps: Annotated[int | None, Option(min=1)] = None,
    batch_size: Annotated[int | None, Option(min=2)] = None,
    crop_px: Annotated[int | None, Option(min=64)] = None,
    learning_rate: Annotated[float | None, Option(min=1e-9)] = None,
    seed: Annotated[int | None, Option(min=0)] = None,
    device: Device = "auto",
) -> None:
    """Fine-tune RetinaFace. After a stop, the same command goes on."""
    require_extra("machine")
    from pareidolab.machine_observer import finetune as training

    given = {"steps": steps, "batch_size": batch_size, "crop_px": crop_px, "learning_rate": learning_rate, "seed": seed}
    recipe = training.Recipe(**{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
    losses = training.finetune(dataset, share or [1.0] * len(dataset), out, recipe, device)
    print(f"Wrote {out} after {plural(len(losses), 'step')}. Use it with --model {out}")


@app.command()
def evaluate(
    model: Annotated[str, Option(metavar="NAME", help=MODEL_HELP)],
    dataset: Annotated[Path, Option(metavar="DIR", help="Labelled photographs.")],
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Also write the result here.")] = None,
    split: Annotated[str, Option(metavar="train|validation|test")] = "test",
    device: Device = "auto",
) -> None:
    """Measure a model's average precision, with a 95% interval."""
    require_extra("machine")
    from pareidolab.machine_observer.evaluate import evaluate as score
    from pareidolab.tables import check_replaceable, write_table

    if out:
        check_replaceable(out, "model,dataset,")
    result = score(model, dataset, split, device)
    print(
        f"{result.model} on {result.dataset} ({result.split}, {plural(result.images, 'image')}): "
        f"AP {result.ap:.1f}%, 95% interval {result.ci_low:.1f} to {result.ci_high:.1f}"
    )
    if out:
        write_table(out, list(asdict(result)), [asdict(result)])


def main() -> None:
    launch(app)
