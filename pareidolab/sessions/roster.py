"""Reads a set of files, and says who took part and in which trials."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pareidolab.console import listing, plural
from pareidolab.design import Design, level_name
from pareidolab.errors import UserError
from pareidolab.formats.columns import Row
from pareidolab.formats.recognition import FACE_MEASURES, RECOGNITION
from pareidolab.formats.tables import NoTable
from pareidolab.sessions import choosing
from pareidolab.sessions.copies import remove_copies, restore_ids
from pareidolab.sessions.joining import JOINED_NOTES, group_into_sessions
from pareidolab.sessions.machines import distinguishing_labels
from pareidolab.sessions.participants import Listed, fill_in, read_list
from pareidolab.sessions.parts import Part, parts_of
from pareidolab.sessions.reading.options import ReadingOptions
from pareidolab.sessions.reading.reasons import ON_REQUEST, exclude
from pareidolab.sessions.reading.schema import Schema, papers_designs
from pareidolab.sessions.reading.sources import Inputs, inputs_in
from pareidolab.sessions.reading.trials import FileTrials, NoSession, read_trials
from pareidolab.sessions.reading.values import id_key
from pareidolab.sessions.session import Session
from pareidolab.sessions.sidecars import attach_sidecars, sessions_without_trials

MOST_PROBLEMS_SHOWN = 5
NO_OPTIONS = ReadingOptions()


@dataclass
class Roster:
    """`problems` must be mended before any number is given. `choices` says in words what the user chose instead."""

    schema: Schema
    options: ReadingOptions = NO_OPTIONS
    listed: Listed | None = None
    files: list[FileTrials] = field(default_factory=list)
    sessions: list[Session] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    clashes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        """Every trial that was read. `excluded` is empty, or says why it is not one of its participant's trials."""
        return [row for file in self.files if file.schema.design is not FACE_MEASURES for row in file.rows]

    @property
    def other_columns(self) -> list[str]:
        """Those that files have beyond the design's."""
        return list(dict.fromkeys(name for file in self.files for name in file.other_columns))

    def of_kind(self, kind: str, pilot: bool = False) -> list[Session]:
        return [session for session in self.sessions if session.kind == kind and session.pilot == pilot]

    @property
    def people(self) -> list[Session]:
        """Those who took part. Simulated people count only where there are no real ones."""
        real, simulated = ([s for s in self.of_kind(kind) if s.done] for kind in ("human", "simulated"))
        return real or simulated

    def objections(self) -> list[str]:
        lines = []
        for found in (self.problems, self.clashes):
            lines += found[:MOST_PROBLEMS_SHOWN]
            if len(found) > MOST_PROBLEMS_SHOWN:
                lines.append(f"The like holds for {len(found) - MOST_PROBLEMS_SHOWN:,} more.")
        return lines + ([choosing.ADVICE] if self.clashes else [])

    def require_clear(self) -> None:
        if objections := self.objections():
            raise UserError("\n".join(objections))


def roster_of(folders: Sequence[Path], design: Design, options: ReadingOptions = NO_OPTIONS) -> Roster:
    """For a study's own folders, which may be empty or missing."""
    return read_roster(inputs_in([folder for folder in folders if folder.is_dir()]), options, design, False)


def read_roster(
    inputs: Inputs, options: ReadingOptions = NO_OPTIONS, usual: Design | None = None, needs_trials: bool = True
) -> Roster:
    usual = usual or papers_designs()[0]
    roster = Roster(Schema(usual, options.of_people), options, notes=list(inputs.notes))
    _read_files(roster, inputs, options, usual, needs_trials)
    _check_loops(roster, options)
    parts = [part for file in roster.files for part in parts_of(file)]
    unclaimed = attach_sidecars(parts, [*inputs.tables, *inputs.lone_sidecars])
    restore_ids(parts)
    _add_sessions(roster, _without_excluded(roster, parts), options.session)
    roster.sessions += sessions_without_trials(unclaimed, parts)
    if options.participants and roster.people:
        _add_list(roster, options.participants)
    _unify_spellings(roster)
    roster.sessions.sort(key=lambda session: (session.pilot, session.participant))
    roster.notes = list(dict.fromkeys([*roster.notes, *_notes_on_sessions(roster)]))
    return roster


