"""Ratios of co-occurrence probabilities, from which GloVe is derived."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from glovetools._native.profiles import copy_row
from glovetools.formats.counts import Counts
from glovetools.formats.vocabulary import Vocabulary
from glovetools.runtime.errors import DataError
from glovetools.runtime.job import Job
from glovetools.vectors.space import UnknownWordError

_RISK = 0.001  # That a true ratio is beyond its bound. It is small because thousands of contexts compete.


@dataclass(frozen=True)
class Ratio:
    """One context. Each pair has the first word's figure, then the second's."""

    context: str
    counts: tuple[float, float]
    probabilities: tuple[float, float]

    @property
    def ratio(self) -> float:
        """Infinite if only the second cell is empty, and NaN if both are."""
        first, second = self.probabilities
        return first / second if second else math.inf if first else math.nan


@dataclass(frozen=True)
class Comparison:
    totals: tuple[float, float]  # The sums of the two words' rows.
    ratios: list[Ratio]


def _find(vocabulary: Vocabulary, word: str) -> int:
    if (found := vocabulary.find(word)) is None:
        raise UnknownWordError(word, vocabulary.words)
    return found


def _find_context(counts: Counts, probe: str) -> int:
    if counts.contexts_are_words:
        return _find(counts.vocabulary, probe)
    if not (probe.isdecimal() and 1 <= float(probe) <= counts.layout.columns):
        raise DataError(f"these contexts are documents, numbered 1 to {counts.layout.columns}, not {probe!r}")
    return int(float(probe)) - 1


def _read_rows(counts: Counts, ids: Sequence[int], job: Job) -> NDArray[np.float64]:
    rows = np.zeros((len(ids), counts.layout.columns))
    with job.progress.meter("ratios", counts.layout.groups, " strips") as meter:
        for strip in counts.strips:
            for row, out in zip(ids, rows, strict=True):
                copy_row(strip, row, counts.layout.symmetric, out)
            meter.advance(1)
    return rows


def _telling(row: NDArray[np.float64], other: NDArray[np.float64]) -> list[int]:
    """Rank the contexts that are surely likelier in `row`, by the least ratio that their counts allow.

    Given the sum of two Poisson counts, the first is binomial, and Clopper and Pearson bound its share.
    """
    from scipy.special import betaincinv

    even = row.sum() / (row.sum() + other.sum())  # The share of a context whose ratio is 1.
    ids = np.flatnonzero(row > even * (row + other))
    least = betaincinv(row[ids], other[ids] + 1, _RISK)
    order = np.argsort(-least, kind="stable")
    return list(map(int, ids[order][least[order] > even]))


def compare(
    counts: Counts, first: str, second: str, job: Job, probes: Sequence[str] = (), top: int = 10
) -> Comparison:
    """Give P(k | first) / P(k | second) for each probe k.

    With no probes, give up to `top` contexts that lean to `first`, then up to `top` that lean to `second`.
    """
    ids = [_find(counts.vocabulary, word) for word in (first, second)]
    contexts = [_find_context(counts, probe) for probe in probes]
    rows = _read_rows(counts, ids, job)
    totals = rows.sum(axis=1)
    for word, total in zip((first, second), totals, strict=True):
        if not total:
            raise DataError(f"{word!r} has no contexts in these counts, so it has no probabilities")
    if not probes:
        themselves = ids if counts.contexts_are_words else []
        for row, other in (rows, rows[::-1]):
            contexts += [k for k in _telling(row, other) if k not in themselves][:top]
    ratios = [
        Ratio(
            counts.vocabulary.words[k] if counts.contexts_are_words else str(k + 1),
            tuple(rows[:, k].tolist()),
            tuple((rows[:, k] / totals).tolist()),
        )
        for k in contexts
    ]
    return Comparison(tuple(totals.tolist()), ratios)
