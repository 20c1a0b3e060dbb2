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
    image, images = pd.factorize(trials["image"])
    names = trials["stimulus"].to_numpy()[np.unique(image, return_index=True)[1]]
    is_distinct = ~pd.Series(names).duplicated(keep=False).to_numpy() & (names != "")
    labels = np.where(is_distinct, names, images)[image]
    if PICTURE.name in trials:
        given = trials[PICTURE.name].to_numpy()
        public = {label: without_folders(label) for label in set(given)}
        # A row without a label, such as a model's, takes the label that its image has elsewhere.
        of_images = dict(zip(images[image[given != ""]], given[given != ""], strict=True))
        listed = {name: public[label] for name, label in of_images.items()} | dict(listed)
    if listed:
        stated = np.array([listed.get(name, "") for name in images], object)[image]
        labels = np.where(stated != "", stated, labels)
    return pd.Series(labels, trials.index, dtype=object)
