"""The view-RBF model as an observer of a recognition study's faces."""

from collections.abc import Mapping, Sequence
from itertools import permutations, product
from pathlib import Path

import numpy as np

from pareidolab.formats.sessions import (
    FACE_MEASURE_COLUMNS,
    VIEWS,
    Row,
    Sidecar,
    check_destination,
    roc_path,
    write_session,
)
from pareidolab.formats.tables import write_table
from pareidolab.machine_observer.observers.view_rbf import Indices, Products, Values, preprocess, simulate
from pareidolab.provenance import now, versions
from pareidolab.settings.recognition import ModelSettings
from pareidolab.study import Study

NAME = "view-rbf"
Transfers = Mapping[tuple[str, str], Products]


def transfers_of(vectors: Mapping[str, Values]) -> Transfers:
    """From each view's (faces, pixels)."""
    return {(learn, test): Products.of(vectors[learn], vectors[test]) for learn, test in product(VIEWS, VIEWS)}


def roc_table(
    transfers: Transfers, faces_per_draw: int, settings: ModelSettings, rng: np.random.Generator
) -> list[Row]:
    """ROC areas over random draws of the faces: of the model, without its mapper, and with identities shuffled."""
    widths = settings.face_space_width, settings.identity_width
    total = len(next(iter(transfers.values())).learned)
    draws = [(rng.permutation(total)[:faces_per_draw], rng.permutation(total)) for _ in range(settings.draws)]
    rows = []
    for (learn, test), products in transfers.items():
        areas = np.array(
            [
                [
                    simulate(products, faces, widths, mapped=learn != test).roc_area,
                    simulate(products, faces, widths, mapped=False).roc_area,
                    simulate(products.shuffled(order), faces, widths, mapped=learn != test).roc_area,
                ]
                for faces, order in draws
            ]
        )
        cell = {"learn_view": learn, "test_view": test, "turn_deg": 45 * abs(VIEWS.index(learn) - VIEWS.index(test))}
        means = dict(zip(("roc_area", "without_mapper", "shuffled"), areas.mean(axis=0).tolist(), strict=True))
        rows.append(cell | means | {"roc_area_sd": float(areas[:, 0].std()), "draws": settings.draws})
    return rows


def face_measures(products: Products, faces: Indices, settings: ModelSettings, rng: np.random.Generator) -> Values:
    """(faces, 2): the cosine between the mapped and the true view, and familiarity as old less that as new."""
    quality, recognizability = np.zeros((2, len(products.learned)))
    sign = np.repeat([1, -1], len(faces) // 4)
    for _ in range(settings.draws):
        outcome = simulate(
            products, rng.permutation(faces), (settings.face_space_width, settings.identity_width), mapped=True
        )
        # In the 24 orders each face is old six times and new six times.
        np.add.at(quality, outcome.faces, outcome.map_quality / 12)
        np.add.at(recognizability, outcome.faces, sign * outcome.familiarity / 6)
    return np.column_stack([quality, recognizability])[faces] / settings.draws


def recognise(study: Study, out: Path, replace: bool = False) -> tuple[list[Row], Path]:
    """Write the per-face measures to `out`. Returns the ROC table, and the file that it is in."""
    settings = study.recognition
    check_destination(out, replace)
    images = {(s.conditions["identity"], s.conditions["view"]): s for s in study.current_stimuli()}
    identities: Sequence[str | float] = sorted({identity for identity, _ in images}, key=str)
    transfers = transfers_of(
        {v: np.array([preprocess(images[i, v].read(study.stimuli)) for i in identities]) for v in VIEWS}
    )
    roc = roc_table(
        transfers, settings.stimuli.identities, settings.machine, np.random.default_rng(settings.stimuli.seed)
    )

    in_study = np.flatnonzero([bool(images[identity, VIEWS[0]].conditions["face_set"]) for identity in identities])
    rows = []
    for learn, test in permutations(VIEWS, 2):
        measures = face_measures(
            transfers[learn, test], in_study, settings.machine, np.random.default_rng(settings.stimuli.seed)
        )
        cell = {"participant": NAME, "observer_kind": "machine", "learn_view": learn, "test_view": test}
        rows += [
            cell
            | images[identities[face], learn].trial_columns()
            | dict(zip(FACE_MEASURE_COLUMNS[-2:], values, strict=True))
            for face, values in zip(in_study.tolist(), measures.tolist(), strict=True)
        ]
    sidecar = Sidecar(
        paradigm=settings.paradigm,
        participant=NAME,
        observer_kind="machine",
        status="complete",
        model=settings.machine.model_dump() | {"faces_drawn_from": len(identities), "roc": roc},
        versions=versions("numpy", "pillow"),
        events=[{"event": "completed", "time": now()}],
    )
    roc_file = roc_path(out)
    write_table(roc_file, list(roc[0]), roc)
    write_session(out, FACE_MEASURE_COLUMNS, rows, sidecar)
    return roc, roc_file
