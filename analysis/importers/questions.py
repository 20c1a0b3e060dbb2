"""Makes sure that the answers to different questions, or from different keyboards, are never pooled by accident."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from pareidolab.analysis.importers.trials import ImportedFile
from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.sessions.reading.options import QUESTION, ReadingOptions
from pareidolab.sessions.reading.table import where

# The first button of a screen has the number 0.
GO_ON_ANSWERS = {"space", "enter", "return", "0"}
# A lab's own column `question` with more values than this numbers the items, and does not name questions.
MOST_QUESTIONS = 12


@dataclass
class Question:
    """`most_in_a_session` is how often one participant was asked it, and `answers` counts each answer to it."""

    most_in_a_session: int = 0
    answers: Counter[str] = field(default_factory=Counter)

    @property
    def only_goes_on(self) -> bool:
        return len(self.answers) == 1 and self.answers.keys() <= GO_ON_ANSWERS


def _live(files: Sequence[ImportedFile], *names: str) -> Iterator[tuple[object, ...]]:
    """Yields the file, the participant and these columns of each trial that has not been left out."""
    for file in files:
        is_live = (file.trials["excluded"] == "") & (file.trials["observer_kind"] != "machine")
        columns = [(file.evidence if name in file.evidence else file.trials)[name][is_live] for name in names]
        for row in zip(file.trials["participant"][is_live], *columns, strict=True):
            yield file, *row


def require_loops_of_like_length(files: Sequence[ImportedFile], options: ReadingOptions) -> None:
    """Raises an error if one of Builder's loops is so short that it may be the practice.

    Builder names its loops trials and trials_2, whichever of them is the practice.
    """
    with_loops = [file for file in files if any(file.evidence["loop"])]
    answered = Counter(row[:3] for row in _live(with_loops, "loop", "keys") if row[2] and row[3])
    lengths: dict[object, int] = {}
    for (_, _, loop), count in answered.items():
        lengths[loop] = max(lengths.get(loop, 0), count)
    if "loop" not in options.only and lengths and min(lengths.values()) <= max(lengths.values()) / 2:
        described = listing(f"{loop} ({plural(count, 'trial')})" for loop, count in lengths.items())
        raise UserError(
            f"Answers were given in loops of different length, so one may be practice: {described}. Name each loop "
            f"that counts, as in --only loop={max(lengths, key=lengths.__getitem__)}"
        )


def keep_one_question(files: Sequence[ImportedFile], options: ReadingOptions) -> list[str]:
    """Removes the screens that ask nothing about an image, and stops if several questions remain. Returns notes."""
    files = [file for file in files if any(file.evidence[QUESTION])]
    if QUESTION in options.only or not files:
        return []
    questions: dict[str, Question] = defaultdict(Question)
    for (_, _, label), count in Counter(_live(files, QUESTION)).items():
        questions[str(label)].most_in_a_session = max(questions[str(label)].most_in_a_session, count)
    for _, _, label, keys in _live(files, QUESTION, "keys"):
        questions[str(label)].answers[str(keys)] += 1
    questions.pop("", None)
    asking = [
        label for label, question in questions.items() if question.most_in_a_session > 1 and not question.only_goes_on
    ]
    has_own_column = all(QUESTION in file.other_columns for file in files)
    if not asking or (has_own_column and len(questions) > MOST_QUESTIONS):
        return []
    passed_over = [] if has_own_column else [label for label in questions if label not in asking]
    for file in files:
        file.keep_rows(~where(file.evidence[QUESTION], passed_over.__contains__) | (file.trials["excluded"] != ""))
    if len(options.only.get("loop", ())) < 2:
        _require_one_in_each_cell(
            files, options, {label: q for label, q in questions.items() if label not in passed_over}
        )
    named = listing(f"'{label}'" for label in passed_over)
    return (
        [f"These screens came only once, or only waited for a key, so they were not taken as trials: {named}."]
        if named
        else []
    )


def _require_one_in_each_cell(
    files: Sequence[ImportedFile], options: ReadingOptions, questions: dict[str, Question]
) -> None:
    """Questions that belong to different conditions or groups are kept apart by those."""
    factors = [*(factor.name for factor in files[0].schema.design.factors), *options.between]
    in_cell = defaultdict(set)
    for _, _, label, *levels in _live(files, QUESTION, *factors):
        if label and not any(level == "" or (isinstance(level, float) and np.isnan(level)) for level in levels):
            in_cell[tuple(levels)].add(label)
    if any(len(labels) > 1 for labels in in_cell.values()):
        sizes = {label: question.answers.total() for label, question in questions.items()}
        described = listing((f"'{label}' ({plural(size, 'trial')})" for label, size in sizes.items()), 12)
        raise UserError(
            f"The files hold answers to several questions, or from several keyboards: {described}.\nName the one to "
            f'analyse, as in --only "question={max(sizes, key=sizes.__getitem__)}". If several of them are the same '
            "question, name each of those."
        )
