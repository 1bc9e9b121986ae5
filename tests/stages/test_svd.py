import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matrices import random_matrix, to_counts

from glovetools.runtime.errors import DataError, OptionError, ResourceError
from glovetools.runtime.job import Job
from glovetools.stages import matrix
from glovetools.stages.shuffle import shuffle_counts
from glovetools.stages.svd import TRANSFORMS, SvdOptions, factorize


def transformed(dense, options):
    if options.transform != "ppmi":
        return dense if options.transform == "none" else np.log1p(dense)
    smoothed = dense.sum(axis=0) ** options.smoothing * dense.any(axis=0)
    expected = options.negative * np.outer(dense.sum(axis=1), smoothed / smoothed.sum())
    return np.log(np.maximum(dense / np.where(dense > 0, expected, 1), 1))


def run(dense, threads=1, **options):
    return factorize(to_counts(dense), SvdOptions.create(**options), Job.create(threads))


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("shape", [(40, 40), (300, 300), (20, 90), (280, 400), (400, 280)])
@pytest.mark.parametrize("power", [0.5, 1])
def test_agrees_with_the_dense_svd(transform, shape, power):
    dense = random_matrix(*shape, symmetric=shape[0] == shape[1])
    given = {"transform": transform, "vector_size": 8, "power": power}
    given |= {"negative": 1.5, "smoothing": 0.6} if transform == "ppmi" else {}
    model = run(dense, **given)
    left, values, right = np.linalg.svd(transformed(dense, SvdOptions(**given)))
    left, values, right = left[:, :8], values[:8], right[:8].T
    signs = np.sign(left[abs(left).argmax(axis=0), range(8)])
    assert np.allclose(model.word / values**power, left * signs, atol=1e-4)
    assert np.allclose(model.context / values ** (1 - power), right * signs, atol=1e-4)
    assert model.contexts_are_words == (shape[0] == shape[1])


@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 1000), st.sampled_from([0, 0.5, 1]))
def test_every_dimension_gives_the_matrix_back(rows, columns, seed, power):
    dense = np.random.default_rng(seed).poisson(0.6, (rows, columns))
    dense[0, 0] += 1
    model = run(dense, transform="none", vector_size=min(rows, columns), power=power)
    assert np.allclose(model.word @ model.context.T, dense, atol=1e-5)
    assert not model.word[~dense.any(axis=1)].any()
    assert not model.context[~dense.any(axis=0)].any()


def test_dimensions_past_the_rank_are_zero_and_repeatable():
    dense = np.kron(np.diag([1, 2, 2]), np.ones((100, 100)))
    first, second = (run(dense, transform="none", vector_size=6, power=0) for _ in range(2))
    assert np.allclose(first.word @ first.context.T, dense, atol=1e-4)
    assert not first.word[:, 3:].any()
    assert first.word.tobytes() == second.word.tobytes()


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_scale_of_the_counts_does_not_matter(scale):
    dense = random_matrix(300, 300)
    plain, scaled = (run(dense * by, transform="none", vector_size=4, power=0) for by in (1, scale))
    assert np.allclose(plain.word, scaled.word, atol=1e-4)


def test_threads_and_order_change_no_byte(monkeypatch):
    monkeypatch.setattr(matrix, "_BLOCK_CELLS", 1)
    dense, job = random_matrix(300, 300, symmetric=True), Job.create(3)
    one = run(dense, vector_size=5)
    three = factorize(shuffle_counts(to_counts(dense), 9, job), SvdOptions(vector_size=5), job)
    assert (one.word.tobytes(), one.context.tobytes()) == (three.word.tobytes(), three.context.tobytes())
    assert np.allclose(run(dense, vector_size=5, seed=2).word, one.word, atol=1e-3)


@pytest.mark.parametrize(
    ("dense", "options", "error", "message"),
    [
        (np.ones((3, 3)), {"vector_size": 4}, OptionError, "at most 3 for 3 words and 3 contexts"),
        (np.ones((5, 2)), {"vector_size": 3}, OptionError, "at most 2 for 5 words and 2 documents"),
        (np.ones((3, 3)), {"transform": "log", "negative": 2}, OptionError, "--negative applies to"),
        (np.ones((3, 3)), {"power": float("nan")}, OptionError, "--power must be"),
        (np.ones((3, 3)), {"negative": 5}, DataError, "lower --negative"),
        (np.zeros((3, 3)), {}, DataError, "empty"),
        (np.full((3, 3), 3e38), {"transform": "none", "power": 1}, DataError, "too large"),
    ],
)
def test_refusals(dense, options, error, message):
    with pytest.raises(error, match=message):
        run(dense, **{"vector_size": 1} | options)


def test_memory_is_checked_before_the_strips_are_read():
    counts = to_counts(np.eye(1000))
    with pytest.raises(ResourceError, match="an SVD of 1,000 by 1,000 in 900 dimensions needs"):
        factorize(counts, SvdOptions(vector_size=900), Job.create(1, 1 << 20))
    assert next(counts.strips).group == 0
