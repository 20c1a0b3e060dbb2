"""`pareidolab status`: the study's sessions and groups, as text."""

from collections import Counter
from collections.abc import Sequence

from pareidolab.console import listing, plural
from pareidolab.experiment.paradigms import task_of
from pareidolab.experiment.recorder import is_being_run
from pareidolab.experiment.roster import Entry, next_group, read_roster
from pareidolab.sessions import Row
from pareidolab.study import Study


def describe_study(study: Study) -> str:
    roster, pilots = read_roster(study.sessions), read_roster(study.pilots)
    groups = task_of(study.settings).groups()
    parts = []
    if roster or pilots:
        header = ["participant", "kind", "status", "trials", "group", "gender", "fov", "started"]
        parts.append(_aligned([header, *(_session_line(entry, groups[0]) for entry in roster + pilots)]))
    else:
        parts.append("Nobody has run yet.")
    people = [entry for entry in roster if entry.sidecar.observer_kind == "human"]
    balance = [_group_line(group, [e for e in people if e.is_in(group) and e.holds_a_place]) for group in groups]
    parts.append(
        "People in each group:\n" + _aligned([["group", "complete", "unfinished", "half field", "gender"], *balance])
    )
    following = next_group(groups, people, study.settings.display.fov)
    parts.append(f"The next participant goes to group {_name(following)}.")
    if foreign := sorted(set(study.sessions.glob("*.csv")) - {entry.path for entry in roster}):
        parts.append(
            f"Not counted: {plural(len(foreign), 'file')} with no sidecar ({listing(p.name for p in foreign)})."
        )
    return "\n\n".join(parts)


def _name(group: Row) -> str:
    return " ".join(map(str, group.values()))


def _session_line(entry: Entry, group_columns: Row) -> list[str]:
    sidecar = entry.sidecar
    status: str = sidecar.status
    if status == "running" and not is_being_run(entry.path.parent, sidecar.participant):
        status = "interrupted"
    return [
        sidecar.participant,
        "pilot" if sidecar.pilot else sidecar.observer_kind,
        status,
        f"{entry.done}/{entry.total}",
        _name({name: sidecar.observer.get(name, "") for name in group_columns}),
        sidecar.observer.get("gender", ""),
        sidecar.observer.get("fov", ""),
        sidecar.events[0]["time"][:16].replace("T", " ") if sidecar.events else "",
    ]


def _group_line(group: Row, members: Sequence[Entry]) -> list[str]:
    complete = sum(entry.sidecar.status == "complete" for entry in members)
    half = sum(entry.is_in({"fov": "half"}) for entry in members)
    genders = Counter(entry.sidecar.observer["gender"] or "not given" for entry in members)
    tally = ", ".join(f"{count} {gender}" for gender, count in sorted(genders.items()))
    return [_name(group), str(complete), str(len(members) - complete), str(half), tally]


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
