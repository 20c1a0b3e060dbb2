"""`pareidolab status`: the study's sessions and groups, as text."""

from collections import Counter
from collections.abc import Sequence

from pareidolab.experiment.plan import planner_of
from pareidolab.experiment.record.balance import holding_a_place, is_in, next_group
from pareidolab.experiment.record.enrol import changes_since_last
from pareidolab.experiment.record.locks import is_being_run
from pareidolab.formats.columns import Row
from pareidolab.roster.judge import Roster
from pareidolab.roster.session import Session
from pareidolab.roster.unlike import differences_among
from pareidolab.study import StudyFolder


def describe_study(study: StudyFolder, roster: Roster) -> str:
    groups = planner_of(study.settings).groups()
    parts = []
    if roster.sessions:
        header = ["participant", "kind", "status", "trials", "group", "gender", "fov", "started"]
        parts.append(_aligned([header, *(_session_line(session, groups[0]) for session in roster.sessions)]))
    else:
        parts.append("Nobody has run yet.")
    people = holding_a_place(roster.of_kind("human"))
    balance = [_group_line(group, [person for person in people if is_in(person.observer, group)]) for group in groups]
    parts.append(
        "People in each group:\n" + _aligned([["group", "complete", "unfinished", "half field", "gender"], *balance])
    )
    following = next_group(groups, [person.observer for person in people], study.settings.display.fov)
    parts.append(f"The next participant goes to group {_name(following)}.")
    remarks = [*roster.choices, *roster.notes]
    remarks += [f"Not everyone was run alike: {difference}." for difference in differences_among(roster.people)]
    if changed := changes_since_last(study, roster.of_kind("human")):
        remarks.append(f"study.toml has changed since the last participant: {'; '.join(changed)}.")
    return "\n\n".join([*parts, "\n".join(remarks)]).rstrip()


def _name(group: Row) -> str:
    return " ".join(map(str, group.values()))


def _state(session: Session) -> str:
    if session.sidecar is None:
        return "unknown"
    if session.sidecar.status == "running" and is_being_run(session.home.parent, session.participant):
        return "running"
    if session.done and session.done == session.total:
        return "complete"
    return {"running": "interrupted", "aborted": "aborted", "complete": "incomplete"}[session.sidecar.status]


def _session_line(session: Session, group_columns: Row) -> list[str]:
    observer = session.observer
    return [
        session.participant,
        "pilot" if session.pilot else session.kind,
        _state(session),
        f"{session.done}/{'?' if session.total is None else session.total}",
        _name({name: observer.get(name, "") for name in group_columns}),
        observer.get("gender", ""),
        observer.get("fov", ""),
        session.sidecar.started[:16].replace("T", " ") if session.sidecar else "",
    ]


def _group_line(group: Row, members: Sequence[Session]) -> list[str]:
    complete = sum(member.done == member.total for member in members)
    half = sum(member.observer.get("fov") == "half" for member in members)
    genders = Counter(member.observer.get("gender") or "not given" for member in members)
    tally = ", ".join(f"{count} {gender}" for gender, count in sorted(genders.items()))
    return [_name(group), str(complete), str(len(members) - complete), str(half), tally]


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
