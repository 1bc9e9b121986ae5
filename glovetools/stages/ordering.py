"""Tiles to Stanford's records, in the two orders that Stanford's programs write."""

import bisect
import itertools
from array import array
from collections.abc import Iterable, Iterator

from xxhash import xxh3_64_intdigest

from glovetools._native import records as native
from glovetools._native.buffers import allocate
from glovetools.formats.counts import Counts
from glovetools.formats.records import RECORD, batch_size
from glovetools.runtime.job import Job
from glovetools.runtime.spool import Buckets, Spool

_SORTED_TOGETHER = 1 << 17  # Records, which then fit the second-level cache or nearly.
_MAX_BUCKETS = 4096
# These two fix the shuffled order, so neither may follow the budget.
_RANDOM_BUCKETS = 256
_PERMUTED_TOGETHER = 8 << 20  # Bytes.


def unordered_records(counts: Counts, job: Job) -> Iterator[memoryview]:
    """Yield every record, with both halves of a symmetric matrix, a strip at a time."""
    for strip in counts.strips:
        records = strip.to_records()
        for start in range(0, len(records), size := batch_size(job)):
            yield records[start : start + size]


def sorted_records(counts: Counts, job: Job) -> Iterator[memoryview]:
    """Yield every record, by word and then by context."""
    layout, spool = counts.layout, Spool(job.memory // 2, job.temp_dir)
    row_cells = allocate(8 * layout.rows).cast("d")
    column_cells = row_cells if layout.symmetric else allocate(8 * layout.columns).cast("d")
    handles = []
    for strip in counts.strips:
        strip.add_sums(row_cells, column_cells, count=True)
        handles.append(spool.put(strip.data))
    # Neighbouring rows share a bucket, and buckets are about one size.
    before = array("d", itertools.accumulate(row_cells, initial=0))
    count = min(int(before[-1]) // _SORTED_TOGETHER + 1, _MAX_BUCKETS)
    firsts = [bisect.bisect_left(before, before[-1] * k / count, hi=layout.rows) for k in range(count)]
    bucket_of_row = array("H")
    for bucket, (first, last) in enumerate(itertools.pairwise([*firsts, layout.rows])):
        bucket_of_row += array("H", [bucket]) * (last - first)

    def scatter(group: int) -> tuple[memoryview, array[int]]:
        records = layout.strip(spool.get(handles[group]), group).to_records()
        return native.scatter_by_row(records, bucket_of_row, count)

    buckets = Buckets(count, spool)
    threads = job.width(16 * max(map(len, handles)), job.memory // 2)
    for scattered in job.map(scatter, range(layout.groups), threads):
        buckets.add(*scattered)
    threads = job.width(3 * buckets.largest(), job.memory // 2)
    yield from job.map(lambda bucket: native.sort(buckets.get(bucket)), range(count), threads)


def shuffled_records(batches: Iterable[memoryview], seed: int, job: Job) -> Iterator[memoryview]:
    """Yield records in a uniformly random order: a random bucket for each, then each bucket permuted."""
    buckets = Buckets(_RANDOM_BUCKETS, Spool(job.memory // 2, job.temp_dir))

    def numbered() -> Iterator[tuple[memoryview, int]]:
        start = 0
        for batch in batches:
            yield batch, start
            start += len(batch) // RECORD.size

    def bucket_seed(bucket: int) -> int:
        return xxh3_64_intdigest(bucket.to_bytes(4), seed)

    def permute(bucket: int) -> memoryview:
        native.permute(records := buckets.get(bucket), bucket_seed(bucket))
        return records

    def scatter(item: tuple[memoryview, int]) -> tuple[memoryview, array[int]]:
        return native.scatter_at_random(item[0], seed, item[1], buckets.count)

    for scattered in job.map(scatter, numbered()):
        buckets.add(*scattered)
    if buckets.largest() <= _PERMUTED_TOGETHER:
        yield from job.map(permute, range(buckets.count), job.width(2 * buckets.largest(), job.memory // 2))
        return
    for bucket in range(buckets.count):
        pieces = buckets.stream(bucket, batch_size(job))
        yield from shuffled_records(pieces, bucket_seed(bucket), job.share(0.5))