def _read_files(roster: Roster, inputs: Inputs, options: ReadingOptions, usual: Design, needs_trials: bool) -> None:
    passed_over = []
    for source in inputs.tables:
        if options.participants and source.path.resolve() == options.participants.resolve():
            continue
        try:
            file = read_trials(source, options, usual)
            if not file.rows:
                raise NoTable(f"{source.path} has no trials.")
        except (NoTable, NoSession) as error:
            passed_over.append(str(error))
            if not source.sidecar:
                reason = source.without_path(error) if isinstance(error, NoTable) else f"{source.name} holds no trials."
                roster.notes.append(f"Not read: {reason}")
        except UserError as error:
            roster.problems.append(str(error))
        except OSError as error:
            roster.problems.append(f"{source.path} cannot be opened ({error.strerror}).")
        else:
            roster.files.append(file)
            roster.notes += file.notes
    if needs_trials and not roster.files and not roster.problems:
        roster.problems += passed_over
    _agree_on_a_design(roster, usual)
    if not roster.problems:
        roster.problems += _unused_options(options, {used for file in roster.files for used in file.used_options})


def _agree_on_a_design(roster: Roster, usual: Design) -> None:
    def design_of(file: FileTrials) -> Design:
        return RECOGNITION if file.schema.design is FACE_MEASURES else file.schema.design

    for file in roster.files:
        if not design_of(file).is_like(design_of(roster.files[0])):
            roster.problems.append(
                f"{roster.files[0].source.name} and {file.source.name} are from different paradigms or designs. "
                "Keep them apart."
            )
            roster.files = [file for file in roster.files if design_of(file).is_like(usual)]
            return
    if roster.files:
        fullest = max(map(design_of, roster.files), key=lambda design: len(design.columns))
        roster.schema = Schema(fullest, roster.schema.between)
        # A field may have been added to the study after its first participants.
        lacking = dict.fromkeys([*roster.schema.per_person, *roster.schema.text], "")
        for row in roster.rows:
            row |= dict.fromkeys(lacking.keys() - row.keys(), "")


def _unused_options(options: ReadingOptions, used: set[str]) -> list[str]:
    """An option that matches nothing is a slip of the hand. A key that nobody pressed is not."""
    expected = {f"--column {ours}={theirs}": f"a column {theirs}" for ours, theirs in options.columns.items()}
    expected |= {f"--only {name}={value}": "such rows" for name, values in options.only.items() for value in values}
    for name, meanings in options.values.items():
        typed = [f"--value {name}:{ours}={theirs}" for theirs, ours in meanings.items()]
        expected |= {typed[0]: "that value"} if used.isdisjoint(typed) else {}
    return [f"{option}: no file has {what}." for option, what in expected.items() if option not in used]


def _check_loops(roster: Roster, options: ReadingOptions) -> None:
    """Builder names its loops trials and trials_2, whichever of them is the practice."""
    answered = Counter(
        (row["loop"], row["file"], row["participant"])
        for row in roster.rows
        if row["loop"] and row["keys"] and not row["excluded"]
    )
    lengths: dict[str, int] = {}
    for (loop, _, _), count in answered.items():
        lengths[loop] = max(lengths.get(loop, 0), count)
    if "loop" not in options.only and lengths and min(lengths.values()) <= max(lengths.values()) / 2:
        described = listing(f"{loop} ({plural(count, 'trial')})" for loop, count in lengths.items())
        roster.problems.append(
            f"Answers were given in loops of unlike length, so one may be practice: {described}. Name each loop that "
            f"counts, as in --only loop={max(lengths, key=lengths.__getitem__)}"
        )


def _without_excluded(roster: Roster, parts: list[Part]) -> list[Part]:
    named = {id_key(name): name for name in roster.options.exclude}
    left_out = [part for part in parts if id_key(part.participant) in named]
    for key in named.keys() - {id_key(part.participant) for part in left_out}:
        roster.problems.append(f"--exclude {named[key]}: no session has that ID.")
    if left_out:
        exclude([row for part in left_out for row in part.rows], ON_REQUEST)
        roster.choices.append(f"Left out on request: {listing(sorted({part.participant for part in left_out}), 50)}.")
    return [part for part in parts if part not in left_out]


def _add_list(roster: Roster, path: Path) -> None:
    design = roster.schema.design
    typed = {"gender", *roster.schema.between, *(field.name for field in design.asked)}
    assigned = {*roster.schema.per_person} - typed | {factor.name for factor in design.factors}
    try:
        listed = read_list(path, roster.people, roster.schema, roster.options.covariates)
        roster.notes += [*listed.notes, *fill_in(listed, roster.people, assigned)]
    except UserError as error:
        roster.problems.append(str(error))
        return
    roster.listed = listed
    roster.schema = Schema(design, tuple(dict.fromkeys([*roster.schema.between, *listed.values])))
    for row in roster.rows:
        for name in listed.values:
            row.setdefault(name, "")


