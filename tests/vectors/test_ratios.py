import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matrices import random_matrix, to_counts

from glovetools.runtime.errors import DataError
from glovetools.runtime.job import Job
from glovetools.stages.shuffle import shuffle_counts
from glovetools.vectors.ratios import compare

JOB = Job.create(1)


@given(st.integers(0, 199), st.integers(0, 199), st.booleans(), st.booleans())
def test_probabilities_are_the_rows_over_their_sums(first, second, symmetric, shuffled):
    dense = random_matrix(200, 200, symmetric=symmetric)
    counts = shuffle_counts(to_counts(dense), 1, JOB) if shuffled else to_counts(dense)
    found = compare(counts, f"w{first}", f"w{second}", JOB, counts.vocabulary.words)
    rows = dense[[first, second]].T
    assert np.array_equal([item.counts for item in found.ratios], rows)
    assert np.allclose([item.probabilities for item in found.ratios], rows / rows.sum(axis=0))


def pair(cells):
    """Return counts of ice and steam with some contexts."""
    dense = np.zeros((len(cells) + 2,) * 2)
    dense[:2, 2:] = np.array(list(cells.values())).T
    return to_counts(dense, ["ice", "steam", *cells])


def test_empty_cells_have_ratios_too():
    counts = pair({"solid": (6, 0), "gas": (0, 4), "water": (2, 4), "fashion": (0, 0)})
    solid, gas, water, fashion = compare(counts, "ice", "steam", JOB, counts.vocabulary.words[2:]).ratios
    assert (solid.ratio, gas.ratio, water.ratio) == (math.inf, 0, 0.5)
    assert math.isnan(fashion.ratio)


def test_ranking_is_fooled_by_neither_tiny_counts_nor_huge_ones():
    cells = {"the": (9000, 8000), "typo": (1, 0), "fluke": (0.01, 2), "water": (500, 450)}
    cells |= {"cold": (90, 3), "hockey": (200, 0), "gas": (10, 100), "engine": (0, 300), "of": (8000, 9000)}
    ranked = [item.context for item in compare(pair(cells), "ice", "steam", JOB).ratios]
    assert ranked == ["hockey", "cold", "the", "engine", "gas", "of"]
    best = compare(pair(cells), "ice", "steam", JOB, top=1).ratios
    assert [item.context for item in best] == ["hockey", "engine"]


def test_a_rare_word_gains_nothing_from_a_single_meeting():
    cells = {"the": (50_000, 50), "once": (0, 1), "pond": (10, 20)}
    assert [item.context for item in compare(pair(cells), "steam", "ice", JOB).ratios] == ["pond"]


def test_documents_are_probed_by_number():
    dense = [[1, 0, 3], [0, 2, 2]]
    (item,) = compare(to_counts(dense), "w0", "w1", JOB, ["3"]).ratios
    assert (item.context, item.ratio) == ("3", 1.5)
    for probe in ("0", "4", "w0"):
        with pytest.raises(DataError, match="numbered 1 to 3"):
            compare(to_counts(dense), "w0", "w1", JOB, [probe])


def test_a_word_without_contexts_is_refused():
    with pytest.raises(DataError, match="'steam' has no contexts"):
        compare(pair({"solid": (1, 0)}), "ice", "steam", JOB)
