"""Shi and Liu's experiment: do GloVe's biases approach the log counts that word2vec fixes them to?"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from glovetools.formats.counts import Counts
from glovetools.formats.model import Floats
from glovetools.formats.vocabulary import Vocabulary
from glovetools.models.objectives import TrainOptions
from glovetools.models.parameters import Marginals
from glovetools.runtime.errors import DataError, OptionError, check_range
from glovetools.runtime.job import Job
from glovetools.runtime.spool import Spool
from glovetools.stages.shuffle import shuffle_counts
from glovetools.stages.train import Trainer, require_memory

type Doubles = NDArray[np.float64]

X_MAXES = (10.0, 100.0)
EPOCHS = 50
MAX_RUNS = 8
_LEAST_WORDS = 3  # Any two points lie on a line.


@dataclass(frozen=True)
class Run:
    """One training. Biases are the words', then the contexts'."""

    x_max: float
    costs: list[float]
    correlations: list[tuple[float, float, float]]  # After each epoch: of words, contexts and their sum.
    first: tuple[Floats, Floats]
    last: tuple[Floats, Floats]


@dataclass(frozen=True)
class Study:
    """Every array has one value for each compared word."""

    words: list[str]
    counts: list[int]
    logs: tuple[Doubles, Doubles]  # Of the sums of their rows, and of their columns.
    runs: list[Run]


def plan_runs(x_maxes: Sequence[float], epochs: int, **given: float | None) -> list[TrainOptions]:
    check_range("iter", epochs, 1, 1_000_000)
    if len(distinct := list(dict.fromkeys(x_maxes))) > MAX_RUNS:
        raise OptionError(f"the figures hold at most {MAX_RUNS} values of --x-max, not {len(distinct)}")
    return [TrainOptions.create(x_max=x_max, iter=epochs, **given) for x_max in distinct]


def _pearson(covariance: Doubles) -> float:
    spread = math.sqrt(covariance[0, 0] * covariance[1, 1])
    return float(covariance[0, 1] / spread) if spread > 1e-12 else math.nan


def correlate(biases: Sequence[Floats], logs: Sequence[Doubles]) -> tuple[float, float, float]:
    """Return Pearson's R for the words, for the contexts, and for their sum over every pair of the two.

    Over all pairs a word and a context are independent, so their covariances add.
    """
    words, contexts = (np.cov(bias, log) for bias, log in zip(biases, logs, strict=True))
    return _pearson(words), _pearson(contexts), _pearson(words + contexts)


def _choose(vocabulary: Vocabulary, marginals: Marginals, min_count: int) -> NDArray[np.intp]:
    """Return the ids to compare. A word with an empty row or column has no logarithm."""
    tallies = np.asarray(vocabulary.counts)
    ids = np.flatnonzero((tallies >= min_count) & (marginals.rows > 0) & (marginals.columns > 0))
    if len(ids) < _LEAST_WORDS:
        advice = f"; lower --min-count (the highest count is {tallies.max():,})" if min_count else ""
        raise DataError(f"a correlation needs {_LEAST_WORDS} words, but there are only {len(ids)}{advice}")
    return ids


def study_biases(counts: Counts, plans: Sequence[TrainOptions], job: Job, min_count: int = 0) -> Study:
    """Train once for each plan on all the counts, and compare the words seen `min_count` times or more."""
    if not counts.contexts_are_words:
        raise DataError("these counts' contexts are documents; count without --context document")
    layout, vocabulary = counts.layout, counts.vocabulary
    require_memory(layout, plans[0], job)
    if not counts.shuffled:
        counts = shuffle_counts(counts, plans[0].seed, job.share(0.25))
    # A pipe can be read only once, and every run needs the strips.
    spool, kept, marginals = Spool(job.memory // 4, job.temp_dir), [], Marginals.zeros(layout)
    for strip in counts.strips:
        strip.add_sums(marginals.rows, marginals.columns)
        kept.append(spool.put(strip.data))
    ids = _choose(vocabulary, marginals, min_count)
    logs = np.log(marginals.rows[ids]), np.log(marginals.columns[ids])

    def train(plan: TrainOptions) -> Run:
        start = time.monotonic()
        strips = (layout.strip(spool.get(handle), group) for group, handle in enumerate(kept))
        trainer = Trainer(replace(counts, strips=strips, descriptor=None), plan, job.share(0.75))

        def snapshots() -> Iterator[tuple[Floats, Floats]]:
            for _ in trainer.epochs():
                words, contexts = (rows.take()[1][ids] for rows in trainer.rows)
                yield words, contexts

        last = first = next(rest := snapshots())
        correlations = [correlate(first, logs)]
        for last in rest:
            correlations.append(correlate(last, logs))
        trainer.check_finite()
        summary = f"{plan.iter} epochs to a cost of {trainer.costs[-1]:.6f}"
        job.finished(f"x-max {plan.x_max:g}", start, summary, costs=trainer.costs)
        return Run(plan.x_max, trainer.costs, correlations, first, last)

    words, tallies = [vocabulary.words[i] for i in ids], [vocabulary.counts[i] for i in ids]
    return Study(words, tallies, logs, [train(plan) for plan in plans])
