"""The trials of a counting study, read, excluded and sorted into observers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from pareidolab.analysis.copies import exclude_copies, fill_per_person
from pareidolab.analysis.curves import person_means
from pareidolab.analysis.exclusion import exclude_counting_trials, require_trials
from pareidolab.analysis.reading import Layout, read_trials, require_values
from pareidolab.analysis.sources import Source
from pareidolab.errors import UserError
from pareidolab.geometry import SCREEN_SHARE
from pareidolab.settings.common import AnalysisSettings

LAYOUT = Layout(
    condition="filter_width",
    text=("scores",),
    numbers=("repetition", "filter_width"),
    per_person=("seed_group", "gender", "fov"),
    required=("filter_width",),
    read_response=lambda table, cells: table.numbers("response", cells),
)
GROUP_NAMES = {"human", "human_half", "simulated", "simulated_half"}


@dataclass(frozen=True)
class CountingData:
    """`trials` has every trial read. `observer` is a machine's name, or the group that a person is pooled in."""

    trials: pd.DataFrame
    per_person: list[str]

    @cached_property
    def people(self) -> pd.DataFrame:
        return self.trials[(self.trials["excluded"] == "") & (self.trials["observer_kind"] != "machine")]

    @cached_property
    def machines(self) -> pd.DataFrame:
        return self.trials[(self.trials["excluded"] == "") & (self.trials["observer_kind"] == "machine")]

    @cached_property
    def means(self) -> pd.DataFrame:
        return person_means(self.people, self.per_person)

    @cached_property
    def widths(self) -> list[float]:
        """The design's widths: those that at least half of the people have."""
        having = self.means["filter_width"].value_counts()
        return sorted(having.index[2 * having >= self.means["participant"].nunique()])

    @cached_property
    def complete(self) -> pd.DataFrame:
        """The trials, at the design's widths, of the people who have all of them."""
        inside = self.people[self.people["filter_width"].isin(self.widths)]
        return inside[inside.groupby("participant")["filter_width"].transform("nunique") == len(self.widths)]

    @cached_property
    def main_group(self) -> str:
        """Full-field people if there are any; empty if there are no people."""
        return str(min(self.people["observer"], default=""))


def read_counting_data(
    sources: Sequence[Source], settings: AnalysisSettings, mapping: Mapping[str, str], between: Sequence[str]
) -> CountingData:
    layout = replace(LAYOUT, per_person=tuple(dict.fromkeys([*LAYOUT.per_person, *between])))
    trials = read_trials(sources, layout, mapping)
    require_values(trials, between)
    exclude_copies(trials, layout.condition)
    return prepare(trials, settings, list(layout.per_person))


def prepare(trials: pd.DataFrame, settings: AnalysisSettings, per_person: list[str]) -> CountingData:
    exclude_counting_trials(trials, settings)
    require_trials(trials)
    fill_per_person(trials, per_person)
    is_machine = trials["observer_kind"] == "machine"
    fov = trials["fov"].str.lower()
    trials["fov"] = fov.mask((fov == "") & ~is_machine, "full")
    unknown = trials[~is_machine & (trials["excluded"] == "") & ~trials["fov"].isin(SCREEN_SHARE)]
    if len(unknown):
        first = unknown.iloc[0]
        raise UserError(f"{first['file']}, line {first['line']}: fov must be full or half, not '{first['fov']}'.")

    name = trials["participant"]
    group = trials["observer_kind"].mask(trials["fov"] == "half", trials["observer_kind"] + "_half")
    trials["observer"] = group.mask(is_machine, name.mask(name.isin(GROUP_NAMES), name + " (machine)"))
    trials["stimulus_sha256"] = trials["stimulus_sha256"].str.lower()
    # Seed groups may reuse a file name for different images.
    by_name = (trials["seed_group"] + "/" + trials["stimulus"]).mask(trials["stimulus"] == "", "")
    trials["image"] = trials["stimulus_sha256"].mask(trials["stimulus_sha256"] == "", by_name)
    return CountingData(trials.drop(columns="keys"), per_person)
