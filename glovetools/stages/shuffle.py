"""Putting each tile in random order. The trainer orders the tiles themselves, anew in each epoch."""

import functools
import time
from collections.abc import Iterator
from dataclasses import replace

from glovetools._native.strips import Strip
from glovetools.formats.counts import Counts, Layout
from glovetools.runtime.errors import check_range
from glovetools.runtime.job import Job

DEFAULT_SEED = 1


def check_seed(seed: int) -> None:
    check_range("seed", seed, 0, 2**64 - 1)


def _shuffle_on_node(layout: Layout, seed: int, job: Job, data: memoryview, group: int) -> memoryview:
    return layout.strip(data, group).shuffled(seed).data


def shuffle_counts(counts: Counts, seed: int, job: Job) -> Counts:
    """Shuffle strips as they are asked for."""
    check_seed(seed)

    def strips() -> Iterator[Strip]:
        first = next(counts.strips)
        start, records = time.monotonic(), 0
        # A strip is held twice while it is shuffled, and the first is about the size of the rest.
        need, layout = 4 * len(first.data), counts.layout
        every = (strip for part in ([first], counts.strips) for strip in part)
        shuffled: Iterator[Strip]
        if job.cluster:
            work = functools.partial(_shuffle_on_node, layout, seed)
            done = job.cluster.map(work, ((strip.data, strip.group) for strip in every), job.memory // need)
            shuffled = map(layout.strip, done, range(layout.groups), strict=True)
        else:
            shuffled = job.map(lambda strip: strip.shuffled(seed), every, job.width(need, job.memory))
        with job.progress.meter("shuffle", counts.layout.groups, " strips") as meter:
            for strip in shuffled:
                records += strip.records
                meter.advance(1)
                yield strip
        job.finished("shuffle", start, f"{records:,} records", records=records)

    settings = {**counts.settings, "shuffle": {"seed": seed}}
    return replace(counts, settings=settings, strips=strips(), descriptor=None, offsets=[])
