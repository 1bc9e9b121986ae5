import numpy as np
import pytest

from glovetools.formats.model import Model
from glovetools.formats.vocabulary import Vocabulary
from glovetools.vectors import Vectors


@pytest.fixture
def make_vectors():
    """Make random vectors, with contexts, for some words or for a number of them."""

    def make(words, size=8, seed=0, job=None):
        words = [f"w{k}" for k in range(words)] if isinstance(words, int) else words
        word, context = np.random.default_rng(seed).standard_normal((2, len(words), size), np.float32)
        return Vectors(Model(Vocabulary.from_words(words), word, context), job=job)

    return make
