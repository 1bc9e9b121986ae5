import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest

import glovetools
from glovetools import api
from glovetools.api.keywords import RunKeywords
from glovetools.formats.tokens import TextOptions
from glovetools.models.objectives import TrainOptions
from glovetools.stages.cooccur import CooccurOptions
from glovetools.stages.vocab import VocabOptions


def test_every_way_in_gives_the_bytes_of_the_command(glove_here, english, tmp_path, capsys):
    glove_here("run", english, "--iter", 2, "--x-max", 20, "-o", "command.bin", "-q")
    lines = [line.split() for line in english.read_text().splitlines()]
    counts = glovetools.cooccur(glovetools.vocab(iter(lines)))
    counts.save("counts.bin")
    for vectors in [
        glovetools.run(english, iter=2, x_max=20),
        glovetools.run([str(english)], iter=2, x_max=20, memory="16M", threads=3),
        glovetools.run((iter(line) for line in lines), iter=2, x_max=20),
        glovetools.train(counts, iter=2, x_max=20),
        glovetools.train(glovetools.shuffle(counts), iter=2, x_max=20),
        glovetools.train("counts.bin", iter=2, x_max=20),
    ]:
        vectors.save("api.bin")
        assert (tmp_path / "api.bin").read_bytes() == (tmp_path / "command.bin").read_bytes()
    assert capsys.readouterr() == ("", "")


def test_words_and_counts(tmp_path):
    words = glovetools.vocab([["b", "a", "b"], [], ["c"]], min_count=1)
    assert list(words.items()) == [("b", 2), ("a", 1), ("c", 1)]
    counts = glovetools.cooccur(words)
    assert (counts.words, counts.shape, counts.records) == (["b", "a", "c"], (3, 3), 3)
    np.testing.assert_array_equal(counts.to_scipy().toarray(), [[1, 2, 0], [2, 0, 0], [0, 0, 0]])
    words.save(tmp_path / "words.txt")
    counts.save(tmp_path / "records", "stanford")
    loaded = glovetools.load_counts(tmp_path / "records", vocab=tmp_path / "words.txt")
    assert (loaded.to_scipy() != counts.to_scipy()).nnz == 0
    other = glovetools.cooccur(tmp_path / "words.txt", [["a", "c"]], symmetric=False)
    assert other.to_scipy().todok().items() == {(1, 2): 1}.items()


def test_it_prints_only_when_asked(capsys):
    glovetools.vocab([["a"]], min_count=1, verbose=True)
    assert capsys.readouterr().err.startswith("vocab: 1 words")


@pytest.mark.parametrize(
    ("corpus", "options", "error", "message"),
    [
        (["a sentence", "as a string"], {}, FileNotFoundError, "lists of tokens"),
        ([["new york"]], {}, ValueError, "white space"),
        ([["a"], "b c"], {}, ValueError, "item 2 is a string"),
        ([], {}, ValueError, "empty"),
        ([["a"]], {"window": 3}, TypeError, "'window'"),
        ([["a"]], {"window_size": 0}, ValueError, "from 1 to"),
        ([["a"]], {"vector_size": 2.5}, TypeError, "vector_size"),
    ],
)
def test_mistakes_raise_ordinary_exceptions(corpus, options, error, message):
    with pytest.raises(error, match=message):
        glovetools.run(corpus, **options)


def test_numpy_numbers_are_taken_as_options(tmp_path):
    vectors = glovetools.run(
        [["a", "b"]], min_count=np.int64(1), vector_size=np.int32(3), eta=np.float32(0.5)
    )
    vectors.save(tmp_path / "model.bin")
    assert glovetools.load(tmp_path / "model.bin").matrix.shape == (2, 3)


def test_the_keywords_cover_every_option():
    kinds = (TextOptions, VocabOptions, CooccurOptions, TrainOptions)
    assert {field.name for kind in kinds for field in fields(kind)} - RunKeywords.__optional_keys__ == {
        "stanford",
        "x_max_given",
    }
    assert glovetools.__all__ == api.__all__


def test_a_scipy_matrix_comes_in_through_its_file(tmp_path):
    from scipy.sparse import csr_array, save_npz

    save_npz(path := tmp_path / "counts.npz", matrix := csr_array([[0, 2.0], [3, 0]]))
    assert glovetools.load_counts(path).to_scipy().toarray().tolist() == [[0, 2], [3, 0]]
    with pytest.raises(TypeError, match="load_counts"):
        glovetools.train(matrix)
    with pytest.raises(glovetools.DataError, match="glove import"):
        glovetools.train(path)


def test_the_command_line_starts_without_heavy_libraries():
    script = "import sys; from glovetools.cli import cooccur, shuffle, vocab; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "glovetools.stages.vocab" in loaded
    assert not {"numpy", "scipy", "tqdm", "ray", "matplotlib"} & set(loaded)
