"""Reproduces Table 1 of Hamilton et al. (2024), which gives AP on Faces in Things after each kind of fine-tuning."""

from collections.abc import Sequence
from pathlib import Path

from pareidolab.formats.columns import Row
from pareidolab.formats.tables.writing import write_table
from pareidolab.machine_observer.evaluation.evaluate import evaluate
from pareidolab.machine_observer.evaluation.outputs import check_outputs, write_details
from pareidolab.machine_observer.observers.outside_boxes import outside_box_remarks
from pareidolab.machine_observer.registry import kind_of, require_settings_apply

# The paper's AP in percent, for MobileNet and for ResNet-50.
PAPER_AP = {
    "pretrained": (7.9, 2.8),
    "control": (9.8, 3.6),
    "animal": (16.7, 15.4),
    "pareidolia": (33.9, 27.1),
    "animal+pareidolia": (36.4, 31.7),
}


def build_table1(
    dataset: Path, out: Path, models: Sequence[str] = (), split: str = "test", device: str = "auto"
) -> list[Row]:
    """Evaluates the models, writes the table to `out` and returns its rows.

    A model that has the name of one of the paper's rows gets the paper's values beside it.
    """
    check_outputs(out)
    models = list(models or PAPER_AP)
    require_settings_apply(models, {}, device)
    evaluations = [
        evaluate(name, dataset, split, device if kind_of(name).takes_device else "auto", with_regions=True)
        for name in models
    ]
    for evaluation in evaluations:
        for remark in outside_box_remarks(evaluation.model, evaluation.boxes_outside):
            print(remark)
    rows = []
    for evaluation in evaluations:
        mobilenet_ap, resnet50_ap = PAPER_AP.get(evaluation.model.removesuffix("-resnet50"), (None, None))
        rows.append(evaluation.summary | {"paper_mobilenet_ap": mobilenet_ap, "paper_resnet50_ap": resnet50_ap})
    write_table(out, list(rows[0]), rows)
    write_details(evaluations, out)
    return rows
