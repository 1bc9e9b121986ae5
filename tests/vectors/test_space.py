import pickle

import numpy as np
import pytest

from glovetools.formats.model import Model
from glovetools.formats.vocabulary import Vocabulary
from glovetools.vectors import Vectors, load, space


def units(vectors):
    rows = vectors.model.word.astype(float) + vectors.model.context
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def best(scores, barred, count):
    rows = [row for row in np.argsort(-scores) if row not in barred][:count]
    return [(f"w{row}", pytest.approx(scores[row], rel=1e-4)) for row in rows]


def test_a_mapping_of_words(make_vectors):
    vectors = make_vectors(40)
    assert (len(vectors), vectors.vector_size, list(vectors)[:2]) == (40, 8, ["w0", "w1"])
    assert all(word in vectors for word in vectors)
    assert "w" not in vectors and 3 not in vectors
    assert (vectors["w3"] == vectors.model.word[3] + vectors.model.context[3]).all()
    assert (vectors["w5", "w3"] == vectors.matrix[[5, 3]]).all()
    assert vectors.similarity("w1", "w2") == pytest.approx(units(vectors)[1] @ units(vectors)[2], abs=1e-6)


def test_changing_a_result_changes_no_vector(make_vectors):
    vectors = Vectors(make_vectors(3).model, "word")
    vectors["w1"][:] = 0
    assert vectors["w1"].all()


def test_an_unknown_word_is_a_key_error_with_close_spellings(make_vectors):
    with pytest.raises(KeyError, match="close spellings: 'Frog', 'frogs'") as caught:
        make_vectors(["frogs", "Frog", "piano"])["frog"]
    assert pickle.loads(pickle.dumps(caught.value)).close == ["Frog", "frogs"]


def test_searches_match_a_naive_one_the_first_time_and_later(make_vectors, monkeypatch):
    monkeypatch.setattr(space, "_BLOCK", 40)
    u = units(vectors := make_vectors(500))
    target = u[1] + u[2] - u[3]
    for _ in range(3):
        found = vectors.most_similar(["w1", "w2"], "w3", 5)
        assert found == best(u @ target / np.linalg.norm(target), {1, 2, 3}, 5)
    assert vectors.most_similar([("w1", 1), ("w2", 1), ("w3", -1)], topn=5) == found
    assert vectors.most_similar("w7", restrict_vocab=20) == best(u[:20] @ u[7], {7}, 10)
    assert vectors.most_similar(vectors["w7"], topn=3) == best(u @ u[7], (), 3)
    np.testing.assert_allclose(vectors.most_similar("w7", topn=None), u @ u[7], atol=1e-6)
    a, b, c = (1 + u[[3, 1, 2]] @ u.T) / 2
    assert make_vectors(500).most_similar_cosmul(["w1", "w2"], ["w3"]) == best(
        b * c / (a + 1e-6), {1, 2, 3}, 10
    )


def test_ties_zeros_and_unk():
    rows = np.float32([[1, 0], [0, 0], [2, 0], [3, 0], [1, 0]])
    vectors = Vectors(Model(Vocabulary.from_words(["a", "zero", "b", "c", "<unk>"]), rows))
    assert vectors.most_similar("a", topn=99) == [("b", 1), ("c", 1), ("zero", 0)]
    assert vectors.most_similar("zero", topn=1) == [("a", 0)]


@pytest.mark.parametrize("positive", [None, [], np.ones(3)])
def test_a_bad_query_is_a_value_error(make_vectors, positive):
    with pytest.raises(ValueError, match="vector"):
        make_vectors(5).most_similar(positive)


@pytest.mark.parametrize(
    ("name", "start"), [("v.vec", b"5 8\nw0 "), ("v.txt", b"w0 "), ("v.bin", b"\x89GLV")]
)
def test_save_and_load_print_nothing(make_vectors, tmp_path, capfd, name, start):
    (vectors := make_vectors(5)).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    np.testing.assert_allclose(load(tmp_path / name)[vectors], vectors.matrix, atol=1e-6)
    assert capfd.readouterr() == ("", "")


def test_load_warns_of_a_word_that_is_there_twice(tmp_path):
    (tmp_path / "v").write_text("a 1 2\na 3 4\n")
    with pytest.warns(UserWarning, match="'a' is in row 1 and again in row 2"):
        assert load(tmp_path / "v")["a"].tolist() == [1, 2]
