import gzip
import lzma
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from glovetools._native.decimals import format_rows, parse_rows
from glovetools.formats import vector_table, vector_text, word2vec_binary
from glovetools.formats.model import Model
from glovetools.formats.stanford_binary import read_stanford_binary
from glovetools.formats.vector_files import read_vectors, write_vectors
from glovetools.formats.vocabulary import Vocabulary
from glovetools.runtime.errors import DataError, GloveError, OptionError, ResourceError
from glovetools.runtime.inputs import open_input
from glovetools.runtime.job import Job
from glovetools.runtime.progress import Progress

AWKWARD = ["null", "nan", '"', "=1+1", "#", "1990", "$x$", "naïve", "東京", "a\xa0b", "\x85", "x\fy"]
FINITE = st.floats(width=32, allow_nan=False, allow_infinity=False)


class Notes(Progress):
    def __init__(self):
        self.lines = []

    def note(self, message):
        self.lines.append(message)


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Job.create(2, progress=Notes())


def make_model(words, size=3):
    rng = np.random.default_rng(0)
    shapes = [(len(words), size)] * 2 + [len(words)] * 2
    return Model(Vocabulary.from_words(words), *(rng.standard_normal(shape, np.float32) for shape in shapes))


def naive_text(words, rows):
    return "".join(
        f"{w} {' '.join(f'{x:f}' for x in row)}\n" for w, row in zip(words, rows.tolist(), strict=True)
    )


def read(data, job, **options):
    Path("in").write_bytes(data)
    return read_vectors("in", job, **options)


@given(
    arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=FINITE | st.floats(-11, 11, width=32))
)
def test_numbers_are_those_of_printf(rows):
    assert bytes(format_rows(rows, b"w\n" * len(rows), 32)).decode() == naive_text("w" * len(rows), rows)


def test_ties_signs_and_every_size_are_those_of_printf():
    edges = [0, 1 / 128, 3 / 128, 1e-7, 0.9999995, 8.9999999, 9.9999995, 999999936, 1e9, 3.4e38, np.inf]
    bits = np.random.default_rng(1).integers(0, 0x7F800000, 20_000, np.uint32)
    row = np.concatenate([np.float32(edges), bits.view(np.float32)])
    rows = np.stack([row, -row])
    assert bytes(format_rows(rows, b"a\nb\n", 32)).decode() == naive_text("ab", rows)


@given(st.lists(FINITE, min_size=1), st.sampled_from(["{:f}", "{!r}", "{:.18e}", "{:+.9G}", "{:.60f}"]))
def test_parsing_agrees_with_float(values, style):
    texts = [style.format(value) for value in values]
    rows = np.empty((1, len(values)), np.float32)
    line = f"w {' '.join(texts)}\n".encode()
    assert parse_rows(line, 0, rows) == (len(line), 1, 1, b"w\n")
    assert rows[0].tobytes() == np.float32([float(text) for text in texts]).tobytes()


@pytest.mark.parametrize(
    ("which", "biases", "columns"),
    [
        (None, False, lambda m: [m.word + m.context]),
        ("word", False, lambda m: [m.word]),
        ("context", True, lambda m: [m.context, m.context_bias]),
        ("sum", True, lambda m: [m.word + m.context, m.word_bias + m.context_bias]),
        ("both", False, lambda m: [m.word, m.context]),
        ("both", True, lambda m: [m.word, m.word_bias, m.context, m.context_bias]),
    ],
)
def test_stanford_text(job, monkeypatch, which, biases, columns):
    monkeypatch.setattr(vector_table, "_CHUNK", 50)
    model = make_model(words := [f"w{k}" for k in range(150)])
    write_vectors("out", model, "glove", job, which=which, biases=biases, header=True)
    rows = np.column_stack(columns(model))
    rows = np.vstack([rows, np.float32(rows[50:].mean(axis=0, dtype=float))])
    assert Path("out").read_text() == f"151 {rows.shape[1]}\n" + naive_text([*words, "<unk>"], rows)


def test_unk_is_written_once(job):
    write_vectors("out", make_model(["a", "<unk>", "b"]), "glove", job, header=True)
    assert [line.split()[0] for line in Path("out").read_text().splitlines()] == ["3", "a", "<unk>", "b"]


def test_documents(job):
    model = replace(make_model("abc"), context=np.ones((2, 3), np.float32), contexts_are_words=False)
    write_vectors("out", model, "glove", job, which="context")
    assert Path("out").read_text() == naive_text("12", model.context)
    write_vectors("out", model, "word2vec", job)
    assert Path("out").read_text() == "3 3\n" + naive_text("abc", model.word)
    for which in ("sum", "both"):
        with pytest.raises(OptionError, match="not words"):
            write_vectors("out", model, "glove", job, which=which)


