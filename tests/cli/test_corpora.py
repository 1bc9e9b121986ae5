"""Text as people have it gives the clean file's result, or one line that says why not."""

import bz2
import gzip
import json
import lzma
import struct
from compression import zstd
from pathlib import Path

import pytest

CLEAN = "déjà vu b\nc déjà vu\n"
PACKERS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress]


@pytest.fixture
def count(glove_here):
    """Write each file, and return the words' counts and the pairs'."""

    def run(*files, options=(), window=1, corpus=None):
        names = [f"part{number}" for number in range(len(files))]
        for name, data in zip(names, files, strict=True):
            Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
        for output in ("vocab.bin", "vocab.txt"):
            glove_here("vocab", *(corpus or names), "--min-count", 1, *options, "-o", output)
        glove_here(
            "cooccur", "--vocab", "vocab.bin", "--window-size", window, "--format", "stanford", "-o", "x"
        )
        counts = {
            word.decode(): int(n) for word, n in map(bytes.split, Path("vocab.txt").read_bytes().splitlines())
        }
        words, records = [None, *counts], struct.iter_unpack("<iid", Path("x").read_bytes())
        return counts, {(words[row], words[column]): value for row, column, value in records}

    return run


@pytest.mark.parametrize("files", [["a b\nc d"], ["a b", "c d"], ["a b", "", "c d"]])
def test_no_pair_crosses_a_line_or_a_file(count, files):
    assert count(*files, window=5)[1] == {("a", "b"): 1, ("b", "a"): 1, ("c", "d"): 1, ("d", "c"): 1}


def test_a_folder_is_its_visible_files_at_any_depth(count):
    for name, data in {"a": b"a b", "deep/b.gz": gzip.compress(b"c d"), ".git/x": b"\0", ".x": b"\0"}.items():
        (path := Path("books", name)).parent.mkdir(exist_ok=True)
        path.write_bytes(data)
    Path("books/deep/up").symlink_to("..")
    assert count(corpus=["books"]) == count("a b\nc d\n")


def test_windows_close_over_rare_words(count):
    assert count("a RARE b\na\nb\n", options=["--min-count", 2])[1] == {("a", "b"): 1, ("b", "a"): 1}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\n\ufeff"),
        CLEAN.rstrip(),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n \n", " \n ")),
        *(CLEAN.replace(" ", space) for space in ("\t", "   ", "\xa0", "\x85", "\f", "\u3000")),
    ],
)
def test_white_space_and_marks_change_nothing(count, text):
    assert count(text) == count(CLEAN)


def test_each_vector_has_its_own_label(glove_here):
    Path("odd").write_text("x\fy x\fy x\fy b b c <unk>")
    Path("plain").write_text("x y x y x y b b c <unk>")
    for name in ("odd", "plain"):
        glove_here("run", name, "--min-count", 1, "-o", f"{name}.txt")
    assert (vectors := Path("odd.txt").read_text()) == Path("plain.txt").read_text()
    assert [line.split()[0] for line in vectors.splitlines()] == ["x", "y", "b", "<unk>", "c"]


def test_unk_is_an_ordinary_word(count):
    counts, pairs = count("a <unk> b")
    assert counts["<unk>"] == pairs["a", "<unk>"] == pairs["<unk>", "b"] == 1


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (b"a b\r\ncaf\xe9\n", 2),
        (CLEAN.encode("utf-16"), 1),
        ("a b".encode("utf-16-le"), 1),
        (b"a\rb\rc\0d", 3),
        (bytes(range(256)), 1),
    ],
)
def test_other_bytes_are_refused_with_both_ways_out(glove_here, data, line):
    Path("good").write_text("a\n" * 9)
    Path("bad").write_bytes(data)
    message = glove_here("vocab", "good", "bad", "-o", "out", code=1)
    assert message.startswith(f"bad: line {line}: ")
    assert "--encoding" in message and "--errors skip" in message
    assert not Path("out").exists()


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-16", "utf-16-be", "utf-32", "gb18030"])
def test_a_named_encoding_gives_the_clean_result(count, encoding):
    assert count(CLEAN.encode(encoding), options=["--encoding", encoding]) == count(CLEAN)


