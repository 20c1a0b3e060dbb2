"""What the user says about their files: names of columns and values, units, and which rows and sessions count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.formats.tables import column_key
from pareidolab.roster.reading.schema import DIVISIONS, Schema, papers_designs

MARK_NAMES = ["pilot", "practice"]
INTERNAL_NAMES = {"file", "line", "keys", "typed", "own", "loop", "started", "day", "excluded", "observer", "image"}
RESULT_NAMES = {"trials", "test_view"}


def schemas_beside(design: Design | None) -> list[Schema]:
    """Those that a file may be in, the likeliest first."""
    return [Schema(own) for own in [design, *papers_designs()] if own]


@dataclass(frozen=True)
class ReadingOptions:
    """`columns` is {ours: theirs}, `values` is {our column: {theirs: ours}}, and `only` is {their column: values}."""

    columns: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    only: Mapping[str, Sequence[str]] = field(default_factory=dict)
    between: Sequence[str] = ()
    rt_unit: str | None = None
    session: str | None = None

    @classmethod
    def parse(
        cls,
        columns: Sequence[str] = (),
        values: Sequence[str] = (),
        only: Sequence[str] = (),
        between: Sequence[str] = (),
        rt_unit: str | None = None,
        session: str | None = None,
        design: Design | None = None,
    ) -> "ReadingOptions":
        """From the options as they are typed."""
        if rt_unit not in (None, "s", "ms"):
            raise UserError(f"--rt-unit is s or ms, not '{rt_unit}'.")
        schemas = schemas_beside(design)
        factors = _factors(between, schemas)
        known = list(dict.fromkeys([*(name for schema in schemas for name in schema.names), *MARK_NAMES, *factors]))
        return cls(_columns(columns, known), _values(values, known), _only(only), factors, rt_unit, session)


def _factors(between: Sequence[str], schemas: Sequence[Schema]) -> list[str]:
    of_people = {*DIVISIONS, *(name for schema in schemas for name in schema.per_person)}
    taken = {*(name for schema in schemas for name in schema.names), *MARK_NAMES, *INTERNAL_NAMES, *RESULT_NAMES, ""}
    factors = list(dict.fromkeys(column_key(name) for names in between for name in names.split(",")))
    for factor in factors:
        if factor in taken - of_people:
            raise UserError(
                f"--between {factor}: that name is taken by a column of each trial. For a group of people "
                f"under that name, add --column cohort={factor} and use --between cohort."
            )
    return factors


def _columns(options: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    mapping = {}
    for option in options:
        ours, _, theirs = (column_key(part) for part in option.partition("="))
        if ours not in known or not theirs:
            raise UserError(
                f"--column {option}: write OURS=YOURS, as in response=key. OURS is one of {', '.join(known)}."
            )
        mapping[ours] = theirs
    return mapping


def _values(options: Sequence[str], known: Sequence[str]) -> dict[str, dict[str, str]]:
    mapping: dict[str, dict[str, str]] = {}
    for option in options:
        column, _, pair = option.partition(":")
        ours, _, theirs = (part.strip() for part in pair.partition("="))
        if column_key(column) not in known or not theirs:
            raise UserError(
                f"--value {option}: write COLUMN:OURS=YOURS, as in response:old=f. COLUMN is one of {', '.join(known)}."
            )
        if mapping.setdefault(column_key(column), {}).setdefault(theirs.casefold(), ours) != ours:
            raise UserError(f"--value {option}: '{theirs}' has been given another meaning already.")
    return mapping


def _only(options: Sequence[str]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for option in options:
        column, _, value = (part.strip() for part in option.partition("="))
        if not column or not value:
            raise UserError(f"--only {option}: write COLUMN=VALUE, as in task=count.")
        wanted.setdefault(column_key(column), []).append(value)
    return wanted
