"""The word-document matrix, in which line k of the corpus is document k."""

from collections.abc import Iterable, Iterator

import numpy as np

from glovetools._native.strips import Strip
from glovetools.formats.counts import Layout
from glovetools.formats.records import DTYPE
from glovetools.runtime.job import Job
from glovetools.runtime.spool import Spool
from glovetools.stages.tiling import tile_records
from glovetools.stages.windows import BREAK


def count_documents(
    blocks: Iterable[memoryview], words: int, job: Job
) -> tuple[Layout, Iterator[Strip], Spool]:
    # The layout follows from the number of documents, so the ids wait until that is known.
    spool, kept, documents = Spool(job.memory // 4, job.temp_dir), [], 0
    for block in blocks:
        kept.append((spool.put(block), documents))
        documents += int(np.count_nonzero(np.frombuffer(block, np.uint32) == BREAK))

    def batches() -> Iterator[memoryview]:
        for handle, before in kept:
            ids = np.frombuffer(spool.get(handle), np.uint32)
            is_word = ids != BREAK
            records = np.empty(np.count_nonzero(is_word), DTYPE)
            records["row"] = ids[is_word] + 1
            records["column"] = np.cumsum(~is_word)[is_word] + before + 1
            records["value"] = 1
            yield records.view(np.uint8).data

    return tile_records(batches(), words, max(documents, 1), job.share(0.75), square=False)
