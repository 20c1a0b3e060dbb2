"""Tests an effect in each of many simulated studies, as `analyze` would, on all cores."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from joblib import Parallel, delayed

from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.sections.effects.findings import Measure, Question
from pareidolab.analysis.sections.effects.outcomes import Outcomes
from pareidolab.analysis.sections.psychophysics.functions import fitted_thresholds
from pareidolab.analysis.sections.psychophysics.scaling import fitted_scale_values
from pareidolab.analysis.stats.contrasts import Test
from pareidolab.analysis.stats.effects import Term
from pareidolab.api.simulated_study import COHORT, Columns, PlannedTrials, SimulatedStudy
from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.work.parallel import cores

# Each process needs its own memory, and is sent the planned trials again with every batch of studies.
MOST_PROCESSES = 8
STUDIES_IN_A_BATCH = 5


def simulated_tests(
    study: SimulatedStudy, effect: str, count: int, rng: np.random.Generator, in_processes: bool
) -> Iterator[Test]:
    """Yields the test of each of `count` studies.

    All answers are drawn in this process, so the results do not depend on the number of cores.
    """
    sizes = [min(STUDIES_IN_A_BATCH, count - start) for start in range(0, count, STUDIES_IN_A_BATCH)]
    batches = ([study.draw(rng) for _ in range(size)] for size in sizes)
    # Another process could not import a response that comes from the lab's own file.
    modules = [type(question.response).__module__ for question in study.settings.design.questions]
    in_processes &= all(module.startswith("pareidolab.") for module in modules)
    # Unlike the standard library's processes, joblib's do not run the user's script again on Windows and macOS.
    processes = min(cores(), MOST_PROCESSES) if in_processes else 1
    run = Parallel(processes, return_as="generator", batch_size=1, max_nbytes=None)
    return chain.from_iterable(run(delayed(_test_each)(study.planned, batch, effect) for batch in batches))


def _test_each(planned: PlannedTrials, batch: Sequence[Columns], effect: str) -> list[Test]:
    tests = []
    for drawn in batch:
        try:
            tests.append(_test(planned.with_answers(drawn), effect))
        except Unsupported:
            tests.append(Test())
    return tests


def measure_of(design: Design, effect: str) -> Measure:
    """Returns the measure on which the report tests this effect first."""
    if design.adaptive:
        return "log_threshold"
    if design.response.kind_of_pairs == "sampled":
        return "scale_value"
    is_of_d_prime = design.response.is_binary and design.signal is not None and design.signal.name in effect.split(":")
    return "d_prime" if is_of_d_prime else "level"


def _test(data: Answers, effect: str) -> Test:
    """Returns the test that `analyze` would make of this effect, or else of a shift between the cohorts."""
    measure, names = measure_of(data.design, effect), effect.split(":")
    for factor in data.within:
        if factor.name in names and len(factor.levels) < 2:
            raise UserError(
                f"--effect {effect}: {factor.name} has only one level in the trials that are analysed, so it can have "
                "no effect. Name a factor that varies there, or add one to study.toml."
            )
    # The ratio of an effect on a hidden face is the same at every contrast, so the test averages over the contrasts.
    is_averaged = measure != "level" or (data.design.response.guess_rate is not None and len(names) > 1)
    if measure == "log_threshold":
        data = fitted_thresholds(data).data
    elif measure == "scale_value":
        data = fitted_scale_values(data).data
    if data.complete.empty:
        raise Unsupported("no participant has trials in every condition.")
    outcomes = Outcomes(data, data.complete)
    if not effect:
        return outcomes.find(Question("centroid", term=Term((COHORT,)))).test
    groups = tuple(name for name in data.groupings if name in names)
    term = Term(groups, next((name for name in names if name in data.covariates), ""), tuple(data.groupings))
    signal = data.design.signal.name if data.design.signal and is_averaged and measure != "scale_value" else ""
    return outcomes.find(
        Question(measure, tuple(n for n in data.cell_columns if n in names and n != signal), term)
    ).test