def _add_sessions(roster: Roster, parts: Sequence[Part], choice: str | None) -> None:
    observers = defaultdict(list)
    for part in parts:
        observers[part.kind, part.pilot, id_key(part.participant)].append(part)
    distinct = [(_spelling(own), remove_copies(own)) for own in observers.values()]
    restarting = [any(part.restart for part in own) for _, own in distinct if own[0].kind != "machine"]
    restarts_are_usual = sum(restarting) > len(restarting) / 2
    joined, chosen = defaultdict(list), []
    conditions = [*roster.options.within, *["session"] * roster.schema.design.varies("session")]
    for participant, own in distinct:
        groups, grounds = group_into_sessions(own, restarts_are_usual)
        sessions = [Session.of_parts(participant, group) for group in groups]
        for ground in grounds & JOINED_NOTES.keys():
            joined[ground].append(participant)
        try:
            if sessions[0].kind == "machine" and len(sessions) > 1:
                for session, label in zip(sessions, distinguishing_labels([g[0] for g in groups]), strict=True):
                    session.participant += f" ({label})"
            elif sessions[0].kind != "machine" and not sessions[0].pilot:
                sessions = sessions if choosing.is_label(choice) else choosing.join_conditions(sessions, conditions)
                if choice and (len(sessions) > 1 or choosing.is_label(choice)):
                    sessions = choosing.choose(sessions, choice)
                    chosen += [participant] if sessions else []
                sessions = _without_clash(roster, sessions)
            for session in sessions:
                session.settle()
        except UserError as error:
            roster.problems.append(str(error))
        roster.sessions += sessions
    roster.notes += [JOINED_NOTES[ground].format(listing(sorted(who), 20)) for ground, who in sorted(joined.items())]
    if choice and chosen:
        roster.choices.append(choosing.describe_choice(choice, sorted(chosen)))
    elif choosing.is_label(choice) and not roster.problems:
        roster.problems.append(
            f"--session {choice}: no session has that label. Or choose {listing(choosing.CHOICES_IN_WORDS)}."
        )


def _without_clash(roster: Roster, sessions: list[Session]) -> list[Session]:
    if len({session.participant for session in sessions}) == len(sessions):
        return sessions
    if sessions[0].kind == "simulated" and len({session.home.resolve().parent for session in sessions}) == len(
        sessions
    ):
        # Every study numbers its simulated people from sim01.
        return choosing.set_apart(sessions)
    roster.clashes.append(choosing.describe_clash(sessions))
    return sessions


def _spelling(parts: Sequence[Part]) -> str:
    """As the ID was first typed, if a sidecar says so, or else as most trials have it."""
    uses: Counter[str] = Counter()
    for part in parts:
        uses[part.participant] += len(part.rows)
    stated = {source.sidecar.participant for part in parts for source in part.sidecars if source.sidecar}
    as_stated = [name for name in stated if id_key(name) == id_key(parts[0].participant)]
    return min(as_stated or uses, key=lambda name: (-uses[name], name))


def _unify_spellings(roster: Roster) -> None:
    """Leeds and leeds are one group, and a row that is left out carries the same ID as its person's others."""
    rows = roster.rows
    conditions = [factor for factor in roster.schema.design.factors if not factor.is_numeric]
    stated = {
        factor.name: list(map(level_name, factor.levels)) for factor in (*conditions, *roster.schema.design.asked)
    }
    for name in dict.fromkeys([*roster.schema.per_person, *(factor.name for factor in conditions)]):
        found = sorted({row[name] for row in rows}, reverse=True)
        spellings = {value.casefold(): value for value in [*found, *set(stated.get(name, ())) & set(found)]}
        for row in rows:
            row[name] = spellings[row[name].casefold()]
    ids = {id_key(session.participant): session.participant for session in roster.sessions}
    for row in rows:
        if row["excluded"]:
            row["participant"] = ids.get(id_key(row["participant"]), row["participant"])


def _notes_on_sessions(roster: Roster) -> list[str]:
    notes = []
    for session in roster.sessions:
        used = {part.source for part in session.parts}
        if copies := [source.name for source in session.sources if source not in used]:
            notes.append(f"{listing(copies)}: only repeats trials of {session.describe()}, which count once.")
        if session.sidecar and session.kind == "human" and session.done < session.sidecar.trials_saved:
            notes.append(
                f"{session.participant} had saved {plural(session.sidecar.trials_saved, 'trial')}, but the files hold "
                f"{session.done:,}. Look for a fuller copy of {session.home.name}."
            )
    return notes
