"""Which images are versions of one picture. The picture, and not the file, is what a study samples."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pareidolab.formats.columns import PICTURE
from pareidolab.formats.privacy import without_folders


def picture_of_trials(trials: pd.DataFrame, listed: Mapping[str, str]) -> "pd.Series[str]":
    """Returns each trial's picture, from the manifest's `listed` checksums or else from the column `picture`.

    An image that has neither is a picture of its own, and is called by its name if no other image has that name.
    """
    image, distinct = pd.factorize(trials["image"])
    images = np.asarray(distinct, object)
    names = trials["stimulus"].iloc[np.unique(image, return_index=True)[1]].to_numpy()
    is_distinct = ~pd.Series(names).duplicated(keep=False).to_numpy() & (names != "")
    labels = np.where(is_distinct, names, images)
    if PICTURE.name in trials:
        given = pd.DataFrame({"image": image, "label": trials[PICTURE.name].array})
        # A row without a label, such as a model's, takes the label that its image has elsewhere.
        given = given[given["label"] != ""].drop_duplicates("image", keep="last")
        public = map(without_folders, given["label"].tolist())
        listed = dict(zip(images[given["image"]], public, strict=True)) | dict(listed)
    if listed:
        stated = np.array([listed.get(name, "") for name in images], object)
        labels = np.where(stated != "", stated, labels)
    return pd.Series(labels[image], trials.index, dtype=object)
