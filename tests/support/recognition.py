"""A recognition study on drawn faces."""

import numpy as np
from PIL import Image

from pareidolab.stimuli.faces.face_set import import_faces
from pareidolab.study import StudyFolder

from support.helpers import change

LONDON_FOLDERS = {"neutral_front": "03", "neutral_left_3quarter": "02", "neutral_left_profile": "01"}


def drawn_faces(folder, identities):
    """Blotches in the layout of the London Set's download."""
    rng = np.random.default_rng(0)
    for name, code in (LONDON_FOLDERS | {"neutral_right_profile": "05", "smiling_front": "08"}).items():
        (folder / name).mkdir(parents=True)
        for identity in range(1, identities + 1):
            blotches = Image.fromarray(rng.integers(0, 220, (8, 8), dtype=np.uint8)).resize((128, 128))
            blotches.save(folder / name / f"{identity:03d}_{code}.png")
    return folder


def recognition_study(folder, identities, **sections):
    stimuli = {"identities": identities, "size_px": 128, "framing": "keep"}
    study = change(
        StudyFolder.create(folder / "study", "recognition"), stimuli=stimuli, machine={"draws": 2}, **sections
    )
    import_faces(study, drawn_faces(folder / "faces", identities))
    return study
