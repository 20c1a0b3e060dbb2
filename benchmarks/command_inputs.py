"""Makes the inputs of the commands that `commands.py` times. The photographs come from ../shared."""

import json
import secrets
import shutil
import zipfile

import pandas as pd
from PIL import Image

from pareidolab.machine_observer.datasets.reading import read_dataset

from support.helpers import SHARED
from support.online import SCREEN, answer, event, now

FACES, THINGS = SHARED / "data/london_faces", SHARED / "data/faces_in_things"
DATA_SETS = {"photos": THINGS, "humans": SHARED / "data/wider_subset", "animals": SHARED / "data/oxford_pets"}
MOST_IDENTITIES, SMALLEST_FACE_PX = 1000, 40


def more_faces(folder, times):
    """Returns a face set with each identity several times, up to the limit. The copies differ in their JPEG quality."""
    faces, rows = pd.read_csv(FACES / "manifest.csv", dtype=str), []
    (folder / "images").mkdir(parents=True)
    copies = pd.concat([faces.assign(copy=copy, name=faces["identity"] + f"-{copy}") for copy in range(times)])
    for face in copies[pd.factorize(copies["name"])[0] < MOST_IDENTITIES].itertuples():
        file = face.file.replace(".jpg", f"-{face.copy}.jpg")
        with Image.open(FACES / face.file) as image:
            image.save(folder / file, quality=95 - face.copy, progressive=True)
        rows.append([file, face.name, face.view, face.side])
    pd.DataFrame(rows, columns=faces.columns).to_csv(folder / "manifest.csv", index=False)
    return folder


def labelled_photographs(folder, count):
    """Writes a small data set of each kind of face, the VIA labels of the first, and a part of Faces in Things."""
    for name, source in DATA_SETS.items():
        (folder / name).mkdir(parents=True)
        rows, photos = [], read_dataset(source, "train")
        if name == "humans":
            # Many of these photographs show only faces that are too small for `representations`.
            photos = [photo for photo in photos if (photo.boxes[:, 2] - photo.boxes[:, 0]).max() > SMALLEST_FACE_PX]
        for index, photo in enumerate(photos[:count]):
            shutil.copy(photo.path, folder / name)
            split = "train" if index % 2 else "test"
            rows += [[photo.path.name, *box[:2], *(box[2:] - box[:2]), split] for box in photo.boxes]
        pd.DataFrame(rows, columns=["file", *"xywh", "split"]).to_csv(folder / name / "boxes.csv", index=False)
    boxes = pd.read_csv(folder / "photos/boxes.csv").rename(columns={"w": "width", "h": "height"})
    shapes = [json.dumps({"name": "rect"} | box) for box in boxes[["x", "y", "width", "height"]].to_dict("records")]
    via = {"filename": boxes["file"], "file_attributes": "{}", "region_shape_attributes": shapes}
    pd.DataFrame(via).assign(region_attributes="{}").to_csv(folder / "via.csv", index=False)
    labels = pd.read_csv(THINGS / "metadata.csv").query("train")[: 2 * count]
    (folder / "things").mkdir()
    labels.to_csv(folder / "things/metadata.csv", index=False)
    (folder / "things/images").symlink_to(THINGS / "images")


def jatos_results(jzip, participants, path):
    """Writes the results of scripted participants who have finished an exported counting study."""
    with zipfile.ZipFile(jzip) as archive:
        plans = [name for name in archive.namelist() if "/plans/" in name and "preview" not in name]
        pack, lines = plans[0].partition("/")[0].removeprefix("pareidolab_"), []
        for place in range(participants):
            steps = json.loads(archive.read(plans[place % len(plans)]))["steps"]
            records = [{"type": "joined", "at": now(), "place": place}, event("sitting", screen=SCREEN)]
            records += [answer(step) for step in steps if step.get("trial")]
            who = {"pack": pack, "key": "k" + secrets.token_hex(16)}
            lines += [json.dumps(who | {"number": number, "record": record}) for number, record in enumerate(records)]
    path.write_text("\n".join(lines), encoding="utf-8")