def test_skipping_says_how_much(count, capsys):
    assert count(b"a caf\xe9 b \0\xff", options=["--errors", "skip"]) == count("a b")
    assert "skipped 2 tokens that held 3 invalid bytes" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Hi, hi. HI", "hi"),
        ("«Été» e\u0301te\u0301… ÉTÉ!", "été"),
        ("ΟΔΟΣ; Οδος οδος", "οδος"),
        ("Мир, мир — МИР", "мир"),
        ("हिन्दी। हिन्दी, (हिन्दी)", "हिन्दी"),
    ],
)
def test_raw_prose(count, text, word):
    assert count(text, options=["--tokenize", "--lowercase"]) == ({word: 3}, {(word, word): 4})


def test_one_long_line_takes_the_memory_of_many(glove):
    peaks = []
    for end in (b"\n", b" "):
        with Path("text").open("wb") as file:
            file.writelines([(b"internationalisation counterrevolutionaries" + end) * 23_000] * 100)
        glove("run", "text", "--iter", 0, "--window-size", 1, "--memory", "16M", "--report", "r", "-o", "out")
        peaks.append(json.loads(Path("r").read_text())["peak_memory"])
    Path("text").unlink()
    assert peaks[1] < peaks[0] + (30 << 20)


@pytest.mark.parametrize("pack", PACKERS)
def test_compression_is_known_by_content(count, pack):
    first, second = CLEAN.encode().splitlines(keepends=True)
    assert count(pack(first) + pack(second)) == count(CLEAN)


@pytest.mark.parametrize("pack", PACKERS)
@pytest.mark.parametrize("cut", [1, 12])
def test_compressed_text_cut_short(glove_here, pack, cut):
    Path("short").write_bytes(pack(CLEAN.encode() * 50)[:-cut])
    assert glove_here("vocab", "short", "-o", "out", code=1).startswith("short: truncated")


@pytest.mark.parametrize(
    ("text", "reason"),
    [("", "empty"), (" \n\n", "empty"), ("a b", "minimum count of 5"), ("a\n" * 5, "no line has two words")],
)
def test_nothing_to_count(glove_here, text, reason):
    Path("text").write_text(text)
    assert reason in glove_here("run", "text", "-o", "out", code=1)
    assert not Path("out").exists()


def test_data_with_no_spaces_is_refused(glove_here):
    Path("text").write_bytes(b"x" * (10 << 20))
    assert "no space" in glove_here("vocab", "text", "-o", "out", code=1)


@pytest.mark.parametrize(
    ("name", "text"),
    [("books/a", "b a\n"), ("books/a", "a b c\n"), ("books/new", "a b\n"), ("books/a", None)],
)
def test_a_changed_corpus_is_noticed(glove_here, name, text):
    Path("books").mkdir()
    Path("books/a").write_text("a b\n")
    glove_here("vocab", "books", "--min-count", 1, "-o", "vocab.bin")
    Path(name).write_text(text) if text else Path(name).unlink()
    assert f"{name}: changed" in glove_here("cooccur", "--vocab", "vocab.bin", "-o", "out", code=1)
    assert not Path("out").exists()


def test_cooccur_cannot_disagree_with_the_vocabulary(glove_here):
    Path("text").write_text("A b")
    glove_here("vocab", "text", "--min-count", 1, "-o", "vocab.bin")
    assert "without --lowercase" in glove_here(
        "cooccur", "--vocab", "vocab.bin", "--lowercase", "-o", "x", code=2
    )


def test_an_output_may_not_join_its_corpus(glove_here):
    Path("text").write_text("a b")
    assert "in a folder of the corpus" in glove_here("run", ".", "-o", "out", code=2)
