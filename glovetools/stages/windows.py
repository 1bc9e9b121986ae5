"""Summing windows over a stream of word ids, within a memory budget.

Ids are gathered into segments. A corpus of one segment is summed straight into strips. Otherwise
each segment leaves partial strips in a spool, and those are summed group by group.
"""

import itertools
import math
import threading
from array import array
from collections.abc import Callable, Iterable, Iterator

from glovetools._native.buffers import allocate
from glovetools._native.counting import Counter, Index, Segment
from glovetools._native.strips import Strip
from glovetools.formats.counts import Layout
from glovetools.runtime.errors import DataError
from glovetools.runtime.job import Job
from glovetools.runtime.spool import Handle, Spool

BREAK = 0xFFFFFFFF  # The id of a line's end.
_EXACT_WINDOW = 16
_PRECISION = 1e-7
_FIRST_ROOM = 1 << 16  # Ids.
_MIN_PIECE = 1 << 18


def distance_weights(window: int, weighting: str) -> tuple[array[int], int]:
    """Return each distance's weight as an integer, and the integer that stands for 1."""
    if weighting == "flat":
        return array("Q", [0] + [1] * window), 1
    unit = math.lcm(*range(1, min(window, _EXACT_WINDOW) + 1))
    while window > _EXACT_WINDOW and window / (2 * unit) > _PRECISION:
        unit *= 2
    return array("Q", [0] + [round(unit / distance) for distance in range(1, window + 1)]), unit


class WindowSums:
    def __init__(self, layout: Layout, window: int, weighting: str, job: Job) -> None:
        self._layout, self._window, self._job = layout, window, job
        self._weights, self._unit = distance_weights(window, weighting)
        self._local = threading.local()
        self.spool = Spool(0, job.temp_dir)
        self._partials: list[list[Handle]] = [[] for _ in range(layout.groups)]
        self._segment: Segment | None = None
        self._size = 0  # Of the last segment, in ids.
        # An id and its place take 8 bytes, and no sum within a segment may pass 64 bits.
        fitting = max(job.memory * 5 // 8 - 32 * layout.rows, job.memory // 4) // 8
        self._capacity = max(min(fitting, 2**31, 2**63 // sum(self._weights)), 4 * window + 64)

    def add(self, blocks: Iterable[memoryview]) -> None:
        """Take the whole corpus's ids."""
        for ids, first, is_last in self._gather(blocks):
            self._segment, self._size = self._index(ids, first), len(ids)
            if not is_last or self._partials[0]:
                for handles, partial in zip(self._partials, self.partial_strips(), strict=True):
                    handles.append(self.spool.put(partial))

    def strips(self) -> Iterator[Strip]:
        return self._sum(self._layout.strip, final=True)

    def partial_strips(self) -> Iterator[memoryview]:
        """Yield each group's sums of what is only a piece of the corpus."""
        return self._sum(lambda data, _: data, final=False)

    def _gather(self, blocks: Iterable[memoryview]) -> Iterator[tuple[memoryview, int, bool]]:
        """Yield segments of ids between two breaks, with where the new ids begin, and which is last."""
        ids = allocate(4 * min(_FIRST_ROOM, self._capacity)).cast("I")
        ids[0] = BREAK
        first = size = 1
        for block in blocks:
            while block:
                if size + 1 == self._capacity:
                    ids[size] = BREAK
                    yield ids, first, False
                    tail = ids[size - self._window : size].tolist()
                    carried = list(itertools.takewhile(BREAK.__ne__, reversed(tail)))[::-1]
                    first = size = 1 + len(carried)
                    ids[1:size] = array("I", carried)
                elif size + 1 == len(ids):  # Untouched room is free, except under `ulimit -v`.
                    grown = allocate(4 * min(32 * len(ids), self._capacity)).cast("I")
                    grown[:size], ids = ids[:size], grown
                taken = min(len(block), len(ids) - 1 - size)
                ids[size : size + taken], block = block[:taken], block[taken:]
                size += taken
        ids[size] = BREAK
        yield ids[: size + 1], first, True

    def _index(self, ids: memoryview, first: int) -> Segment:
        words, groups = self._layout.rows, self._layout.groups
        pieces = max(1, min(self._job.threads, len(ids) // max(_MIN_PIECE, 16 * words)))
        bounds = itertools.pairwise(len(ids) * k // pieces for k in range(pieces + 1))
        indexes = self._job.map(lambda bound: Index(ids, *bound, words, groups), bounds, pieces)
        return Segment(ids, first, list(indexes))

    def _sum[R](self, wrap: Callable[[memoryview, int], R], *, final: bool) -> Iterator[R]:
        layout, job, segment = self._layout, self._job, self._segment
        if segment is not None:  # Nearly every pair of a small segment may be a cell of its own.
            need, budget = 2 * self._size * self._window // layout.groups * 2, job.memory - 8 * self._size
        else:
            need, budget = 3 * max(sum(map(len, handles)) for handles in self._partials), job.memory
        threads = job.width(min(need, job.memory // 3) + 12 * layout.rows, budget)

        def sum_group(group: int) -> memoryview:
            if segment is not None:
                return self.sum_strip(group, segment, [], final=final)
            partials = map(self.spool.get, self._partials[group])
            return self._merge(group, partials, budget // (4 * threads), final=final)

        yield from job.map(lambda group: wrap(sum_group(group), group), range(layout.groups), threads)
        self._segment = None

    def _merge(self, group: int, partials: Iterable[memoryview], room: int, *, final: bool) -> memoryview:
        """Sum partial strips, holding about `room` bytes of them at a time."""
        held: list[memoryview] = []
        for partial in partials:
            if sum(map(len, held[1:])) > max(room, len(held[0]) if held else 0):
                held = [self.sum_strip(group, None, held, final=False)]
            held.append(partial)
        return self.sum_strip(group, None, held, final=final)

    def sum_strip(
        self, group: int, segment: Segment | None, partials: list[memoryview], *, final: bool
    ) -> memoryview:
        layout = self._layout
        if not hasattr(self._local, "counter"):
            self._local.counter = Counter(
                layout.rows, layout.groups, self._weights, self._unit, layout.symmetric
            )
        counter: Counter = self._local.counter
        try:
            return counter.sum_strip(group, segment, partials, final)
        except OverflowError:
            raise DataError(
                "a count is too large to sum exactly; use a --window-size of 16 or less"
            ) from None
