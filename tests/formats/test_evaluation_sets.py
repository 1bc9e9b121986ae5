"""The layouts are those of published sets. The words and the scores are made up."""

import pytest

from glovetools.formats.evaluation_sets import read_set
from glovetools.runtime.errors import DataError

PAIRS = [("Cat", "dog"), ("null", "nan"), ("cup", "mug"), ("sun", "1990"), ("big", "large")]
SCORES = [7.25, 1.5, 9.0, 0.5, 8.75]


@pytest.fixture
def read(tmp_path):
    def read(text, column=None):
        (tmp_path / "set").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_set(tmp_path / "set", column)

    return read


def lay_out(head, row):
    lines = [
        row.format(
            k=k,
            a=a,
            b=b,
            s=s,
            comma=str(s).replace(".", ","),
            low=s - 0.5,
            high=s + 0.5,
            whole=round(s),
            other=k * 7 % 5 / 3,
        )
        for k, ((a, b), s) in enumerate(zip(PAIRS, SCORES, strict=True), 1)
    ]
    return head + "\n".join(lines)


LAYOUTS = {
    "MEN": ("", "{a} {b} {s:f}"),
    "MTurk": ("", "{a},{b},{s}"),
    "RG-65": ("", "{a};{b};{s}"),
    "WordSim": ("Word 1,Word 2,Human (mean)\n", "{a},{b},{s}"),
    "WordSim set1": ("Word 1\tWord 2\tHuman (mean)\t1\t2\n", "{a}\t{b}\t{s}\t{other}\t{high}"),
    "WordSim set1, spaces": ("Word 1 Word 2 Human (mean) 1 2\n", "{a} {b} {s} {other} {high}"),
    "WordSim agreed": ("# i = identical\n#\n", "i\t{a}\t{b}\t{s}"),
    "SimLex": (
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\tSimAssoc333\tSD(SimLex)\n",
        "{a}\t{b}\tN\t{s}\t{other}\t1\t{other}",
    ),
    "SimVerb": ("", "{a}\t{b}\tV\t{s}\tSYNONYMS"),
    "Rare Words": ("", "{a}\t{b}\t{s}\t{whole}\t{k}\t7"),
    "SCWS": ("", '{k}\t{a}\tn\t{b}\tv\t" a , <b> {a} </b> ; b ; c\tthe , {b} , x\t{s}\t{low}\t{high}'),
    "HyperLex": (
        "WORD1 WORD2 POS TYPE AVG_SCORE AVG_SCORE_0_10 STD SCORES..\n",
        "{a} {b} N hyp-1 {s} {high} {other} 5 {k}",
    ),
    "ratings, then their mean": ("", "{a},{b},{low},{high},{s}"),
    "a data frame": (",word1,word2,similarity\n", "{k},{a},{b},{s}"),
    "a named id": ("id,word1,word2,sd,score\n", "p{k},{a},{b},{other},{s}"),
    "score first": ("", "{s} {a} {b}"),
    "spreadsheet": ("\ufeffMy ratings;;;\r\n;;;\r\nfirst;second;mark;\r\n", '"{a}";"{b}";{comma};\r'),
    "quoted": ("", '"{a}", "{b}", "{s}"'),
    "lined up": ("", " {a}\t\t{b}\t {s} \n"),
    "space, then tab": ("", "{a} {b}\t{s}"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_similarity_layouts(read, layout):
    data = read(lay_out(*LAYOUTS[layout]))
    assert (data.pairs, data.scores) == (PAIRS, SCORES)


def test_phrases_and_ragged_ratings(read):
    data = read("Pocket Monsters\tgame\t3.5\t3\t4\t9\ncup\tmug, large\t2.25\t2\t3\n")
    assert (data.pairs, data.scores) == ([("Pocket Monsters", "game"), ("cup", "mug, large")], [3.5, 2.25])


@pytest.mark.parametrize(
    ("head", "row", "column"),
    [
        ("", "{a} {b} {other} {s}", "4"),
        ("", "{a},{b},{whole},{s},{other}", "4"),
        ("a,b,similarity,relatedness\n", "{a},{b},{other},{s}", "Relatedness"),
        ("a,b,rating 1,rating 2\n", "{a},{b},{s},{other}", "3"),
    ],
)
def test_an_ambiguous_score_needs_column(read, head, row, column):
    with pytest.raises(DataError, match=r"ambiguous; pass --column with one of 3.*4"):
        read(lay_out(head, row))
    assert read(lay_out(head, row), column).scores == SCORES


@pytest.mark.parametrize("column", ["0", "2", "9", "mean"])
def test_a_column_that_holds_no_scores(read, column):
    with pytest.raises(DataError, match="not one of its columns"):
        read(lay_out(*LAYOUTS["WordSim"]), column)


@pytest.mark.parametrize(
    ("text", "sections"),
    [
        (": one\nA b c d\n\n# no\n: two\r\ne f g h\r\n", ["one", "two"]),
        ("A\tb\tc\td\ne f g h", [""]),
        ("word1,word2,word3,word4\nA,b,c,d\ne,f,g,h\n", [""]),
        (": one,,,\nA,b,c,d,\ne,f,g,h,\n", ["one"]),
        ("A b c JJ_JJR d\ne f g JJ_JJR h\n", ["JJ_JJR"]),
        (",type,word1,word2,word3,target\n0,NN,A,b,c,d\n1,VB,e,f,g,h\n", ["NN", "VB"]),
    ],
)
def test_analogy_layouts(read, text, sections):
    data = read(text)
    assert list(data.sections) == sections
    assert [q for section in data.sections.values() for q in section] == [list("Abcd"), list("efgh")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "holds no questions"),
        ("a b c d\na b c\na b c d\n", "line 2: expected the four words"),
        ("cat dog 1\ncup mug high\nsun moon 2\n", "line 2: .* a score in column 3"),
        ("cat,dog,\ncup,mug,1\nsun,moon,2\n", "line 1: .* a score in column 3"),
        ("cat,dog,#REF!\ncup,mug,1\nsun,moon,2\n", "line 1: .* a score in column 3"),
        ("a,b,score\ncat,dog,high\ncup,mug,1\nsun,moon,2\n", "line 2: .* a score in column 3"),
        ("cat 0.1 0.2 0.3\ndog 0.1 0.2 0.3\n", "mostly numbers"),
        ("cat dog 1\ncafé tea 2\n".encode("latin-1"), "line 2: is not UTF-8"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)
