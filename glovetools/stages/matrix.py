"""Counts as one of SciPy's sparse matrices."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from glovetools._native.compressed import place
from glovetools.formats.counts import Counts
from glovetools.models.parameters import Marginals
from glovetools.runtime.job import Job
from glovetools.runtime.spool import Spool

type Matrix = csr_array[np.float32, tuple[int, int]]

_BLOCK_CELLS = 1 << 19
_CELLS_A_COLUMN = 16  # In a block, so that a sum for each column costs little beside it.
_NARROW = np.iinfo(np.int32).max  # The most cells that 32-bit indices reach.


def row_blocks(matrix: Matrix) -> list[tuple[slice, Matrix]]:
    """Cut a matrix into spans of rows with about as many cells each. The blocks share its memory."""
    step = max(_BLOCK_CELLS, _CELLS_A_COLUMN * matrix.shape[1])
    starts = np.searchsorted(matrix.indptr, np.arange(step, matrix.nnz, step))
    blocks = []
    for first, last in pairwise(sorted({0, *starts.tolist(), matrix.shape[0]})):
        bounds = matrix.indptr[first : last + 1]
        cells = slice(bounds[0], bounds[-1])
        block = csr_array((last - first, matrix.shape[1]), dtype=np.float32)
        # The constructor would copy these views.
        block.indptr, block.indices, block.data = (
            bounds - bounds[0],
            matrix.indices[cells],
            matrix.data[cells],
        )
        blocks.append((slice(first, last), block))
    return blocks


def to_sparse(counts: Counts, job: Job) -> Matrix:
    """Read the counts, with both halves of a symmetric matrix and each row in the order of its columns."""
    layout, cells, kept = counts.layout, 0, []
    # The strips wait until each row's length is known, so that the matrix is made once, at its full size.
    spool, lengths = Spool(job.memory // 8, job.temp_dir), Marginals.zeros(layout)
    for strip in counts.strips:
        cells += strip.records
        strip.add_sums(lengths.rows, lengths.columns, count=True)
        kept.append((spool.put(strip.data), strip.group))
    index = np.dtype(np.int32 if cells <= _NARROW else np.int64)
    job.require(cells * (4 + index.itemsize), f"a matrix of {cells:,} cells")
    bounds = np.concatenate([[0], lengths.rows.cumsum()]).astype(index)
    cursors, columns, values = bounds.copy(), np.empty(cells, index), np.empty(cells, np.float32)
    while kept:
        handle, group = kept.pop()
        place(layout.strip(spool.get(handle), group).to_records(), cursors, columns, values)
    matrix = csr_array((values, columns, bounds), shape=(layout.rows, layout.columns))
    list(job.map(lambda item: item[1].sort_indices(), row_blocks(matrix)))
    return matrix
