"""Runs the view-RBF model on the faces of a recognition study."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import permutations, product

import numpy as np

from pareidolab.errors import UserError
from pareidolab.formats.columns import Row
from pareidolab.formats.recognition import FACE_MEASURES, MODEL_MEASURES, VIEWS
from pareidolab.machine_observer.machine_session import machine_sidecar
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.observation import Observation
from pareidolab.machine_observer.observers.view_rbf import Indices, InnerProducts, Values, run_roles
from pareidolab.machine_observer.viewing import view
from pareidolab.settings.models import ViewRbfSettings
from pareidolab.study import StudyFolder
from pareidolab.work.parallel import in_parallel

Transfers = Mapping[tuple[str, str], InnerProducts]


def transfers_of(vectors: Mapping[str, Values]) -> Transfers:
    """Returns the inner products for each pair of a learned and a tested view.

    `vectors` has an array (faces, pixels) for each view.
    """
    return {(learn, test): InnerProducts.of(vectors[learn], vectors[test]) for learn, test in product(VIEWS, VIEWS)}


def roc_table(
    transfers: Transfers, faces_per_draw: int, settings: ViewRbfSettings, rng: np.random.Generator
) -> list[Row]:
    """Returns the mean area under the ROC curve for each pair of views, over random draws of the faces.

    Each row also has two controls: the model without its view-mapper, and the model with the identities shuffled.
    """
    widths = settings.face_space_width, settings.identity_width
    total = len(next(iter(transfers.values())).learned)
    draws = [(rng.permutation(total)[:faces_per_draw], rng.permutation(total)) for _ in range(settings.draws)]

    def row_of(views: tuple[str, str]) -> Row:
        learn, test = views
        products, areas_by_draw = transfers[views], []
        for faces, order in draws:
            full = run_roles(products, faces, widths, mapped=learn != test)
            without_mapper = run_roles(products, faces, widths, mapped=False) if learn != test else full
            shuffled = run_roles(products.shuffled(order), faces, widths, mapped=learn != test)
            areas_by_draw.append([full.roc_area, without_mapper.roc_area, shuffled.roc_area])
        areas = np.array(areas_by_draw)
        cell = {"learn_view": learn, "test_view": test, "turn_deg": 45 * abs(VIEWS.index(learn) - VIEWS.index(test))}
        means = dict(zip(("roc_area", "without_mapper", "shuffled"), areas.mean(axis=0).tolist(), strict=True))
        return cell | means | {"roc_area_sd": float(areas[:, 0].std()), "draws": settings.draws}

    return list(in_parallel(row_of, transfers))


def face_measures(
    products: InnerProducts, faces: Indices, settings: ViewRbfSettings, rng: np.random.Generator
) -> Values:
    """Returns the map quality and the recognizability of each face, as an array (faces, 2).

    Map quality is the cosine between the face's mapped view and its true view. Recognizability is its familiarity when
    it is old minus its familiarity when it is new (O'Toole, Edelman and Bülthoff, 1998).
    """
    quality, recognizability = np.zeros((2, len(products.learned)))
    sign = np.repeat([1, -1], len(faces) // 4)
    for _ in range(settings.draws):
        outcome = run_roles(
            products, rng.permutation(faces), (settings.face_space_width, settings.identity_width), mapped=True
        )
        # In the 24 orders each face is old six times and new six times.
        np.add.at(quality, outcome.faces, outcome.map_quality / 12)
        np.add.at(recognizability, outcome.faces, sign * outcome.familiarity / 6)
    return np.column_stack([quality, recognizability])[faces] / settings.draws


def require_vectors(model: Model) -> None:
    """Refuses any model other than the recognition model."""
    if not model.gives_vectors:
        raise UserError(f"{model.name} cannot view a recognition study. Its model is view-rbf.")


def recognise(model: Model, study: StudyFolder) -> Observation:
    """Returns each face's map quality and recognizability, and the ROC area for each change of view."""
    require_vectors(model)
    faces = study.recognition.stimuli
    settings = ViewRbfSettings.model_validate(model.description)
    images = {(str(image.conditions["identity"]), image.conditions["view"]): image for image in study.current_stimuli()}
    identities = sorted({identity for identity, _ in images})
    vectors = {}
    for name in VIEWS:
        loaders = (partial(images[identity, name].read, study.stimuli) for identity in identities)
        vectors[name] = np.array([vector for _, vector in view(model, loaders)])
    transfers = transfers_of(vectors)
    roc = roc_table(transfers, faces.identities, settings, np.random.default_rng(faces.seed))

    in_study = np.flatnonzero([bool(images[identity, VIEWS[0]].conditions["face_set"]) for identity in identities])
    rows = []
    for learn, test in permutations(VIEWS, 2):
        measures = face_measures(transfers[learn, test], in_study, settings, np.random.default_rng(faces.seed))
        cell = {"participant": model.name, "observer_kind": "machine", "learn_view": learn, "test_view": test}
        for face, values in zip(in_study.tolist(), measures.tolist(), strict=True):
            image = images[identities[face], learn]
            rows.append(cell | image.trial_columns() | dict(zip(MODEL_MEASURES, values, strict=True)))
    sidecar = machine_sidecar(model, FACE_MEASURES, {"faces_drawn_from": len(identities), "roc": roc})
    return Observation(sidecar, [column.name for column in FACE_MEASURES.columns], rows, _summary(roc))


def _summary(roc: Sequence[Row]) -> list[str]:
    lines = [f"{'learn':15}{'test':15}ROC area  no mapper  shuffled"]
    for row in roc:
        areas = f"{row['roc_area']:8.3f}{row['without_mapper']:11.3f}{row['shuffled']:10.3f}"
        lines.append(f"{row['learn_view']:15}{row['test_view']:15}{areas}")
    return lines
