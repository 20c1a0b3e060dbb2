"""The trials of a study that crosses its factors, read, excluded and sorted into observers."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from pareidolab.analysis.reading.exclusion import (
    exclude_simulated_beside_people,
    exclude_unusable_answers,
    require_trials,
)
from pareidolab.analysis.reading.trial_table import WORKING_COLUMNS, trial_table
from pareidolab.analysis.stats.curves import person_means
from pareidolab.design import Design, Factor
from pareidolab.errors import UserError
from pareidolab.geometry import SCREEN_SHARE
from pareidolab.responses.count import HIGHEST_KEY
from pareidolab.roster.judge import Roster
from pareidolab.settings.common import AnalysisSettings

GROUP_NAMES = {"human", "human_half", "simulated", "simulated_half"}


@dataclass(frozen=True)
class Answers:
    """`trials` has every trial read. `observer` is a machine's name, or the group that a person is pooled in."""

    design: Design
    factor: Factor
    trials: pd.DataFrame
    per_person: list[str]
    highest_answer: int

    @property
    def named_groupings(self) -> list[str]:
        """The between-subject columns that the user has added to the design's."""
        return [name for name in self.per_person if name not in {column.name for column in self.design.columns}]

    @cached_property
    def people(self) -> pd.DataFrame:
        return self.trials[(self.trials["excluded"] == "") & (self.trials["observer_kind"] != "machine")]

    @cached_property
    def machines(self) -> pd.DataFrame:
        return self.trials[(self.trials["excluded"] == "") & (self.trials["observer_kind"] == "machine")]

    @cached_property
    def means(self) -> pd.DataFrame:
        return person_means(self.people, self.per_person, self.factor.name)

    @cached_property
    def levels(self) -> list[float]:
        """The design's levels: those that at least half of the people have."""
        having = self.means[self.factor.name].value_counts()
        return sorted(having.index[2 * having >= self.means["participant"].nunique()])

    @cached_property
    def complete(self) -> pd.DataFrame:
        """The trials, at the design's levels, of the people who have all of them."""
        inside = self.people[self.people[self.factor.name].isin(self.levels)]
        return inside[inside.groupby("participant")[self.factor.name].transform("nunique") == len(self.levels)]

    @cached_property
    def main_group(self) -> str:
        """Full-field people if there are any; empty if there are no people."""
        return str(min(self.people["observer"], default=""))


def read_answers(roster: Roster, settings: AnalysisSettings) -> Answers:
    people_are_real = any(session.kind == "human" for session in roster.people)
    return prepare(trial_table(roster), roster.schema.design, settings, list(roster.schema.per_person), people_are_real)


def prepare(
    trials: pd.DataFrame,
    design: Design,
    settings: AnalysisSettings,
    per_person: list[str],
    people_are_real: bool = False,
) -> Answers:
    if design.axis is None:
        raise UserError("The analysis needs a factor whose levels are numbers.")
    exclude_unusable_answers(trials, design, settings)
    exclude_simulated_beside_people(trials, people_are_real)
    require_trials(trials)
    is_machine = trials["observer_kind"] == "machine"
    fov = trials["fov"]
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
    ran_our_task = trials.loc[~is_machine & (trials["excluded"] == ""), "own"].any()
    cap = max(settings.max_response, HIGHEST_KEY) if ran_our_task else settings.max_response
    return Answers(design, design.axis, trials.drop(columns=WORKING_COLUMNS), per_person, cap)
