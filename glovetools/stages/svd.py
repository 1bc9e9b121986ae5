"""Vectors from a truncated SVD of the counts. Of a word-document matrix, it is latent semantic analysis."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from glovetools.formats.counts import Counts
from glovetools.formats.model import Model
from glovetools.models.objectives import MAX_VECTOR_SIZE
from glovetools.models.parameters import Marginals
from glovetools.runtime.errors import DataError, OptionError, check_choice, check_range
from glovetools.runtime.job import Job
from glovetools.stages.shuffle import DEFAULT_SEED, check_seed

if TYPE_CHECKING:
    from glovetools.stages.matrix import Matrix

TRANSFORMS = ("none", "log", "ppmi")
_PPMI_ONLY = ("negative", "smoothing")


@dataclass(frozen=True)
class SvdOptions:
    transform: str = "ppmi"
    vector_size: int = 50
    negative: float = 1.0
    smoothing: float = 0.75
    power: float = 0.5
    seed: int = DEFAULT_SEED

    @classmethod
    def create(cls, **given: Any) -> Self:
        """Take the default for each option that is absent or None."""
        given = {name: value for name, value in given.items() if value is not None}
        options = cls(**given)
        for name in given.keys() - options.settings().keys():
            raise OptionError(f"--{name} applies to --transform ppmi, not to {options.transform}")
        return options

    def __post_init__(self) -> None:
        check_choice("transform", self.transform, TRANSFORMS)
        check_range("vector-size", self.vector_size, 1, MAX_VECTOR_SIZE)
        check_range("negative", self.negative, 1e-6, 1e6)
        check_range("smoothing", self.smoothing, 0, 1)
        check_range("power", self.power, 0, 1)
        check_seed(self.seed)

    def settings(self) -> dict[str, Any]:
        floats = {name: float(getattr(self, name)) for name in (*_PPMI_ONLY, "power")}  # 1 is 1.0.
        unused = () if self.transform == "ppmi" else _PPMI_ONLY
        return {name: value for name, value in (vars(self) | floats).items() if name not in unused}


def _to_ppmi(matrix: Matrix, options: SvdOptions, job: Job) -> None:
    """Replace each cell x by max(log(x / n), 0), and drop the zeros."""
    from glovetools.stages.matrix import row_blocks

    blocks, (rows, columns) = row_blocks(matrix), matrix.shape
    # By blocks and in float64: SciPy would sum in float32, or copy the whole matrix.
    marginals = Marginals(np.zeros(rows), np.zeros(columns))
    for span, block in blocks:
        marginals.rows[span] = block @ np.ones(columns)
        marginals.columns[:] += np.bincount(block.indices, block.data, columns)
    negatives = marginals.negatives(options.negative, options.smoothing)

    def convert(item: tuple[slice, Matrix]) -> None:
        span, block = item
        expected = np.repeat(marginals.rows[span], np.diff(block.indptr)) * negatives[block.indices]
        block.data[:] = np.log(np.maximum(block.data / expected, 1))

    list(job.map(convert, blocks, job.width(24 * blocks[0][1].nnz, job.memory // 8)))
    matrix.eliminate_zeros()
    if not matrix.nnz:
        raise DataError("no cell has a PMI above log k; lower --negative, or pass --transform log")


def factorize(counts: Counts, options: SvdOptions, job: Job) -> Model:
    """For the transformed matrix U S V', give the words U S^p and the contexts V S^(1-p)."""
    from glovetools.stages.matrix import to_sparse
    from glovetools.stages.truncating import truncated_svd, working_bytes

    size, (rows, columns) = options.vector_size, (shape := (counts.layout.rows, counts.layout.columns))
    if size > min(shape):
        raise OptionError(
            f"--vector-size must be at most {min(shape):,} for {rows:,} words and "
            f"{columns:,} {'contexts' if counts.contexts_are_words else 'documents'}, not {size}"
        )
    what = f"an SVD of {rows:,} by {columns:,} in {size} dimensions"
    job.require(working_bytes(shape, size), what)
    matrix = to_sparse(counts, job)
    start, records = time.monotonic(), matrix.nnz
    if not records:
        raise DataError("the counts are empty: there is nothing to factorise")
    copies = 2 if rows < columns else 1  # A wide matrix is transposed.
    job.require(working_bytes(shape, size) + copies * (matrix.data.nbytes + matrix.indices.nbytes), what)
    if options.transform == "ppmi":
        _to_ppmi(matrix, options, job)
    elif options.transform == "log":
        np.log1p(matrix.data, out=matrix.data)
    left, values, right = truncated_svd(matrix, size, options.seed, job)
    if values[0] ** max(options.power, 1 - options.power) > float(np.finfo(np.float32).max):
        raise DataError("these counts are too large for float32 vectors; pass --transform log")
    if (rank := np.count_nonzero(values)) < size:
        job.progress.note(f"svd: the matrix has rank {rank}, so the other dimensions are zero")
    left *= values**options.power
    right *= values ** (1 - options.power)
    job.finished(
        "svd",
        start,
        f"{size} dimensions of {matrix.nnz:,} cells",
        records=records,
        cells=matrix.nnz,
        singular_values=values.tolist(),
    )
    word, context = (np.ascontiguousarray(side, np.float32) for side in (left, right))
    settings = {**counts.settings, "svd": options.settings()}
    return Model(counts.vocabulary, word, context, None, None, counts.contexts_are_words, settings)