@pytest.mark.parametrize("options", [{"which": "context"}, {"biases": True}, {"which": "all"}])
def test_what_a_model_lacks_is_refused(job, options):
    with pytest.raises(OptionError):
        write_vectors(
            "out", Model(Vocabulary.from_words("a"), np.ones((1, 2), np.float32)), "glove", job, **options
        )
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["out", "out.gz"])
@pytest.mark.parametrize("format_name", ["native", "glove", "word2vec", "word2vec-binary"])
def test_awkward_words_stay_words(job, format_name, name):
    model = make_model(AWKWARD)
    write_vectors(name, model, format_name, job, which="word", unk=False)
    back = read_vectors(name, job)
    assert back.vocabulary.words == AWKWARD
    np.testing.assert_allclose(back.word, model.word, atol=1e-6)
    assert not job.progress.lines


def test_formats_with_a_file_of_words(job):
    model = make_model(AWKWARD)
    write_vectors("v.1.npy", model, "npy", job)
    write_vectors("v.tsv", model, "projector", job)
    assert (np.load("v.1.npy") == model.word + model.context).all()
    np.testing.assert_allclose(np.loadtxt("v.tsv", delimiter="\t"), model.word + model.context, atol=1e-6)
    for name in ("v.1.words.txt", "v.metadata.tsv"):
        assert Path(name).read_text().split("\n") == [*AWKWARD, ""]


def test_numbers_without_words_are_not_read_as_vectors(job):
    model = make_model(["a", "b", "c"])
    write_vectors("v.npy", model, "npy", job)
    write_vectors("v.tsv", model, "projector", job)
    np.savetxt("v.txt", model.word)
    for name in ("v.npy", "v.tsv", "v.txt"):
        with pytest.raises(DataError, match="without their words"):
            read_vectors(name, job)
    assert read(b"2 1\n0.2500 1.0\n0.5000 2.0\n", job).vocabulary.words == ["0.2500", "0.5000"]
    assert read(b"0.25 1.0\n7 2.0\n", job).vocabulary.words == ["0.25", "7"]


@pytest.mark.parametrize("format_name", ["word2vec", "word2vec-binary"])
def test_word2vec_keys_are_unique_utf8_without_spaces(job, format_name):
    write_vectors("out", make_model(["a b", "a_b", "caf\udce9", "", "c\rd"]), format_name, job)
    assert read_vectors("out", job).vocabulary.words == ["a_b_", "a_b", "caf\\xe9", "_", "c_d"]
    assert "respelled 4" in job.progress.lines[0]


def test_stanford_binary(job):
    model = make_model("abcd")
    write_vectors("out", model, "stanford", job)
    halves = [
        np.column_stack(pair) for pair in ((model.word, model.word_bias), (model.context, model.context_bias))
    ]
    data = Path("out").read_bytes()
    assert data == np.vstack(halves).astype("<f8").tobytes()
    Path("vocab").write_text("a 4\nb 3\nc 2\nd 1\n")
    back = read(lzma.compress(data), job, vocab="vocab")
    for name in ("word", "context", "word_bias", "context_bias"):
        assert (getattr(back, name) == getattr(model, name)).all()
    with pytest.raises(DataError, match="--vocab"):
        read(data, job)
    with pytest.raises(DataError, match="truncated"):
        read(data[:-8], job, vocab="vocab")
    with pytest.raises(DataError, match="row 8"):
        read(data[:-8] + struct.pack("<d", np.nan), job, vocab="vocab")
    with pytest.raises(DataError, match="records"):
        read(struct.pack("<iid", 1, 2, 0.5) * 16, job, vocab="vocab")
    with open_input("out") as source, pytest.raises(DataError, match="384 at 5 dimensions"):
        read_stanford_binary(source, model.vocabulary, 5)


@pytest.mark.parametrize(
    "data",
    [
        b"a 0.5 -1\nb 2 0.25",
        b"\xef\xbb\xbf2 2\r\na 0.5 -1 \r\nb 2 0.25 \r\n\r\n",
        b"\xef\xbb\xbfa 0.5 -1\rb 2 0.25\r",
        b"\n  a\t.5\t-1.\n \t\nb   2e0  +25E-2\n",
        gzip.compress(b"a 0.5 -1\nb 2 0.25\n"),
        b"2 2\na %b\nb %b\n" % (struct.pack("<2f", 0.5, -1), struct.pack("<2f", 2, 0.25)),
        b"2 2\na %bb %b" % (struct.pack("<2f", 0.5, -1), struct.pack("<2f", 2, 0.25)),
    ],
    ids=["no last newline", "windows", "CR", "blanks", "gzip", "word2vec's binary", "gensim's binary"],
)
def test_files_as_people_save_them(job, data):
    model = read(data, job)
    assert (model.vocabulary.words, model.word.tolist()) == (["a", "b"], [[0.5, -1], [2, 0.25]])


