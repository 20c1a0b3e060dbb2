"""Which of the columns about people are groups to compare, and which are scores."""

import pandas as pd

from pareidolab.errors import UserError
from pareidolab.sessions.roster import Roster

FEWEST_VALUES_OF_A_SCORE = 5
MOST_GROUPS = 12
PEOPLE_IN_A_GROUP = 3


def groupings_and_covariates(roster: Roster) -> tuple[list[str], list[str]]:
    """What the user names, then the design's, then, unless the user has named any, those of participants.csv."""
    options, design, listed = roster.options, roster.schema.design, roster.listed
    people = pd.DataFrame([session.rows[0] for session in roster.people], columns=roster.schema.per_person)
    groupings, covariates = list(options.between), list(options.covariates)
    assigned = [factor.name for factor in design.factors if factor.role == "between"]
    for name in groupings:
        values = people[name][people[name] != ""]
        are_numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce").notna().all()
        most = min(MOST_GROUPS, max(FEWEST_VALUES_OF_A_SCORE - 1, len(values) / PEOPLE_IN_A_GROUP))
        if are_numbers and values.nunique() > most and name not in assigned:
            raise UserError(
                f"--between {name}: its {values.nunique()} numbers among {len(values)} people look like a score, and "
                f"not like groups. Use --covariate {name}"
            )
    for name in covariates:
        if len(people) and not people[name].any():
            raise UserError(f"--covariate {name}: no file has numbers in a column of that name.")
    is_number = dict.fromkeys(assigned, False)
    is_number |= {field.name: field.is_numeric for field in design.asked if field.is_numeric or field.levels}
    if listed and not options.of_people:
        is_number |= {name: name in listed.numbers for name in listed.values if name not in _own_columns(roster)}
    for name in [name for name in is_number if name not in options.of_people]:
        (covariates if is_number[name] else groupings).append(name)
    return groupings, covariates


def _own_columns(roster: Roster) -> list[str]:
    return [column.name for column in roster.schema.design.columns]
