import csv
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from matrices import random_matrix, save_counts, to_records

from glovetools.formats.vector_files import read_vectors
from glovetools.runtime.inputs import open_input
from glovetools.runtime.job import Job
from glovetools.stages.matrix import to_sparse
from glovetools.stages.tiling import open_counts

JOB = Job.create(1)


def read_table(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def naive_documents(lines, index):
    dense = np.zeros((len(index), len(lines)))
    for number, line in enumerate(lines):
        for word in line.split():
            if word in index:
                dense[index[word], number] += 1
    return dense


def counted(path):
    with open_input(path) as source:
        counts = open_counts(source, None, JOB)
        return counts.vocabulary.index, to_sparse(counts, JOB).toarray()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", ["", "ending"])
def test_a_line_is_a_document(glove_here, ending, last):
    lines = ["", "a b a", "rare", "", "b  c\tc", " ", "a"]
    Path("corpus").write_text(ending.join(lines) + (last and ending), newline="")
    glove_here("vocab", "corpus", "--min-count", 2, "-o", "vocab")
    glove_here("cooccur", "corpus", "--vocab", "vocab", "--context", "document", "-o", "counts")
    index, dense = counted("counts")
    assert np.array_equal(dense, naive_documents(lines, index))


def test_documents_keep_their_numbers_across_blocks_and_files(glove_here):
    random = np.random.default_rng(0)
    lines = [" ".join(f"w{i}" for i in random.zipf(1.5, size) % 90) for size in random.integers(1, 900, 900)]
    lines[400] = "w1 w2 " * 400_000
    Path("one").write_text("\n".join(lines[:600]))
    Path("two").write_text("\n".join(lines[600:]) + "\n")
    glove_here("vocab", "one", "two", "-o", "vocab")
    for threads, memory in ((1, "1M"), (3, "1G")):
        options = "--context", "document", "--threads", threads, "--memory", memory
        glove_here("cooccur", "one", "two", "--vocab", "vocab", *options, "-o", memory)
    assert Path("1M").read_bytes() == Path("1G").read_bytes()
    index, dense = counted("1M")
    assert np.array_equal(dense, naive_documents(lines, index))


def test_latent_semantic_analysis_through_pipes(glove):
    lines = ["cat dog pet", "dog pet pet", "", "bank loan rate", "loan rate rate", "cat pet"]
    vocabulary = glove("vocab", "--min-count", 1, stdin="\n".join(lines).encode()).stdout
    counts = glove("cooccur", "--context", "document", stdin=vocabulary).stdout
    glove("svd", "--transform", "log", "--vector-size", 2, "-o", "lsa.bin", stdin=counts)
    glove("export", "lsa.bin", "--which", "context", "-o", "documents.txt")
    words, documents = read_vectors("lsa.bin", JOB), read_vectors("documents.txt", JOB)
    assert documents.vocabulary.words == ["1", "2", "3", "4", "5", "6"]
    left, values, right = np.linalg.svd(np.log1p(naive_documents(lines, words.vocabulary.index)))
    assert np.allclose(words.word @ documents.word.T, left[:, :2] * values[:2] @ right[:2], atol=1e-4)


def test_svd_of_stanfords_records(glove_here, tmp_path):
    dense = random_matrix(30, 30, symmetric=True)
    Path("records").write_bytes(to_records(dense))
    Path("vocab.txt").write_text("".join(f"w{i} 9\n" for i in range(30)))
    glove_here("svd", save_counts(tmp_path / "counts", dense), "--vector-size", 4, "-o", "native.vec")
    glove_here(
        "svd", "records", "--vocab", "vocab.txt", "--vector-size", 4, "--format", "word2vec", "-o", "out"
    )
    assert Path("out").read_bytes() == Path("native.vec").read_bytes()
    assert Path("out").read_text().startswith("30 4\nw0 ")
    assert "at most 30" in glove_here("svd", "counts", "-o", "never", code=2)
    assert not Path("never").exists()


def test_svd_as_text_keeps_the_dimensions_of_negative_eigenvalues(glove_here, tmp_path):
    save_counts(tmp_path / "counts", [[1, 5], [5, 1]])  # The eigenvalues are 6 and -4.
    glove_here("svd", "counts", "--transform", "none", "--vector-size", 2, "-o", "vectors.vec")
    assert np.allclose(read_vectors("vectors.vec", JOB).word, [[3**0.5, 2**0.5], [3**0.5, -(2**0.5)]])


def test_ratios_as_a_table_and_as_json(glove, glove_here, tmp_path):
    dense = np.zeros((5, 5))
    dense[:2, 2:4] = [[60, 20], [0, 40]]
    counts = save_counts(tmp_path / "counts", dense, ["ice", "steam", "solid", "gas", "fashion"])
    table = glove("ratios", counts, "ice", "steam", "solid", "gas", "fashion").stdout.decode()
    assert [line.split()[:4] for line in table.splitlines()] == [
        ["k", "P(k|ice)", "P(k|steam)", "ratio"],
        ["solid", "7.50e-01", "0", "inf"],
        ["gas", "2.50e-01", "1.00e+00", "0.25"],
        ["fashion", "0", "0", "n/a"],
    ]
    assert json.loads(glove("ratios", "-", "ice", "steam", "--json", stdin=counts.read_bytes()).stdout) == {
        "words": ["ice", "steam"],
        "totals": [80, 40],
        "results": [
            {"context": "solid", "counts": [60, 0], "probabilities": [0.75, 0], "ratio": None},
            {"context": "gas", "counts": [20, 40], "probabilities": [0.25, 1], "ratio": 0.25},
        ],
    }
    message = glove_here("ratios", "counts", "ice", "steam", "Solid", code=1)
    assert "counts: 'Solid' is not in the vocabulary; close spellings: 'solid'" in message
    counts.write_bytes(counts.read_bytes()[:-8])
    assert "truncated" in glove_here("ratios", "counts", "ice", "steam", code=1)


def test_biases_from_a_pipe(glove, tmp_path):
    pytest.importorskip("matplotlib")
    words = ["=1+1", 'a,"b', "-x", "'s", "naïve", *(f"w{i}" for i in range(25))]
    counts = save_counts(tmp_path / "counts", random_matrix(30, 30, symmetric=True), words)
    printed = glove("biases", "--iter", 4, "-o", "new/study", stdin=counts.read_bytes()).stdout.decode()
    correlations, biases = read_table("new/study/correlation.csv"), read_table("new/study/biases.csv")
    assert [(float(row["x_max"]), int(row["epoch"])) for row in correlations] == [
        (x_max, epoch) for x_max in (10, 100) for epoch in range(1, 5)
    ]
    assert [row["word"] for row in biases[:5]] == ["'=1+1", 'a,"b', "'-x", "''s", "naïve"]
    columns = [[float(row[name]) for row in biases[30:]] for name in ("log_row_sum", "word_bias_last")]
    last = float(correlations[-1]["r_word"])
    assert np.corrcoef(columns)[0, 1] == pytest.approx(last, abs=1e-4)
    assert printed.splitlines()[-1].split()[:3] == ["100", "4", f"{last:.3f}"]
    for name in ("correlation", "biases"):
        assert Path(f"new/study/{name}.png").read_bytes().startswith(b"\x89PNG")


def test_biases_checks_its_outputs_before_training(glove_here, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.setattr("glovetools.vectors.biases.Trainer", None)
    save_counts(tmp_path / "counts", random_matrix(9, 9))
    assert "is a file; name a folder" in glove_here("biases", "counts", "-o", "counts", code=1)
    Path("taken/biases.png").mkdir(parents=True)
    assert "is a folder" in glove_here("biases", "counts", "-o", "taken", code=1)
    assert "must name a folder" in glove_here("biases", "counts", "-o", "-", code=2)
    assert "lower --min-count" in glove_here("biases", "counts", "--min-count", 10**6, "-o", "study", code=1)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "needs matplotlib" in glove_here("biases", "counts", "-o", "study", code=1)
    assert not Path("study").exists()
