import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glovetools.formats.evaluation_sets import Analogies, Similarities
from glovetools.runtime.job import Job
from glovetools.vectors import evaluation
from glovetools.vectors.evaluation import answer, score_analogies, score_similarities


@given(st.integers(5, 300), st.integers(0, 99), st.booleans(), st.integers(1, 3))
def test_answers_match_a_naive_search(make_vectors, monkeypatch, size, seed, multiply, threads):
    for name, value in {"_BLOCK": 21, "_STRETCH": 42, "_BATCH": 25}.items():
        monkeypatch.setattr(evaluation, name, value)
    words = [f"w{k}" if k != seed % size else "<unk>" for k in range(size)]
    vectors = make_vectors(words, seed=seed, job=Job.create(threads))
    questions = np.random.default_rng(seed).integers(0, size, (40, 3))
    units = vectors.matrix / np.linalg.norm(vectors.matrix.astype(float), axis=1, keepdims=True)
    for question, found in zip(questions, answer(vectors, questions, multiply=multiply), strict=True):
        a, b, c = units[question] @ units.T
        scores = (1 + b) * (1 + c) / 4 / ((1 + a) / 2 + 1e-6) if multiply else b - a + c
        scores[[*question, seed % size]] = -np.inf
        assert found == scores.argmax()


def test_sections_case_and_coverage(make_vectors):
    vectors = make_vectors(list("abcd"))  # So the one word left is always the answer.
    data = Analogies("set", {"x": [list("ABCD"), list("abca"), list("abcz")], "y": [list("zzzz")]})
    total = score_analogies(vectors, data)
    figures = [(each.name, each.score, each.covered, each.total) for each in (total, *total.sections)]
    assert figures == [("set", 50, 2, 4), ("x", 50, 2, 3), ("y", None, 0, 1)]
    assert score_analogies(vectors, data, keep_case=True).covered == 1


@pytest.mark.parametrize("tag", ["", "-n"])
def test_spearman_with_ties(make_vectors, tag):
    vectors = make_vectors(5)
    others = [word for word, _ in vectors.most_similar("w0")]
    pairs = [(f"W0{tag}", word + tag) for word in [*others, "missing"]]
    result = score_similarities(vectors, Similarities("set", pairs, [9, 5, 5, 7, 1], 3))
    assert result.score == pytest.approx(100 * np.corrcoef([4, 3, 2, 1], [4, 1.5, 1.5, 3])[0, 1])
    assert (result.covered, result.total) == (4, 5)


@pytest.mark.parametrize("others", [["x", "y"], ["w1", "y"], ["w1", "w1"]])
def test_too_little_to_correlate(make_vectors, others):
    data = Similarities("set", [("w0", word) for word in others], [1, 2], 3)
    assert score_similarities(make_vectors(2), data).score is None