@pytest.mark.parametrize("header", [b"1 1\n", b"1 4\n"])
def test_the_faulty_headers_of_stanford(job, header):
    assert read(header + b"a 1.0 2.0 3.0 4.0\n<unk> 1.0 2.0 3.0 4.0\n", job).word.shape == (2, 4)


@pytest.mark.parametrize("first", range(5))
def test_keys_with_spaces_and_keys_twice(job, first):
    words = np.roll([". . .", "at name@domain.com", "route 66", "the", "7"], first).tolist()
    rows = np.arange(12, dtype=np.float32).reshape(6, 2)
    model = read(naive_text([*words, "the"], rows).encode(), job)
    assert (model.vocabulary.words, model.word.tolist()) == (words, rows[:5].tolist())
    assert f"'the' is in row {words.index('the') + 1} and again in row 6" in job.progress.lines[-1]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"just some text\n", "holds no vectors"),
        (b"the 5\nof 3\n", "vocabulary"),
        (b"a 1.0 2.0\nb 1.0 2.0\n\nc 1.0", "line 4: expected a word and 2 numbers"),
        (b"a 1.0 2.0\r\nb 1.0 2.0 3.0\r\nc 1.0 2.0\r\n", "line 2: .* found 3"),
        (b"2 2\na 1.0 2.0\nb nan 2.0\n", "line 3: 'nan' is not a finite"),
        (b"a 1.0 2.0\nb 1e39 2.0\n", "line 2: '1e39'"),
        (b"a 1.0 2.0\nb 1,5 2.0\nc 1.0 2.0\n", "line 2: '1,5'"),
        (b"3 2\na 1.0 2.0\nb 1.0 2.0\n", "truncated"),
        (b"1 2\na 1.0 2.0\nb 1.0 2.0\n", "wrong header"),
        (b"2 2\na " + bytes(8) + b"\nb " + bytes(7), "truncated .* row 2"),
        (b"1 2\na " + bytes(8) + b"\nb " + bytes(8), "wrong header"),
        (b"1 2\na " + struct.pack("<2f", 0, np.inf), "not finite"),
        (b"99999999999 2\na 1.0 2.0\n", "limits"),
        ("a 1.0 2.0\n".encode("utf-16"), "UTF-8"),
        (gzip.compress(b"a 1.0 2.0\n" * 99, mtime=0)[:-9], "truncated"),
    ],
)
def test_refusals(job, data, message):
    with pytest.raises(DataError, match=f"^in: .*{message}"):
        read(data, job)


def test_a_file_too_large_is_refused_by_its_header(job):
    with pytest.raises(ResourceError, match="needs"):
        read(b"50000000 100000\na \0\0", job)


@given(st.integers(1, 60), st.sampled_from(["\n", "\r\n", "\r"]))
def test_chunks_change_nothing(job, monkeypatch, chunk, end):
    monkeypatch.setattr(vector_text, "_CHUNK", chunk)
    monkeypatch.setattr(word2vec_binary, "_CHUNK", chunk + 16)
    monkeypatch.setattr(word2vec_binary, "_MAX_WORD", 16)
    model = make_model(AWKWARD)
    text = naive_text(AWKWARD, model.word).replace("\n", end).encode()
    write_vectors("out", model, "word2vec-binary", job, which="word")
    for back in (read(text, job), read_vectors("out", job)):
        assert back.vocabulary == model.vocabulary
        np.testing.assert_allclose(back.word, model.word, atol=1e-6)
    with pytest.raises(DataError, match=f"line {len(AWKWARD) + 1}:"):
        read(text + b"x 1.0", job)


@given(
    st.sampled_from(["native", "glove", "word2vec", "word2vec-binary"]),
    st.integers(0, 999),
    st.binary(max_size=3),
)
def test_damage_gives_vectors_or_a_refusal(job, format_name, place, noise):
    write_vectors("out", make_model("abcd"), format_name, job)
    data = Path("out").read_bytes()
    place %= len(data) + 1
    try:
        model = read(data[:place] + noise + data[place + 1 :], job)
    except GloveError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(model.word).all()
        assert len(model.word) == len(model.vocabulary.index)
