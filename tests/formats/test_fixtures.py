"""Files written by version 0.1.0, which every later version must open. Never write them again.

They were made in their folder by:

    glove vocab - --min-count 1 -o vocabulary.bin < corpus.txt
    glove cooccur --vocab vocabulary.bin - --window-size 2 -o counts.bin < corpus.txt
    glove shuffle counts.bin -o shuffled.bin
    glove train shuffled.bin --vector-size 2 --iter 3 --checkpoint checkpoint.bin -o model.bin
"""

import json
from pathlib import Path

import numpy as np
import pytest

import glovetools
from glovetools.formats.container import Reader
from glovetools.formats.model import read_model
from glovetools.formats.vocabulary_file import read_vocabulary
from glovetools.runtime.inputs import open_input

FOLDER = Path(__file__).parents[1] / "fixtures/v1"
WORDS = ["the", "by", "toad", "a", "café", "frog", "pond", "sat", "saw"]
COSTS = [0.03936201, 0.01515726, 0.01342534]


def open_model(path):
    with open_input(path) as source:
        return read_model(Reader(source, "model"))


def numbers(model):
    """A row for each word: its vector, its context vector, and the two biases."""
    return np.column_stack([model.word, model.context, model.word_bias, model.context_bias])


@pytest.mark.parametrize("name", ["vocabulary", "counts", "shuffled", "model", "checkpoint"])
def test_info_accepts_each_file(glove_here, capsys, name):
    glove_here("info", FOLDER / f"{name}.bin", "--json")
    assert json.loads(capsys.readouterr().out)["kind"] == ("counts" if name == "shuffled" else name)


def test_the_vocabulary():
    vocabulary = read_vocabulary(FOLDER / "vocabulary.bin")
    assert vocabulary.words == WORDS
    assert list(vocabulary.counts) == [7, 3, 3, 2, 2, 2, 2, 2, 2]


@pytest.mark.parametrize("name", ["counts", "shuffled"])
def test_the_counts(name):
    expected = np.zeros((len(WORDS), len(WORDS)))
    for line in (FOLDER / "corpus.txt").read_text("utf-8").splitlines():
        ids = [WORDS.index(word) for word in line.split()]
        for distance in (1, 2):
            np.add.at(expected, (ids[:-distance], ids[distance:]), 1 / distance)
    counts = glovetools.load_counts(FOLDER / f"{name}.bin")
    assert counts.words == WORDS
    assert counts.stream().shuffled == (name == "shuffled")
    np.testing.assert_array_equal(counts.to_scipy().toarray(), expected + expected.T)


def test_the_model():
    model = open_model(FOLDER / "model.bin")
    assert model.vocabulary.words == WORDS
    assert model.costs == pytest.approx(COSTS)
    first = [0.12255093, 0.21148768, -0.0592399, 0.06371512, 0.72964853, 0.7126181]
    last = [-0.0563881, -0.0486359, 0.07564735, 0.17856906, 0.02908269, -0.03102219]
    np.testing.assert_allclose(numbers(model)[[0, -1]], [first, last], atol=1e-7)


def test_the_checkpoint_holds_the_model_and_resumes(glove):
    (FOLDER / "checkpoint.bin").copy("checkpoint.bin")  # Training writes to it.
    train = ["train", FOLDER / "shuffled.bin", "--vector-size", 2]
    glove(*train, "--iter", 3, "--checkpoint", "checkpoint.bin", "-o", "same.bin")
    np.testing.assert_array_equal(numbers(open_model("same.bin")), numbers(open_model(FOLDER / "model.bin")))

    log = glove(*train, "--iter", 6, "--checkpoint", "checkpoint.bin", "-o", "resumed.bin").stderr
    assert "after epoch 3" in log
    glove(*train, "--iter", 6, "-o", "unbroken.bin")
    resumed, unbroken = open_model("resumed.bin"), open_model("unbroken.bin")
    assert resumed.costs[:3] == pytest.approx(COSTS)
    # Another kind of CPU rounds the first three epochs differently.
    np.testing.assert_allclose(numbers(resumed), numbers(unbroken), atol=1e-5)
