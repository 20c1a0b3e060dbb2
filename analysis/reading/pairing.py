"""Finds the images that both people and a model saw."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

import pandas as pd

from pareidolab.analysis.results import Unsupported
from pareidolab.console import listing
from pareidolab.design import Factor

# No person's ID can start so.
MACHINE = "\1"


def pair_trials(
    people: pd.DataFrame, machine: pd.DataFrame, factors: Sequence[Factor], has_versions: bool
) -> tuple[pd.DataFrame, str]:
    """Both parties' trials, with one identity for each image and its picture, and what that identity rests on."""
    if (people["image"] == "").any() or (machine["image"] == "").any():
        raise Unsupported("the files do not say which image each trial showed.")
    people, machine = (part.assign(stem=_stems(part["stimulus"])) for part in (people, machine))
    hashed = (people["stimulus_sha256"] != "").all() and (machine["stimulus_sha256"] != "").all()
    hashes = pd.concat([people, machine]).query("stem != '' and stimulus_sha256 != ''")
    hashes = hashes.drop_duplicates(["stem", "stimulus_sha256"])
    key = "stimulus_sha256" if hashed else "stem"
    unseen = people[~people[key].isin(machine[key])]
    clashes = set(hashes.loc[hashes.duplicated("stem"), "stem"]) & set((unseen if hashed else people)["stem"])
    if clashes & set(machine["stem"]):
        raise Unsupported(
            f"their stimulus hashes differ ({listing(sorted(clashes), 3)}), so they did not see the same images."
        )
    if len(unseen) == len(people):
        raise Unsupported(f"their stimulus {'hashes' if hashed else 'names'} differ, so they saw no image in common.")
    people, names = people.drop(index=unseen.index), [factor.name for factor in factors]
    cell = people.groupby(names).ngroup() if names else pd.Series(0, people.index)
    people = people[cell.groupby(people["participant"]).transform("nunique") == cell.nunique()]
    if people.empty:
        raise Unsupported("nobody saw the model's images in every cell.")
    conditions = people.sort_values([*names, "seed_group"]).drop_duplicates(key).set_index(key)[[*names, "seed_group"]]
    machine = (
        machine[[key, "response"]]
        .assign(participant=MACHINE + machine["participant"])
        .join(conditions, on=key, how="inner")
    )
    paired = pd.concat(
        [people[machine.columns].assign(**conditions.loc[people[key]].set_axis(people.index)), machine],
        ignore_index=True,
    )
    pictures = people.drop_duplicates(key).set_index(key)["picture" if has_versions else "image"]
    return paired.assign(
        image=paired[key], picture=paired[key].map(pictures)
    ), "pixel hash" if hashed else "file name only"


def _stems(stimuli: "pd.Series[str]") -> "pd.Series[str]":
    """'stim\\A_w0.5_01.png' and 'A_w0.5_01' name the same image."""
    paths = {name: PureWindowsPath(name) for name in set(stimuli)}
    return stimuli.map({name: path.stem if path.suffix[1:].isalpha() else path.name for name, path in paths.items()})
