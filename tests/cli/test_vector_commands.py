import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from glovetools.formats.model import Model
from glovetools.formats.vocabulary import Vocabulary
from glovetools.vectors import Vectors, load

WORDS = ["man", "woman", "king", "queen", "=1+1"]
ROWS = np.float32([[1, 0, 0], [1, 1, 0], [1, 0, 2], [1, 1, 2], [-1, -1, -2]])


@pytest.fixture(autouse=True)
def model(glove):
    biases = np.arange(5, dtype=np.float32)
    vocabulary = Vocabulary.from_words(WORDS, [9, 8, 7, 6, 5])
    Vectors(Model(vocabulary, ROWS - 1, ROWS * 0 + 1, biases, -biases, costs=[0.5, 0.25])).save("model.bin")


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_neighbors_as_a_table(glove):
    table = glove("neighbors", "model.bin", "king", "man", "--top", 2).stdout.decode()
    assert table == "king\n  queen  0.9129\n  man    0.4472\n\nman\n  woman  0.7071\n  king   0.4472\n"


def test_an_unknown_word_ends_no_other_query(glove):
    result = glove(
        "neighbors", "model.bin", "-n1", "--json", stdin=b"\xef\xbb\xbfKng\r\n\r\nking\r\n", code=1
    )
    missing, found = lines(result)
    assert (missing["query"], missing["close"]) == ("Kng", ["king"])
    assert found == {"query": "king", "results": [{"word": "queen", "score": 0.912871}]}
    assert result.stderr.endswith("model.bin: 'Kng' is not in the vocabulary; close spellings: 'king'\n")


def test_each_line_is_answered_before_the_next_comes():
    command = [sys.executable, "-m", "glovetools", "neighbors", "model.bin", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"king\n")
        assert json.loads(process.stdout.readline())["query"] == "king"


@pytest.mark.parametrize("format_name", ["native", "glove", "word2vec", "word2vec-binary", "stanford"])
def test_every_format_compressed_through_a_pipe(glove, format_name):
    glove("export", "model.bin", "--format", "vocabulary", "-o", "vocab.txt")
    data = gzip.compress(glove("export", "model.bin", "--format", format_name).stdout)
    (answer,) = lines(
        glove("analogy", "-", "man", "king", "woman", "--vocab", "vocab.txt", "--json", stdin=data)
    )
    assert [result["word"] for result in answer["results"]] == ["queen", "=1+1"]


def test_analogies_from_standard_input(glove):
    result = glove(
        "analogy", "model.bin", "--method", "3CosMul", "-n1", stdin=b"a b\nman\tking woman\n", code=1
    )
    assert result.stdout.startswith(b"man is to king as woman is to\n  queen")
    assert "three words" in result.stderr


def test_eval(glove):
    Path("q.txt").write_text(": family\nMan King Woman Queen\n: other\na b c d\n")
    Path("s.csv").write_text("a,b,x,y\nking,queen,9,1\nman,woman,5,2\nman,=1+1,1,3\n")
    Path("none.txt").write_text("cat dog 1\ncup mug 2\n")
    table = glove("eval", "model.bin", "q.txt", "none.txt").stdout.decode().splitlines()
    assert [line.split()[-3:] for line in table[1:5]] == [
        ["100.0", "1/2", "50.0%"],
        ["100.0", "1/1", "100.0%"],
        ["n/a", "0/1", "0.0%"],
        ["n/a", "0/2", "0.0%"],
    ]
    assert "--column with one of 3 (x), 4 (y)" in glove("eval", "model.bin", "s.csv", code=1).stderr
    report = json.loads(glove("eval", "model.bin", "s.csv", "--column", "y", "--json").stdout)
    assert report["mean"] == report["sets"][0]["score"] == pytest.approx(-100)


def test_plot(glove):
    glove("plot", "model.bin", "king", "-o", "words.png")
    assert Path("words.png").read_bytes().startswith(b"\x89PNG")
    Path("_$r$.json").write_text(json.dumps({"stages": {"train": {"costs": [3, 2, 1.5]}}}))
    drawing = glove("plot", "--cost", "model.bin", "_$r$.json", "--format", "svg").stdout.decode()
    assert "model.bin (last: 0.25)<" in drawing and "_$r$.json (last: 1.5)<" in drawing


def test_export_picks_columns(glove):
    glove("export", "model.bin", "--which", "word", "--biases", "-o", "v.vec.gz")
    assert load("v.vec.gz")["woman"].tolist() == [0, 0, -1, 1]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("neighbors -", 2, "standard input holds the vectors"),
        ("neighbors missing.txt king", 1, "missing.txt: No such file"),
        ("analogy model.bin man king", 2, "three words"),
        ("plot model.bin kng -o out.png", 1, "close spellings: 'king'"),
        ("plot v.words.txt -o out.png", 1, "holds no costs"),
        ("export v.words.txt -o v.npy", 2, "both an input and an output"),
        ("export v.words.txt --biases -o out.vec", 2, "has none"),
        ("export model.bin -o out.mtx", 2, ".mtx is not for vectors"),
        ("export model.bin --format glove -o /dev/full", 1, "No space left"),
    ],
)
def test_refusals_are_one_line_and_leave_nothing(glove, arguments, code, message):
    Path("v.words.txt").write_text("a 1.0 2.0\n")
    result = glove(*arguments.split(), code=code)
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert sorted(path.name for path in Path().iterdir()) == ["model.bin", "v.words.txt"]


def test_a_damaged_model_is_refused(glove):
    data = bytearray(Path("model.bin").read_bytes())
    data[data.index(b"context\0") + 40] ^= 1
    Path("model.bin").write_bytes(data)
    assert "checksum" in glove("neighbors", "model.bin", "king", code=1).stderr
