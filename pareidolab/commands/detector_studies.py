"""The `machine-observer` commands that ask why a detector sees faces in things."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from pareidolab.commands.common import examples, new_app
from pareidolab.commands.machine_options import MODEL_HELP, Dataset, Device, ModelName
from pareidolab.console import listing, plural
from pareidolab.errors import require_extra
from pareidolab.work.progress import working

app = new_app()
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the table and the figure.")]
Humans = Annotated[Path, Option(metavar="DIR", help="A folder of labelled human faces, such as WIDER FACE.")]
Animals = Annotated[Path, Option(metavar="DIR", help="A folder of labelled animal faces.")]
Pareidolia = Annotated[
    Path, Option(metavar="DIR", help="A folder of labelled faces in objects, such as Faces in Things.")
]
Similarity = Annotated[
    float,
    Option(
        min=0,
        max=1,
        metavar="COSINE",
        help="Two images are near-duplicates if their features have at least this cosine similarity.",
    ),
]
Encoder = Annotated[
    str,
    Option(
        metavar="NAME|DIR",
        help="The DINOv2 model that computes the features: its name on the Hugging Face hub, or its folder.",
    ),
]
RESULTS = Path("results/detectors")
DINO = "facebook/dinov2-small"


@app.command(
    epilog=examples("machine-observer interventions --humans humans --animals animals --pareidolia things --only fog")
)
@working("Training")
def interventions(
    humans: Humans,
    animals: Animals,
    pareidolia: Pareidolia,
    out: Out = RESULTS,
    only: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Runs only this intervention, such as sobel or fog. Repeat the option for several. By default, all "
            "are run.",
        ),
    ] = None,
    control_seeds: Annotated[
        int, Option(min=1, metavar="N", help="The number of control runs, each with a different seed.")
    ] = 3,
    recipe: Annotated[
        str,
        Option(
            metavar="small|paper",
            help="The training settings. small suits a laptop, and paper follows Hamilton et al. (2024).",
        ),
    ] = "small",
    steps: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The number of training steps in each run. The default is 250, or the paper's epochs with its recipe.",
        ),
    ] = None,
    device: Device = "auto",
) -> None:
    """Test which kinds of training make a detector see faces in things.

    It fine-tunes the detector under each image corruption, as in Figure 6 of Hamilton et al. (2024). If it is stopped,
    the same command resumes it.
    """
    require_extra("studies")
    from pareidolab.machine_observer.studies.face_kinds import FaceSets
    from pareidolab.machine_observer.studies.interventions import run_grid
    from pareidolab.machine_observer.training.recipes import named_recipe
    from pareidolab.settings.reading import with_options

    chosen = with_options(named_recipe(recipe), steps=steps)
    rows = run_grid(FaceSets(humans, animals, pareidolia), chosen, only or [], control_seeds, out, device)
    print(f"{'AP % (change)':26}{'pareidolic':16}animal")
    for row in rows:
        scores = ""
        for kind in ("pareidolic", "animal"):
            ap, change = row[f"{kind}_ap"], row[f"{kind}_change"]
            scores += f"{ap:4.1f} ({change:+5.1f})    "
        print(f"{row['intervention']:18}seed {row['seed']}  {scores}")
    print(f"Figure: {out / 'interventions.png'}")


@app.command(epilog=examples("machine-observer representations --humans humans --animals animals --pareidolia things"))
@working("Comparing the faces")
def representations(
    humans: Humans,
    animals: Animals,
    pareidolia: Pareidolia,
    model: ModelName = "animal+pareidolia",
    faces: Annotated[
        int, Option(min=11, max=3000, metavar="N", help="The greatest number of faces of each kind.")
    ] = 500,
    out: Out = RESULTS,
    device: Device = "auto",
) -> None:
    """Compare a detector's features for human, animal and pareidolic faces.

    It draws a t-SNE map, counts nearest neighbours and trains a classifier, as in Figures 7 and 19 of Hamilton et al.
    (2024).
    """
    require_extra("studies")
    from pareidolab.machine_observer.device import choose_device
    from pareidolab.machine_observer.observers.retinaface.loading import weights_of
    from pareidolab.machine_observer.observers.retinaface.network import fused, move_to_device
    from pareidolab.machine_observer.observers.retinaface.weights import load_network
    from pareidolab.machine_observer.studies.face_kinds import KINDS, FaceSets
    from pareidolab.machine_observer.studies.representations import study_representations

    network = move_to_device(fused(load_network(weights_of(model))), choose_device(device))
    for row in study_representations(network, FaceSets(humans, animals, pareidolia), faces, out):
        shares = ", ".join(f"{row[kind]:4.0%} {kind}" for kind in KINDS)
        print(f"{row['measure']:11}{row['scale']:10}{row['kind']:11}{shares}")
    print(f"Figures: tsne.png, neighbours.png and confusion.png in {out}")


@app.command(epilog=examples("machine-observer average-faces --dataset things --attribute happy"))
@working("Averaging")
def average_faces(
    dataset: Annotated[
        list[Path],
        Option(metavar="DIR", help="A folder of photographs with labelled faces. Repeat the option for several."),
    ],
    attribute: Annotated[
        str | None,
        Option(metavar="NAME", help="Averages only the faces with this attribute, as in happy or emotion=neutral."),
    ] = None,
    out: Out = RESULTS,
) -> None:
    """Draw the average of the labelled faces in each data set.

    These are Figures 4, 16 and 17 of Hamilton et al. (2024).
    """
    require_extra("machine")
    from pareidolab.machine_observer.studies.averages import write_averages

    print(f"Figure: {write_averages(dataset, attribute, out)}")


@app.command(epilog=examples("machine-observer attributes --dataset things"))
@working("Counting the attributes")
def attributes(dataset: Dataset, out: Out = RESULTS) -> None:
    """Count how often each attribute, such as an emotion, occurs in a data set.

    This is Figure 3 of Hamilton et al. (2024).
    """
    from pareidolab.formats.tables.writing import check_replaceable, write_table
    from pareidolab.machine_observer.datasets.reading import read_labels
    from pareidolab.machine_observer.studies.attributes import attribute_shares, draw_attributes
    from pareidolab.plotting import figure_files, save_figure

    check_replaceable(out / "attributes.csv", "attribute,value,", figure_files(out, "attributes"))
    rows = attribute_shares(read_labels(dataset))
    write_table(out / "attributes.csv", list(rows[0]), rows)
    for name in dict.fromkeys(row["attribute"] for row in rows):
        shares = [f"{row['value']} {row['percent']:.1f}%" for row in rows if row["attribute"] == name]
        print(f"{name}: {', '.join(shares)}")
    print(f"Figure: {save_figure(out, 'attributes', partial(draw_attributes, rows))}")


@app.command(epilog=examples("machine-observer overlay --dataset things --model animal"))
@working("Drawing the boxes")
def overlay(
    dataset: Dataset,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help=f"The model: {MODEL_HELP} Repeat the option for several. The default is control and animal.",
        ),
    ] = None,
    count: Annotated[
        int, Option(min=1, max=120, metavar="N", help="The number of test images, which are drawn at random.")
    ] = 24,
    seed: Annotated[int, Option(min=0, metavar="N", help="The random seed that chooses the images.")] = 0,
    out: Out = RESULTS,
    device: Device = "auto",
) -> None:
    """Draw the models' detections over the labelled faces.

    This is Figure 5 of Hamilton et al. (2024).
    """
    require_extra("machine")
    from pareidolab.machine_observer.observers.outside_boxes import boxes_left_out, outside_box_remarks
    from pareidolab.machine_observer.registry import load_model, require_distinct_names, require_settings_apply
    from pareidolab.machine_observer.studies.overlay import write_overlay

    names = list(dict.fromkeys(model or ["control", "animal"]))
    require_settings_apply(names, {}, device)
    models = [load_model(name, device=device) for name in names]
    require_distinct_names(models)
    figure = write_overlay(dataset, models, count, seed, out)
    remarks = [remark for loaded in models for remark in outside_box_remarks(loaded.name, boxes_left_out(loaded))]
    print(*remarks, f"Figure: {figure}", sep="\n")


@app.command(epilog=examples("machine-observer import-via --labels via_export.json --images photographs --out my-set"))
@working("Importing")
def import_via(
    labels: Annotated[Path, Option(metavar="FILE", help="The annotator's project file, or its JSON or CSV export.")],
    images: Annotated[Path, Option(metavar="DIR", help="The folder of the photographs that you labelled.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the data set.")],
    similarity: Similarity = 0.85,
    seed: Annotated[
        int,
        Option(
            min=0,
            metavar="N",
            help="The random seed that divides the images into 70% for training and 30% for testing.",
        ),
    ] = 0,
    encoder: Encoder = DINO,
    device: Device = "auto",
) -> None:
    """Make a data set from photographs that you labelled in VGG Image Annotator."""
    require_extra("studies")
    from pareidolab.machine_observer.studies import via_import

    summary = via_import.import_via(labels, images, out, similarity, seed, encoder, device)
    print(
        f"Wrote {summary.train} training and {summary.test} test images to {out}. Left out "
        f"{plural(summary.duplicates, 'near-duplicate')} (see near_duplicates.csv) "
        f"and {summary.without_faces} with no face."
    )
    if summary.not_outlines:
        print(f"These regions were skipped, because they outline no face: {listing(summary.not_outlines, 20)}.")


@app.command(epilog=examples("machine-observer near-duplicates --dataset things"))
@working("Comparing images")
def near_duplicates(
    dataset: Dataset,
    similarity: Similarity = 0.85,
    out: Out = RESULTS,
    encoder: Encoder = DINO,
    device: Device = "auto",
) -> None:
    """Find test images that have a near-duplicate among the training images."""
    require_extra("studies")
    from pareidolab.machine_observer.studies.near_duplicates import report_leaks

    pairs, tested = report_leaks(dataset, similarity, out, encoder, device)
    print(
        f"{len(pairs):,} of {plural(tested, 'test image')} have a near-duplicate among the training images, "
        f"with a similarity of {similarity:g} or more."
    )
    print(f"Table: {out / 'near_duplicates.csv'}")
