"""Everything that training changes, and where it starts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from glovetools.formats.counts import Layout
from glovetools.models.objectives import OBJECTIVES, TrainOptions
from glovetools.models.rows import CONTEXTS, WORDS, Rows, rows_bytes
from glovetools.runtime.job import Job


@dataclass(frozen=True)
class Marginals:
    """The sums of the matrix's rows and of its columns."""

    rows: NDArray[np.float64]
    columns: NDArray[np.float64]

    @classmethod
    def zeros(cls, layout: Layout) -> Marginals:
        """Return arrays for `Strip.add_sums`."""
        rows = np.zeros(layout.rows)
        return cls(rows, rows if layout.symmetric else np.zeros(layout.columns))

    def negatives(self, negative: float, smoothing: float) -> NDArray[np.float64]:
        """Return k * p_j. Times a row's sum, it is the negative samples that word2vec draws for a cell."""
        smoothed = np.where(self.columns > 0, self.columns**smoothing, 0)
        return np.asarray(negative * smoothed / smoothed.sum())


def training_bytes(layout: Layout, size: int, shared: bool) -> int:
    """Return the memory of the parameters, and of one side's vectors as they are copied out."""
    sides = (layout.rows, layout.columns)
    return sum(rows_bytes(count, layout.groups, size, shared) for count in sides) + 4 * size * max(sides)


def _log(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log(np.where(values > 0, values, 1))


def initial_rows(
    layout: Layout, options: TrainOptions, shared: bool, marginals: Marginals | None, job: Job
) -> list[Rows]:
    """Return the words' rows and the contexts'."""
    words = Rows(WORDS, layout.rows, layout.groups, options.vector_size, shared)
    contexts = Rows(CONTEXTS, layout.columns, layout.groups, options.vector_size, shared)
    spread = OBJECTIVES[options.objective].spread
    groups = [(rows, group) for rows in (words, contexts) for group in range(layout.groups)]
    list(job.map(lambda item: item[0].randomize(item[1], options.seed, spread), groups))
    if marginals is None:
        return [words, contexts]
    negatives = marginals.negatives(options.negative, options.smoothing)
    if options.objective == "sgns":
        words.set_mass(marginals.rows)
        contexts.set_mass(negatives)
        biases = np.zeros(layout.rows), np.zeros(layout.columns)
    elif options.objective == "pmi":
        biases = _log(marginals.rows), _log(negatives)
    else:  # Or the hinge on unobserved pairs would begin by pushing every score down.
        root = np.sqrt(marginals.rows.sum())
        biases = _log(marginals.rows / root), _log(marginals.columns / root)
    words.put(None, biases[0])
    contexts.put(None, biases[1])
    if options.unobserved:
        words.set_draws(marginals.rows)
        contexts.set_draws(marginals.columns)
    return [words, contexts]
