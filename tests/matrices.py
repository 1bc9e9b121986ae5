"""Counts made from dense matrices, for the tests of the analyses."""

import numpy as np

from glovetools.formats.counts import Counts, write_counts
from glovetools.formats.records import DTYPE
from glovetools.formats.vocabulary import Vocabulary
from glovetools.runtime.job import Job
from glovetools.stages.tiling import tile_records


def random_matrix(rows, columns, seed=0, *, symmetric=False):
    """Return counts whose words get rarer down the rows, with many empty cells."""
    rates = 300 / np.outer(np.arange(rows) + 1, np.arange(columns) + 1) ** 0.7
    dense = np.random.default_rng(seed).poisson(rates) / 2
    return np.tril(dense) + np.tril(dense, -1).T if symmetric else dense


def to_records(dense):
    rows, columns = np.nonzero(dense)
    records = np.empty(len(rows), DTYPE)
    records["row"], records["column"], records["value"] = rows + 1, columns + 1, dense[rows, columns]
    return records.tobytes()


def to_counts(dense, words=None):
    """The words are w0, w1 and so on, each counted as its row's sum. A square matrix's contexts are words."""
    dense = np.asarray(dense, float)
    rows, columns = dense.shape
    tallies = [int(min(total, 1e15)) for total in dense.sum(axis=1)]
    vocabulary = Vocabulary.from_words(words or [f"w{i}" for i in range(rows)], tallies)
    batches = [memoryview(to_records(dense))] if dense.any() else []
    layout, strips, _ = tile_records(batches, rows, columns, Job.create(1), square=rows == columns)
    return Counts(vocabulary, layout, {}, strips, rows == columns)


def save_counts(path, dense, words=None):
    with path.open("wb") as file:
        write_counts(file, to_counts(dense, words))
    return path
