"""Running tiles on a cluster.

Each of N workers keeps a block of words and that block's tiles. An epoch is N steps, in each of which
a worker trains its words against one block of contexts and then hands that block on. The driver's rows
are the last snapshot: after a death, new workers start from them and redo the epochs since.
"""

import itertools
import os
import time
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, override

import numpy as np
import ray

from glovetools._native.buffers import allocate
from glovetools._native.trainer import Side, Tiles
from glovetools.backends.schedule import Epoch
from glovetools.backends.threads import instruction_set, run_tiles
from glovetools.formats.model import Floats
from glovetools.models.rows import Rows
from glovetools.runtime.cluster import Lost, Ref, fetch, pinned
from glovetools.runtime.errors import DataError
from glovetools.runtime.job import Job
from glovetools.runtime.progress import Meter
from glovetools.runtime.shared import SharedFile

_ATTEMPTS = 5
_SNAPSHOT_INTERVAL = 60.0
_SNAPSHOTS_APART = 50  # At least this many times a snapshot's own time.


@dataclass(frozen=True)
class StoredTiles:
    file: SharedFile
    symmetric: bool
    bounds: np.ndarray  # Tile (a, b) lies in the file from bounds[a, b] to bounds[a, b + 1].


class _Cells(Meter):
    done = 0

    @override
    def advance(self, amount: int) -> None:
        self.done += amount


class _Worker:
    def load(
        self,
        job: Callable[[], Job],
        instructions: str,
        stored: StoredTiles,
        groups: range,
        shapes: list[tuple[int, ...]],
        tables: list[list[np.ndarray]],
    ) -> None:
        os.environ["GLOVE_ISA"] = instructions  # Or the bytes would depend on which node got which block.
        instruction_set()
        self._job, self._first, self._tables = job(), groups.start, tables
        sizes = [4 * len(groups) * int(np.prod(shape)) for shape in shapes]
        self._rows = [
            np.frombuffer(allocate(size), np.float32).reshape(len(groups), *shape)
            for size, shape in zip(sizes, shapes, strict=True)
        ]
        self._tiles = _load_tiles(stored, groups, self._job.memory - sum(sizes))

    def set_words(self, words: Floats) -> None:
        self._rows[0][:] = words

    def words(self) -> Floats:
        return self._rows[0]

    def step(
        self, rule: dict[str, Any], epoch: Epoch, first: int, contexts: Floats
    ) -> tuple[Floats, tuple[Sequence[float], int]]:
        """Train against the contexts from group `first`. Return them, and the costs and cells."""
        self._rows[1][:] = contexts
        words, others = (
            Side(start, rows, *(table[start:][: len(rows)] for table in tables))
            for start, rows, tables in zip((self._first, first), self._rows, self._tables, strict=True)
        )
        costs = run_tiles(rule, self._tiles, words, others, epoch, self._job.threads, cells := _Cells())
        return self._rows[1], (array("d", costs), cells.done)


def _load_tiles(stored: StoredTiles, groups: range, budget: int) -> Tiles:
    """Read the tiles of some word groups as far as they fit. The kernel reads the rest in every epoch."""
    count = len(stored.bounds)
    tiles = Tiles(count, stored.symmetric)
    tiles.descriptor = stored.file.open()
    for group in range(count) if stored.symmetric else groups:
        bounds = stored.bounds[group]
        # Of another group's strip, only the mirrors of these groups' tiles.
        start, stop = map(int, bounds[[0, -1] if group in groups else [groups.start, groups.stop]])
        if (budget := budget - (stop - start)) < 0:
            tiles.place(group, bounds.data, None, 0)
            continue
        data, done = allocate(stop - start), 0
        while done < len(data):
            if not (got := os.preadv(tiles.descriptor, [data[done:]], start + done)):
                raise DataError(f"{stored.file.path}: changed while it was being read")
            done += got
        tiles.place(group, (bounds - start).data, data, 0)
    return tiles


