import csv
import gzip
import io
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from glovetools._native.triples import Labels, Parser, format_lines
from glovetools.formats.records import DTYPE
from glovetools.runtime.errors import DataError
from glovetools.runtime.inputs import Source
from glovetools.runtime.job import Job
from glovetools.stages.exchange import export_counts, import_counts

FORMATS = ["stanford", "npz", "mtx", "text", "tsv", "csv"]
CLEAN = {("ice", "cold"): 12, ("ice", "café"): 0.5, ("null", "ice"): 3}
BANNER = b"%%MatrixMarket matrix coordinate "


def read(data, vocab=None, encoding=None, job=None):
    return import_counts(Source("input", io.BytesIO(data)), vocab, job or Job.create(), encoding)


def cells(counts):
    words = counts.vocabulary.words
    return {
        (words[row - 1], words[column - 1] if counts.contexts_are_words else column): value
        for strip in counts.strips
        for row, column, value in np.frombuffer(strip.to_records(), DTYPE).tolist()
    }


def npz(matrix, save=scipy.sparse.save_npz):
    save(file := io.BytesIO(), matrix)
    return file.getvalue()


ODD = [
    "null",
    "nan",
    '"',
    '""',
    '""""',
    '"a"',
    "a",
    '"a',
    'a"',
    "=1+1",
    "'=1",
    "-",
    "#",
    "%",
    ",",
    ";",
    "3",
    "語",
]
words = st.sampled_from(ODD) | st.text("ab'\",;=#1.", min_size=1, max_size=4)


@pytest.mark.parametrize("format_name", FORMATS)
@given(st.lists(st.tuples(words, words, st.integers(1, 4000).map(lambda n: n / 8)), max_size=30))
def test_any_words_survive_and_repeats_are_summed(tmp_path, format_name, triples):
    triples = [("ice", "cold", 1.0), *triples]
    csv.writer(text := io.StringIO()).writerows(triples)
    expected = Counter()
    for word, context, value in triples:
        expected[word, context] += value
    counts, vocab = read(text.getvalue().encode()), None
    if format_name in ("stanford", "npz", "mtx"):
        (vocab := tmp_path / "vocab.txt").write_text(" 1\n".join([*counts.vocabulary.words, ""]))
    export_counts(tmp_path / "out", counts, format_name, Job.create(1))
    assert cells(read((tmp_path / "out").read_bytes(), vocab)) == expected


@given(
    st.lists(st.floats(2.0**-126, 2.0**127, width=32) | st.floats(2.0**-20, 2.0**31, width=32), min_size=1)
)
def test_values_read_back_exactly(values):
    labels = Labels([b"1"])
    text = bytes(format_lines(np.array([(1, 1, v) for v in values], DTYPE).tobytes(), labels, labels, 32))
    assert [np.float32(line.split()[2]) for line in text.decode().splitlines()] == values
    records, wrong = Parser(32, 3, [0, 1, 2], 0, None, 1, 1).parse(text)
    assert wrong is None and np.frombuffer(records, DTYPE)["value"].astype("f4").tolist() == values


@pytest.mark.parametrize(
    "text",
    [
        "ice cold 12\nice café 0.5\nnull ice 3",
        "\ufeff ice  cold\t12 \r\n\r\nice café .5\rnull ice 3e0\nsteam ice 0\n",
        "# a graph\n# from to\nice\tcold\t12\nice\tcafé\t0.5\nnull\tice\t+3\t\n",
        'source,target,weight\n"ice","cold","12"\nice, café, 0.5\n,,\nnull,ice,1\nnull,ice,2\n',
        "Pairs;;\n\nword;context;count\nice;cold;12\nice;café;0,5\nnull;ice;3\n",
        "Count,note,Context,Word,more\n12,x,cold,ice,y\n0.5,,café,ice\n3,,ice,null,\n",
        ",a,b,n\n0,ice,cold,12\n1,ice,café,0.5\n2,null,ice,3\n",
        '"a" "b" "n"\n"ice" "cold" 12\n"ice" "café" 0.5\n"null" "ice" 3\n',
    ],
)
def test_text_as_people_save_it(text):
    counts = read(text.encode())
    assert counts.vocabulary.words == ["ice", "cold", "null", "café"]
    assert cells(counts) == CLEAN


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_other_encodings_are_named(encoding):
    data = "ice cold 12\nice café 0.5\nnull ice 3\n".encode(encoding)
    with pytest.raises(DataError, match="--encoding"):
        read(data)
    assert cells(read(data, encoding=encoding)) == CLEAN


