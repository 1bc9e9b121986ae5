"""gensim and spaCy themselves, run by the interpreter that GLOVE_PEERS_PYTHON names."""

import json
import os
import subprocess

import numpy as np
import pytest

from glovetools.formats.evaluation_sets import read_set
from glovetools.vectors import load
from glovetools.vectors.evaluation import score_analogies

PEERS = os.environ.get("GLOVE_PEERS_PYTHON") and os.path.abspath(os.environ["GLOVE_PEERS_PYTHON"])  # noqa: PTH100
pytestmark = pytest.mark.skipif(not PEERS, reason="GLOVE_PEERS_PYTHON names no Python with gensim and spaCy")

PLAIN = ["null", "nan", '"', "=1+1", "naïve", "東京", "a\xa0b", "x\fy", "\x85", "<unk>"]
WORDS, RESPELLED = [*PLAIN, ". . .", "caf\udce9"], [*PLAIN, "._._.", "caf\\xe9"]


def peer(program):
    prelude = "import json\ndef show(value): print(json.dumps(value, default=lambda x: x.tolist()))\n"
    result = subprocess.run([PEERS, "-c", prelude + program], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def test_gensim_loads_our_files_and_we_load_its(glove, make_vectors):
    (vectors := make_vectors(WORDS)).save("model.bin")
    glove("export", "model.bin", "-o", "v.vec")
    glove("export", "model.bin", "-o", "v.w2v", "--format", "word2vec-binary")
    loaded = peer("""
from gensim.models import KeyedVectors
both = [KeyedVectors.load_word2vec_format(name, binary=name == "v.w2v") for name in ("v.vec", "v.w2v")]
both[1].save_word2vec_format("theirs.vec.gz")
both[1].save_word2vec_format("theirs.w2v", binary=True)
show([(each.index_to_key, each.vectors) for each in both])
""")
    loaded += [(each.words, each.matrix) for each in map(load, ["theirs.vec.gz", "theirs.w2v"])]
    for words, rows in loaded:
        assert words == RESPELLED
        np.testing.assert_allclose(rows, vectors.matrix, atol=1e-6)


def test_gensim_gives_the_same_answers(make_vectors, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (vectors := make_vectors(12)).save("v.txt", header=True, unk=False)
    questions = [np.random.default_rng(seed).permutation(vectors.words)[:4] for seed in range(200)]
    (tmp_path / "q").write_text(": all\n" + "".join(f"{' '.join(question)}\n" for question in questions))
    accuracy, *rankings = peer("""
from gensim.models import KeyedVectors
v = KeyedVectors.load_word2vec_format("v.txt")
query = ["w1", "w2"], ["w3"]
show([v.evaluate_word_analogies("q")[0], v.most_similar(*query), v.most_similar_cosmul(*query)])
""")
    assert score_analogies(vectors, read_set("q")).score == pytest.approx(100 * accuracy)
    for search, theirs in zip((vectors.most_similar, vectors.most_similar_cosmul), rankings, strict=True):
        assert search(["w1", "w2"], ["w3"]) == [(w, pytest.approx(score, abs=1e-4)) for w, score in theirs]


def test_spacy_loads_our_text(glove, make_vectors):
    (vectors := make_vectors(WORDS)).save("model.bin")
    glove("export", "model.bin", "-o", "v.vec")
    subprocess.run(
        [PEERS, "-m", "spacy", "init", "vectors", "en", "v.vec", "pipeline"], check=True, timeout=300
    )
    shape, rows = peer(f"""
import spacy
vocab = spacy.load("pipeline").vocab
show([vocab.vectors.shape, [vocab.get_vector(word) for word in {RESPELLED!a}]])
""")
    assert shape == [len(WORDS), 8]
    np.testing.assert_allclose(rows, vectors.matrix, atol=1e-6)
