"""Stanford's co-occurrence records: int32 word, int32 context, float64 value, with ids from 1.

Every other form of counts is converted through buffers of these.
"""

import re
import struct
from collections.abc import Iterator

from glovetools._native import records as native
from glovetools._native.buffers import allocate
from glovetools.formats.vocabulary import MAX_WORDS
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source
from glovetools.runtime.job import Job

RECORD = struct.Struct("<iid")
DTYPE = [("row", "<i4"), ("column", "<i4"), ("value", "<f8")]  # The same, for NumPy.
_UTF16 = re.compile(
    rb"(?s)(?:\xff\xfe|[^\0]\0)(?:[^\0][\0-\4]){7}"
)  # As a record, its value would be too small.


def batch_size(job: Job) -> int:
    """Return the bytes of records to handle at a time."""
    return min(max(job.memory // (16 * (job.threads + 2)), 1 << 16), 8 << 20) // RECORD.size * RECORD.size


def looks_like_records(source: Source) -> bool:
    """Tell records from text, which has no byte as low as the last of an id."""
    start = source.peek(RECORD.size)
    return len(start) >= 4 and start[3] <= MAX_WORDS >> 24 and not _UTF16.match(start)


def begins_with_record(source: Source) -> bool:
    """Tell records from other binary files, such as Stanford's vectors."""
    start = source.peek(RECORD.size)
    return len(start) == RECORD.size and native.find_bad(start, MAX_WORDS, MAX_WORDS) < 0


def highest_id(batch: memoryview) -> int:
    import numpy as np

    cells = np.frombuffer(batch, DTYPE)
    return int(max(cells["row"].max(), cells["column"].max()))


def read_records(source: Source, words: int | None, size: int) -> Iterator[memoryview]:
    """Yield checked batches of `size` bytes, for a vocabulary of `words` words or of unknown size."""
    if not source.peek(1):
        raise DataError(f"{source.name}: is empty; expected counts (did the stage before it fail?)")
    if source.peek(8).startswith(b"PK\3\4"):  # As an id, it would be past the limit.
        raise DataError(f"{source.name}: is a zip file; pass a SciPy matrix through `glove import` first")
    most, done, is_text = words or MAX_WORDS, 0, b"\0" not in source.peek(64) or _UTF16.match(source.peek(16))
    while count := source.readinto(batch := allocate(min(size, source.size or size) // 16 * 16 or 16)):
        if (bad := native.find_bad(batch[:count], most, most)) >= 0:
            row, column, value = RECORD.unpack_from(batch, bad * RECORD.size)
            place = f"{source.name}: record {done + bad + 1}"
            if is_text:
                raise DataError(f"{place}: this is text, not counts; use `glove cooccur` or `glove import`")
            if 1 <= row <= most and 1 <= column <= most:
                raise DataError(f"{place}: its value is {value}, but must be above 0 and fit float32")
            wrong = column if 1 <= row <= most else row
            advice = "; is this the vocabulary that they were counted with?" if words and wrong > 0 else ""
            raise DataError(f"{place}: the word id {wrong} is not from 1 to {most}{advice}")
        done += count // RECORD.size
        if count % RECORD.size:
            raise DataError(f"{source.name}: truncated in record {done + 1}, or not Stanford's records")
        yield batch[:count]