@pytest.mark.parametrize("line", ["new york\tnew_york\t2", '"new york" new_york 2', "new york,new_york,2"])
def test_a_key_with_spaces_stays_one_word_of_its_own(line):
    assert cells(read(line.encode())) == {("new_york_", "new_york"): 2}


def test_spreadsheets_get_no_formula(tmp_path):
    export_counts(tmp_path / "out", read(b"=1+1 @a,b 2\n"), "csv", Job.create())
    assert (tmp_path / "out").read_text() == "word,context,count\n'=1+1,\"'@a,b\",2\n"


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "bsr", "dia"])
def test_each_kind_of_npz(kind):
    matrix = scipy.sparse.coo_array(([2, 3, 0, 4], ([0, 0, 1, 1], [2, 2, 0, 1])), shape=(2, 3))
    assert cells(read(npz(matrix.asformat(kind)))) == {("0", 3): 5, ("1", 2): 4}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"integer symmetric\n% a\n\n2 2 2\n2 1 5\n2 2 1\n", {("2", "1"): 5, ("1", "2"): 5, ("2", "2"): 1}),
        (b"PATTERN general\r\n2 2 2\r\n2 1\r\n2 1", {("2", "1"): 2}),
        (b"real general\n1 3 2\n1 3 2.5E-1\n1 1 0\n", {("1", 3): 0.25}),
    ],
)
def test_each_kind_of_matrix_market(body, expected):
    assert cells(read(BANNER + body)) == expected


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a b 1\nc 2\n", "line 2: expected a word, a context and a count"),
        (b"the 10\nof 7\n", "line 1: expected a word"),
        (b"a b 1\n\na b -1\n", "line 3: the count '-1'"),
        (b"a b nan\na b 1\n", "line 1: the count 'nan'"),
        (b"a\tb\t1,234\n", "line 1: the count '1,234'"),
        (b"from,to,n\na,b,about 3\na,c,1\n", "line 2: the count 'about 3'"),
        (b"from,to,n\na,b,\na,c,1\n", "line 2: expected"),
        (b"from,to,n\n,b,3\n", "line 2: expected"),
        (b"a;b;12,5\nb;a;1.200\n", "line 2: has both decimal commas and points"),
        (b"a;b;1.200,5\n", "line 1: has both"),
        (b"a b n/a\na c 1\n", "line 1: the count"),
        (b"a,b,#DIV/0!\na,c,1\n", "line 1: the count"),
        (b"a,b,#N/A\na,c,1\n", "line 1: the count"),
        (b"a b 1e39\n", "line 1: the count"),
        (b'a,b,1\n"",b,1\n', "line 2: a word has"),
        (b"a b 1\n" + b"z" * 1000 + b" b 1\n", "line 2: a word has"),
        (b"a b 1 " * 400_000, "over 1 MB"),
        (b"a b 0\n", "no counts"),
        (b"word,context,count\n", "no counts"),
        (BANNER + b"real general\n2 2 2\n1 1 1\n", "truncated"),
        (BANNER + b"real general\n2 2 1\n1 3 1\n", "line 3"),
        (BANNER + b"real general\n2 2 0\n", "no counts"),
        (BANNER + b"real general\n2 99999999999 1\n1 1 1\n", "each side"),
        (BANNER + b"real symmetric\n2 3 1\n1 1 1\n", "cannot be 2 by 3"),
        (BANNER + b"complex general\n1 1 1\n1 1 1 1\n", "complex"),
        (npz(scipy.sparse.csr_array([[1, -1]])), r"cell \[0, 1\] is -1"),
        (npz(scipy.sparse.csr_array([[1j]])), "complex"),
        (npz(scipy.sparse.csr_array([[1]]))[:-30], "truncated"),
        (npz(np.ones((2, 2)), np.savez), "save_npz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(data, cause):
    with pytest.raises(DataError, match=cause):
        cells(read(data))


def test_npz_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    np.savez(file := io.BytesIO(), format=np.array(Trap()))
    with pytest.raises(DataError):
        read(file.getvalue())
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("data", [b"a b 1\nb c 1\n", BANNER + b"real general\n3 3 1\n1 1 1\n"])
def test_another_vocabulary_is_refused(tmp_path, data):
    (tmp_path / "vocab.txt").write_text("a 1\nb 1\n")
    with pytest.raises(DataError, match=r"line 2: 'c' is not in|has 3 rows"):
        read(data, tmp_path / "vocab.txt")


@pytest.mark.parametrize("context", ["window", "document"])
def test_scipy_reads_the_exports_and_budgets_change_nothing(glove_here, english, context):
    glove_here("vocab", english, "-o", "vocab.bin")
    glove_here("cooccur", english, "--vocab", "vocab.bin", "--context", context, "-o", "counts.bin")
    glove_here("export", "counts.bin", "--format", "stanford", "-o", "records")
    glove_here("export", "counts.bin", "--format", "vocabulary", "-o", "labels.txt")
    glove_here("export", "vocab.bin", "-o", "vocab.txt")
    assert Path("labels.txt").read_bytes() == Path("vocab.txt").read_bytes()
    records = np.fromfile("records", DTYPE)
    for name, load in {"counts.npz": scipy.sparse.load_npz, "counts.mtx": scipy.io.mmread}.items():
        glove_here("export", "counts.bin", "-o", name)
        matrix = load(name, **({"spmatrix": False} if name.endswith("mtx") else {})).tocoo()
        assert np.array_equal([matrix.row + 1, matrix.col + 1], [records["row"], records["column"]])
        assert np.array_equal(matrix.data.astype("f4"), records["value"])
        tight = ["--memory", "1M", "--threads", 3]
        glove_here("import", name, "--vocab", "vocab.txt", "-o", "back.bin", *tight)
        glove_here("export", "back.bin", "-o", f"back-{name}", *tight)
        assert Path(f"back-{name}").read_bytes() == Path(name).read_bytes()


def test_many_lines_give_the_same_bytes_in_any_budget(glove_here):
    pairs = np.random.default_rng(0).zipf(1.3, (200_000, 2)).tolist()
    Path("pairs.gz").write_bytes(gzip.compress("".join(f"n{a} n{b} 1\r\n" for a, b in pairs).encode(), 1))
    glove_here("import", "pairs.gz", "-o", "wide.bin")
    glove_here("import", "pairs.gz", "-o", "tight.bin", "--memory", "8M", "--threads", 1)
    assert Path("wide.bin").read_bytes() == Path("tight.bin").read_bytes()
    assert cells(read(Path("wide.bin").read_bytes())) == Counter((f"n{a}", f"n{b}") for a, b in pairs)


def test_pairs_train_through_pipes(glove):
    matrix = glove("import", "--format", "npz", stdin=b"a b 2\nb c 1\n").stdout
    counts = glove("import", stdin=matrix).stdout
    vectors = glove("train", "--format", "word2vec", "--vector-size", 2, stdin=counts).stdout
    assert [line.split()[0] for line in vectors.splitlines()] == [b"3", b"0", b"1", b"2"]
