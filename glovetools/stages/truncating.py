"""The truncated SVD of a sparse matrix, with the same bytes on any number of threads."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, svd
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from glovetools._native.compressed import add_gram_product
from glovetools.runtime.errors import DataError
from glovetools.runtime.job import Job
from glovetools.stages.matrix import Matrix, row_blocks

type Doubles = NDArray[np.float64]

_TOLERANCE = 1e-6
_SMALL = 256  # Up to this many columns, all their eigenvectors cost less than a search for a few.
_NOISE = 1e-7  # A singular value this far below the first is the rounding of float32 cells.


def working_bytes(shape: tuple[int, int], size: int) -> int:
    """Return the memory of the solver's vectors, beside the matrix."""
    return 8 * size * (max(5 * min(shape), 2 * sum(shape)) + 5 * size)


def _right_space(matrix: Matrix, size: int, seed: int, job: Job) -> Doubles:
    """Return the leading eigenvectors of A'A.

    SciPy's `svds` finds them the same way, but on one thread and in the cells' float32, and it leaves
    ARPACK's restarts unseeded.
    """
    columns, blocks = matrix.shape[1], [block for _, block in row_blocks(matrix)]
    scale = float(matrix.data.max()) ** -2  # ARPACK's tolerance is not relative for tiny values.
    with job.progress.meter("svd", None, " products") as meter:

        def multiply(vector: Doubles) -> Doubles:
            scaled = np.ravel(vector) * scale

            def part(block: Matrix) -> Doubles:
                add_gram_product(block.indptr, block.indices, block.data, scaled, out := np.zeros(columns))
                return out

            meter.advance(1)
            return sum(job.map(part, blocks, min(job.threads, len(blocks))), np.zeros(columns))

        gram = LinearOperator((columns, columns), multiply, dtype=np.float64)
        if columns <= max(_SMALL, 2 * size + 1):
            return np.asarray(eigh(gram @ np.eye(columns))[1][:, -size:])
        try:
            return np.asarray(eigsh(gram, size, tol=_TOLERANCE, rng=seed)[1])
        except ArpackError:
            raise DataError("the SVD did not converge; try another --seed or --vector-size") from None


def truncated_svd(matrix: Matrix, size: int, seed: int, job: Job) -> tuple[Doubles, Doubles, Doubles]:
    """Return U, the singular values from the greatest down, and V. All are zero past the matrix's rank.

    Signs are such that the first of the largest numbers in each column of U is positive.
    """
    wide = matrix.shape[0] < matrix.shape[1]
    tall = matrix.T.tocsr() if wide else matrix
    space = np.ascontiguousarray(_right_space(tall, size, seed, job))
    projected, blocks = np.empty((tall.shape[0], size), order="F"), row_blocks(tall)
    for rows, product in job.map(lambda item: (item[0], item[1] @ space), blocks):
        projected[rows] = product
    left, values, turn = svd(projected, full_matrices=False, overwrite_a=True)
    del projected
    right = space @ turn.T
    # Rounding leaves dust in an empty row or column, which a cosine would take for a direction.
    left[np.diff(tall.indptr) == 0] = 0
    right[sum(np.bincount(block.indices, minlength=len(right)) for _, block in blocks) == 0] = 0
    if wide:
        left, right = right, left
    values[values < _NOISE * values[0]] = 0
    peaks = [column[np.argmax(abs(column) >= abs(column).max() * (1 - 1e-4))] for column in left.T]
    signs = np.sign(peaks) * (values > 0)
    left *= signs
    right *= signs
    return left, values, right
