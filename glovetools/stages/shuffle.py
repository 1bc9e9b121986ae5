"""Putting each tile in random order. The trainer orders the tiles themselves, anew in each epoch."""

import time
from collections.abc import Iterator
from dataclasses import replace

from glovetools._native.strips import Strip
from glovetools.formats.counts import Counts
from glovetools.runtime.errors import check_range
from glovetools.runtime.job import Job

DEFAULT_SEED = 1


def check_seed(seed: int) -> None:
    check_range("seed", seed, 0, 2**64 - 1)


def shuffle_counts(counts: Counts, seed: int, job: Job) -> Counts:
    """Shuffle strips as they are asked for."""
    check_seed(seed)

    def strips() -> Iterator[Strip]:
        first = next(counts.strips)
        start, records = time.monotonic(), 0
        # A strip is held twice while it is shuffled, and the first is about the size of the rest.
        threads = job.width(4 * len(first.data), job.memory)
        every = (strip for part in ([first], counts.strips) for strip in part)
        with job.progress.meter("shuffle", counts.layout.groups, " strips") as meter:
            for strip in job.map(lambda strip: strip.shuffled(seed), every, threads):
                records += strip.records
                meter.advance(1)
                yield strip
        job.finished("shuffle", start, f"{records:,} records", records=records)

    settings = {**counts.settings, "shuffle": {"seed": seed}}
    return replace(counts, settings=settings, strips=strips(), descriptor=None, offsets=[])