class Ring:
    """Trains `rows` on workers, which it starts when they are first needed."""

    def __init__(self, stored: StoredTiles, rows: list[Rows], job: Job) -> None:
        assert job.cluster
        self._stored, self._rows, self._job, self._cluster = stored, list(rows), job, job.cluster
        self._workers: list[Any] = []
        self._contexts: list[Ref] = []  # Each block's latest values. Empty unless the workers are current.
        self._since: list[tuple[dict[str, Any], Epoch]] = []  # The epochs that `rows` lack.
        self._due = time.monotonic() + _SNAPSHOT_INTERVAL

    def run(self, rule: dict[str, Any], epoch: Epoch, meter: Meter) -> list[float]:
        """Train for an epoch, and return each tile's cost."""
        if time.monotonic() >= self._due:
            self._snapshot()
        costs, cells = self._persist(lambda: self._epoch(rule, epoch))
        self._since.append((rule, epoch))
        meter.advance(cells)
        return costs

    def bring_home(self) -> None:
        """Update the driver's rows. The next epoch starts from them, with any changes made meanwhile."""
        self._snapshot()
        self._contexts = []

    def _blocks(self) -> list[slice]:
        size = len(self._stored.bounds) // len(self._workers)
        return [slice(first, first + size) for first in range(0, len(self._stored.bounds), size)]

    def _snapshot(self) -> None:
        start = time.monotonic()
        if self._since:
            # No row is overwritten until every block has arrived.
            blocks = self._persist(
                lambda: fetch([*(worker.words.remote() for worker in self._workers), *self._contexts])
            )
            for (rows, groups), block in zip(
                itertools.product(self._rows, self._blocks()), blocks, strict=True
            ):
                rows.array[groups] = block
            self._since = []
        now = time.monotonic()
        self._due = now + max(_SNAPSHOT_INTERVAL, _SNAPSHOTS_APART * (now - start))

    def _persist[R](self, action: Callable[[], R]) -> R:
        """Do `action` on current workers, replacing them all whenever one dies."""
        attempts = 0
        while True:
            try:
                if not self._workers:
                    self._hire()
                if not self._contexts:
                    self._hand_out()
                return action()
            except Lost:
                self.close()
                if (attempts := attempts + 1) == _ATTEMPTS:
                    raise
                self._job.progress.note(f"train: lost a worker; going back {len(self._since)} epochs")

    def _hire(self) -> None:
        cluster, groups = self._cluster, len(self._stored.bounds)
        places = cluster.places()
        count = min(1 << (len(places).bit_length() - 1), groups)
        actor: Any = ray.remote(num_cpus=cluster.threads)(_Worker)
        start = time.monotonic()
        self._workers = [actor.options(**pinned(node)).remote() for node in places[:count]]
        fetch(worker.__ray_ready__.remote() for worker in self._workers)
        self._job.finished("workers", start, f"{count} ready to train", workers=count)
        job, shapes = cluster.job(cluster.threads), [rows.array.shape[1:] for rows in self._rows]
        stored, tables = ray.put(self._stored), ray.put([rows.tables for rows in self._rows])
        fetch(
            worker.load.remote(job, instruction_set(), stored, range(groups)[block], shapes, tables)
            for worker, block in zip(self._workers, self._blocks(), strict=True)
        )

    def _hand_out(self) -> None:
        (words, contexts), blocks = self._rows, self._blocks()
        given = [
            worker.set_words.remote(words.array[block])
            for worker, block in zip(self._workers, blocks, strict=True)
        ]
        self._contexts = [ray.put(contexts.array[block]) for block in blocks]
        fetch(given)
        for rule, epoch in self._since:
            self._epoch(rule, epoch)

    def _epoch(self, rule: dict[str, Any], epoch: Epoch) -> tuple[list[float], int]:
        size, results = len(epoch.masks) // len(self._workers), []
        for start in range(0, len(epoch.masks), size):
            part = epoch._replace(masks=epoch.masks[start : start + size])
            for number, worker in enumerate(self._workers):
                block = number ^ (part.masks[0] // size)
                step = worker.step.options(num_returns=2)
                self._contexts[block], result = step.remote(rule, part, block * size, self._contexts[block])
                results.append(result)
        done = fetch(results)
        return [cost for costs, _ in done for cost in costs], sum(cells for _, cells in done)

    def close(self) -> None:
        """Give the workers' cores back."""
        for worker in self._workers:
            ray.kill(worker)
        self._workers, self._contexts = [], []
