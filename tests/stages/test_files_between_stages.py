import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chisquare

from glovetools.formats.records import DTYPE
from glovetools.formats.vector_files import read_vectors
from glovetools.runtime.job import Job
from glovetools.runtime.spool import OnDisk, Spool
from glovetools.stages import ordering

GOOD = [(1, 2, 1.5), (2, 1, 2.0), (2, 3, 1.0)]


def pack(records):
    return np.array(records, DTYPE).tobytes()


@pytest.fixture
def refusal(glove_here):
    def run(counts, vocab="a 3\nb 2\nc 1\n"):
        Path("counts").write_bytes(counts)
        Path("vocab.txt").write_text(vocab)
        messages = [
            glove_here(command, "counts", "--vocab", "vocab.txt", "-o", "out", code=1)
            for command in ("train", "shuffle")
        ]
        assert not Path("out").exists() and messages[0] == messages[1]
        return messages[0]

    return run


@pytest.fixture
def native(glove_here):
    Path("pairs.txt").write_text("a b 3\na c 1\n")
    glove_here("import", "pairs.txt", "-o", "native.bin")
    return Path("native.bin").read_bytes()


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        (b"", "counts: is empty"),
        (pack(GOOD)[:-1], "counts: truncated in record 3"),
        (b"the cat sat on the mat\n", "record 1: this is text"),
        (pack([*GOOD, (0, 1, 1)]), "record 4: the word id 0"),
        (pack([*GOOD, (1, 4, 1)]), "record 4: the word id 4"),
        *((pack([*GOOD, (1, 1, value)]), "record 4: its value") for value in (0, -1, np.nan, np.inf)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_records(refusal, counts, cause):
    assert cause in refusal(counts)


def test_native_counts_cut_anywhere(refusal, native):
    for size in range(1, len(native), 29):
        assert "truncated" in refusal(native[:size])


def test_a_pipe_whose_writer_died(glove, native):
    assert "truncated" in glove("train", "-o", "out.txt", stdin=native[:-32], code=1).stderr
    assert not Path("out.txt").exists()


@pytest.mark.parametrize("vocab", ["a 3\nb 2\na 1\n", "a 3\nb 2\nc\n"])
def test_a_bad_vocabulary(refusal, vocab):
    assert "vocab.txt: line 3" in refusal(pack(GOOD), vocab)


def test_another_vocabulary(refusal, native):
    assert "is not the vocabulary" in refusal(native, "a 3\nc 2\nb 1\n")
    assert "is this the vocabulary" in refusal(pack(GOOD), "a 3\nb 2\n")


def test_a_far_larger_vocabulary_is_pointed_out(glove_here, capsys):
    Path("counts").write_bytes(pack(GOOD))
    Path("vocab.txt").write_text("".join(f"w{k} 1\n" for k in range(50)))
    glove_here("train", "counts", "--vocab", "vocab.txt", "-o", "out")
    assert "only the first 3 of the vocabulary's 50 words" in capsys.readouterr().err


def test_unshuffled_counts_train_as_well(glove_here, english):
    glove_here("vocab", english, "-o", "vocab.txt")
    glove_here("cooccur", english, "--vocab", "vocab.txt", "--format", "stanford", "-o", "sorted")
    glove_here("shuffle", "sorted", "--format", "stanford", "-o", "shuffled")
    for name in ("sorted", "shuffled"):
        glove_here("train", name, "--vocab", "vocab.txt", "--iter", 2, "-o", f"{name}.model")
    assert Path("sorted.model").read_bytes() == Path("shuffled.model").read_bytes()


def test_ids_whose_product_passes_32_bits(glove_here):
    words = 70_000
    Path("vocab.txt").write_text("".join(f"w{k} 1\n" for k in range(1, words + 1)))
    records = [(1, words, 20.0), (65_536, 65_537, 30.0), (words, words - 1, 40.0)]
    Path("counts").write_bytes(pack(records[::-1]))
    glove_here("export", "counts", "--vocab", "vocab.txt", "-o", "counts.txt")
    assert Path("counts.txt").read_text() == "w1 w70000 20\nw65536 w65537 30\nw70000 w69999 40\n"
    glove_here("train", "counts", "--vocab", "vocab.txt", "--vector-size", 2, "--iter", 30, "-o", "model")
    model = read_vectors("model", Job.create())
    for row, column, value in records:
        fit = model.word[row - 1] @ model.context[column - 1]
        assert fit + model.word_bias[row - 1] + model.context_bias[column - 1] == pytest.approx(
            np.log(value), abs=0.01
        )


def test_offsets_past_31_bits(tmp_path):
    spool = Spool(0, tmp_path)
    spool.put(b"first")
    spool.spilled = 2**32 + 16  # A hole, which takes no disk.
    handle = spool.put(pack(GOOD))
    assert handle == OnDisk(2**32 + 16, 48) and spool.get(handle) == pack(GOOD)


@pytest.mark.parametrize("buckets", [2, 256])
def test_every_order_of_records_is_as_likely(monkeypatch, buckets):
    monkeypatch.setattr(ordering, "_RANDOM_BUCKETS", buckets)
    job, batch = Job.create(1), memoryview(pack(GOOD))
    orders = Counter(b"".join(ordering.shuffled_records([batch], seed, job)) for seed in range(300))
    assert set(orders) == set(map(pack, map(list, itertools.permutations(GOOD))))
    assert chisquare(list(orders.values())).pvalue > 0.001
