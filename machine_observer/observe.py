"""Shows a set of images to a model, and turns its output for each into the kind of answer that the design asks for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

from pareidolab.console import listing, plural
from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.formats.boxes import EDGES, Detections
from pareidolab.formats.columns import Row
from pareidolab.formats.images import pixel_sha256
from pareidolab.formats.manifest import Stimulus
from pareidolab.formats.sessions import Sidecar
from pareidolab.machine_observer.evaluation.upside_down import Viewed, upside_down_control
from pareidolab.machine_observer.image_set import ImageSet
from pareidolab.machine_observer.machine_session import machine_sidecar, session_row, viewing_details
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.observation import Observation
from pareidolab.machine_observer.observers.outside_boxes import boxes_left_out, outside_box_remarks
from pareidolab.machine_observer.viewing import view
from pareidolab.responses.base import Response
from pareidolab.stimuli.contact_sheet import tile
from pareidolab.study import StudyFolder
from pareidolab.work.progress import progress

SHEET_ROWS = 6
SHEET_COLUMNS = 9


def observe_study(model: Model, study: StudyFolder) -> Observation:
    """Returns the model's answers to the study's stimuli."""
    require_answers(model)
    return observe(model, ImageSet.of_study(study), study.design)


def require_answers(model: Model) -> None:
    """Refuses the recognition model, which returns vectors and cannot answer a question about one image."""
    if model.gives_vectors:
        raise UserError(
            f"{model.name} views the faces of a recognition study. "
            "Make one with `pareidolab init DIR --paradigm recognition`."
        )


def observe(model: Model, images: ImageSet, design: Design) -> Observation:
    """Returns the model's answer to each image, with its boxes and the thumbnails for a contact sheet."""
    require_answers(model)
    model = model.for_generated_images() if images.are_generated else model
    on_sheet, sheet_columns = _choose_for_sheet(images.stimuli, design)
    rows: list[Row] = []
    boxes: list[Row] = []
    viewed: list[Viewed] = []
    tiles = {}
    shapes: Counter[tuple[int, ...]] = Counter()
    outside_before = boxes_left_out(model)
    seen = view(model, (partial(images.read, stimulus) for stimulus in images.stimuli))
    for index, (pixels, output) in enumerate(progress(seen, model.name, len(images.stimuli))):
        stimulus = images.stimuli[index]
        shown = stimulus.trial_columns() | {"stimulus_sha256": stimulus.sha256 or pixel_sha256(pixels)}
        rows.append(session_row(model, design, index + 1, shown, output, pixels.shape))
        shapes[pixels.shape] += 1
        if isinstance(output, Detections):
            counted = model.counted(output)
            boxes += [shown | box for box in _box_rows(counted)]
            viewed.append(Viewed(shown, partial(images.read, stimulus), counted.boxes))
            if index in on_sheet:
                tiles[index] = tile(pixels, f"{stimulus.name}: {len(counted)}", counted.boxes.tolist())

    outside = boxes_left_out(model) - outside_before
    details = viewing_details(model, design, dict(shapes.most_common()))
    if viewed and images.are_generated and images.are_of_study:
        details |= upside_down_control(model, design, viewed)
    sidecar = machine_sidecar(model, design, details, gives_boxes=bool(tiles), boxes_outside=outside)
    columns = [column.name for column in design.machine_columns]
    summary = _summary(sidecar, design, rows, gives_boxes=bool(tiles))
    summary += outside_box_remarks(model.name, outside)
    if images.skipped:
        summary.append(
            f"Skipped {plural(len(images.skipped), 'file')} that cannot be viewed: {listing(images.skipped)}."
        )
    thumbnails = [tiles[index] for index in on_sheet if index in tiles]
    return Observation(sidecar, columns, rows, summary, boxes if tiles else None, thumbnails, sheet_columns)


def _summary(sidecar: Sidecar, design: Design, rows: Sequence[Row], gives_boxes: bool) -> list[str]:
    """Returns a sentence about each question that the model answered."""
    sentences = []
    for question in design.questions:
        if answers := [row[question.column] for row in rows if question.column in row]:
            sentence = f"{sidecar.participant} {_in_words(question.response, answers, gives_boxes)}"
            blank_answers = sidecar.model.get("blank_counts", {}) if question.is_first else {}
            blanks = ", ".join(
                f"{_one_answer(question.response, answer)} on {colour}" for colour, answer in blank_answers.items()
            )
            about = f"Question {question.name}: " if design.later_questions else ""
            sentences.append(f"{about}{sentence} ({blanks})." if blanks else f"{about}{sentence}.")
    return sentences


def _one_answer(response: Response, answer: float) -> str:
    if response.is_binary:
        return "yes" if answer else "no"
    return f"{answer:.3g}"


def _in_words(response: Response, answers: Sequence[float], gives_boxes: bool) -> str:
    images, mean = plural(len(answers), "image"), sum(answers) / len(answers)
    if response.shows_pairs:
        return f"gave a mean score of {mean:.3g} to {images}"
    if response.counts_faces and gives_boxes:
        return f"saw {plural(round(sum(answers)), 'face')} in {images}"
    if response.is_binary:
        return f"said yes to {round(sum(answers)):,} of {images}"
    return f"gave a mean {response.words.noun} of {mean:.3g} for {images}"


def _box_rows(found: Detections) -> list[Row]:
    rows = []
    for box, score in zip(found.boxes.tolist(), found.scores.tolist(), strict=True):
        edges = {name: round(edge, 2) for name, edge in zip(EDGES, box, strict=True)}
        rows.append(edges | {"score": round(score, 5)})
    return rows


def _choose_for_sheet(stimuli: Sequence[Stimulus], design: Design) -> tuple[list[int], int]:
    """Returns the indices of the images for the contact sheet, and its number of columns.

    Each column has the first images of one cell. They are not chosen by the model's answers, so they are a fair sample.
    """
    by_cell: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    for index, stimulus in enumerate(stimuli):
        by_cell[tuple(stimulus.conditions.get(factor.name) for factor in design.stimulus_factors)].append(index)
    if len(by_cell) == 1:
        return list(range(min(len(stimuli), SHEET_ROWS * SHEET_COLUMNS))), SHEET_COLUMNS
    rows = zip_longest(*(indices[:SHEET_ROWS] for indices in by_cell.values()))
    return [index for row in rows for index in row if index is not None], len(by_cell)
