import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matrices import random_matrix, to_counts

from glovetools.runtime.errors import ResourceError
from glovetools.runtime.job import Job
from glovetools.stages import matrix
from glovetools.stages.shuffle import shuffle_counts


@given(st.integers(1, 150), st.integers(1, 150), st.booleans(), st.booleans())
def test_the_matrix_is_the_counts(rows, columns, symmetric, shuffled):
    dense, job = random_matrix(rows, rows if symmetric else columns, symmetric=symmetric), Job.create(2)
    counts = to_counts(dense)
    found = matrix.to_sparse(shuffle_counts(counts, 1, job) if shuffled else counts, job)
    assert found.dtype == np.float32
    assert found.has_canonical_format
    assert np.array_equal(found.toarray(), dense)


def test_strips_wait_on_disk_and_blocks_share_the_matrix(monkeypatch):
    monkeypatch.setattr(matrix, "_BLOCK_CELLS", 1)
    dense, job = random_matrix(400, 400) + 1, Job.create(2, 1 << 20)
    found = matrix.to_sparse(shuffle_counts(to_counts(dense), 1, job), job)
    assert found.has_canonical_format
    blocks = matrix.row_blocks(found)
    assert len(blocks) > 10
    assert np.array_equal(np.vstack([block.toarray() for _, block in blocks]), dense)
    assert all(np.shares_memory(block.data, found.data) for _, block in blocks)


def test_wide_indices(monkeypatch):
    monkeypatch.setattr(matrix, "_NARROW", 10)
    dense = random_matrix(30, 40)
    assert np.array_equal(matrix.to_sparse(to_counts(dense), Job.create(1)).toarray(), dense)


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(ResourceError, match=r"a matrix of 2,250,000 cells needs .* raise it"):
        matrix.to_sparse(to_counts(np.ones((1500, 1500))), Job.create(1, 1 << 20))
