"""The parameters of the words or of the contexts, laid out for the kernel."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from glovetools._native.buffers import allocate
from glovetools._native.trainer import BIAS_LANES, Side, row_size, stride
from glovetools.formats.model import Floats

WORDS, CONTEXTS = 0, 1  # Each side's bias lane. Its other lane holds 1.
VALUES, ACCUMULATORS = 0, 1
_DRAWS_A_ROW = 8
_DRAW_POWER = 0.5


def rows_bytes(count: int, groups: int, size: int, shared: bool) -> int:
    return groups * -(-count // groups) * row_size(size, shared) * 4


class Rows:
    """Id i is row `i // groups` of group `i % groups`. `array` is [group, row, lane]."""

    def __init__(self, side: int, count: int, groups: int, size: int, shared: bool) -> None:
        self.side, self.count, self.groups, self.size = side, count, groups, size
        memory = np.frombuffer(allocate(rows_bytes(count, groups, size, shared)), np.float32)
        self.array = memory.reshape(groups, -1, row_size(size, shared))
        # The lanes of the values, and of the accumulators, that are not padding.
        self.parts = [
            slice(start, start + BIAS_LANES + width)
            for start, width in [(0, size), (stride(size), 1 if shared else size)]
        ]
        self.mass = self.share = np.zeros(self.array.shape[:2], np.float32)
        self.draws = np.zeros((groups, 0), np.uint16)

    def randomize(self, group: int, seed: int, spread: float) -> None:
        """Give a group its starting values, as Stanford does."""
        rows = self.array[group]
        random = np.random.default_rng([seed, self.side, group])
        uniform = random.random((len(rows), BIAS_LANES + self.size), np.float32)
        rows[:, self.parts[VALUES]] = (uniform - 0.5) * np.float32(spread / self.size)
        rows[:, 1 - self.side] = 1
        rows[:, stride(self.size) :] = 1

    def views(self, part: int = VALUES) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield each group's ids, and views of their vectors and biases."""
        for group, rows in enumerate(self.array):
            used = rows[: len(range(group, self.count, self.groups)), self.parts[part]]
            yield slice(group, None, self.groups), used[:, BIAS_LANES:], used[:, self.side]

    def take(self, part: int = VALUES) -> tuple[Floats, Floats]:
        """Copy out the vectors and the biases, by id."""
        vectors, biases = np.empty((self.count, self.size), np.float32), np.empty(self.count, np.float32)
        for ids, group_vectors, group_biases in self.views(part):
            vectors[ids], biases[ids] = group_vectors, group_biases
        return vectors, biases

    def put(self, vectors: Floats | None, biases: NDArray[np.floating] | None, part: int = VALUES) -> None:
        for ids, group_vectors, group_biases in self.views(part):
            if vectors is not None:
                group_vectors[:] = vectors[ids]
            if biases is not None:
                group_biases[:] = biases[ids]

    def is_finite(self, group: int) -> bool:
        rows = self.array[group]
        return bool(np.isfinite(rows.min()) and np.isfinite(rows.max()))

    def _by_group(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        padded = np.zeros(self.array.shape[0] * self.array.shape[1])
        padded[: self.count] = values
        return np.ascontiguousarray(padded.reshape(-1, self.groups).T)

    def set_mass(self, mass: NDArray[np.float64]) -> None:
        self.mass = self._by_group(np.minimum(mass, np.finfo(np.float32).max)).astype(np.float32)

    def set_draws(self, marginals: NDArray[np.float64]) -> None:
        """Make each group's table for drawing rows in proportion to a power of their marginals."""
        totals = self._by_group(marginals**_DRAW_POWER).cumsum(axis=1)
        rows = totals.shape[1]
        points = (np.arange(_DRAWS_A_ROW * rows) + 0.5) / (_DRAWS_A_ROW * rows)
        self.draws = np.array([total.searchsorted(points * total[-1]) for total in totals], np.uint16)
        # The shares are the table's own, so that weights which divide by them are unbiased.
        tallies = np.array([np.bincount(draws, minlength=rows) for draws in self.draws])
        self.share = (tallies / len(points) * (totals[:, -1:] > 0)).astype(np.float32)

    @property
    def tables(self) -> list[np.ndarray]:
        """What a kernel reads of each group but never changes."""
        return [self.mass, self.share, self.draws]

    def native(self) -> Side:
        return Side(0, self.array, *self.tables)
