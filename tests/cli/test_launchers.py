import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from glovetools.cli import main
from glovetools.cli.stanford import glove as trainer
from glovetools.formats.records import DTYPE
from glovetools.models.objectives import EXACT_RECORDS

WORDS, SIZE = 7, 5


@pytest.fixture
def launch(glove_here, tmp_path):
    """Run a launcher from a folder with a space in its name, in an empty environment."""
    glove_here("shims", "the build", "-q")

    def run(name, *arguments, stdin=b"", code=0):
        command = [tmp_path / "the build" / name, *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, env={}, timeout=120)
        result.stderr = result.stderr.decode()
        assert result.returncode == code and "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Run the trainer in this process, beside records with repeats and their vocabulary."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    records = np.empty(60, DTYPE)
    records["row"], records["column"] = random.integers(1, WORDS + 1, (2, 60))
    records["value"] = random.uniform(0.1, 200, 60)
    records.tofile("cooccurrence.shuf.bin")
    Path("vocab.txt").write_text("".join(f"w{k} {9 - k}\n" for k in range(WORDS)))

    def run(flags, code=0):
        arguments = f"{flags} -vector-size {SIZE} -iter 2 -seed 1".split()
        status, message = main.outcome(lambda: trainer.command.main(arguments, standalone_mode=False))
        assert status == code, message
        return message

    return run


def parameters(path):
    return np.fromfile(path).reshape(2 * WORDS, SIZE + 1)


def text_rows(path):
    return {
        word: list(map(float, rest)) for word, *rest in map(str.split, Path(path).read_text().splitlines())
    }


def naive_epoch(values, squares, clip):
    cost, records = 0, np.fromfile("cooccurrence.shuf.bin", DTYPE)
    for row, column, count in records:
        pair = [row - 1, WORDS + column - 1]
        word, context = values[pair]
        error = word[:-1] @ context[:-1] + word[-1] + context[-1] - np.log(count)
        slope = min(count / 100, 1) ** 0.75 * error
        steps = 0.05 * np.clip(slope * np.array([context, word]), -clip, clip)
        steps[:, -1] = slope
        values[pair] -= steps / np.sqrt(squares[pair])
        squares[pair] += steps**2
        cost += slope * error / 2
    return cost / len(records)


def test_the_four_launchers_make_vectors(launch, english):
    Path("click.py").write_text("raise SystemExit('a file of the current folder was imported')")
    corpus = english.read_bytes()
    Path("vocab.txt").write_bytes(launch("vocab_count", "-min-count", 5, stdin=corpus).stdout)
    records = launch("cooccur", "-memory", 4.0, "-verbose", 2, stdin=corpus).stdout
    assert len(records) > 16 * EXACT_RECORDS
    Path("cooccurrence.shuf.bin").write_bytes(launch("shuffle", stdin=records).stdout)
    log = launch("glove", "-iter", 4, "-x-max", 10, "-threads", 8, "-verbose", 0).stderr
    epochs, costs = zip(*re.findall(r"(?m)M, iter: (\d{3}), cost: (\d\.\d{6})$", log), strict=True)
    assert epochs == ("001", "002", "003", "004") and float(costs[-1]) < 0.8 * float(costs[0])
    assert list(text_rows("vectors.txt")) == [*Path("vocab.txt").read_text().split()[::2], "<unk>"]


def test_tokens_and_their_order_are_stanfords(launch):
    long = b"z" * 998
    corpus = b"b a\rb\t\xff x\fy \xc2\xa0\r\nb <unk> " + long + "é".encode() + b" " + long + b"zzz"
    words = launch("vocab_count", "-min-count", 0, "-max-vocab", -1, stdin=corpus).stdout
    rare = [b"\xc2\xa0", b"\xff", b"<unk>", b"ab", b"x\fy", long, long + b"z"]
    assert words == b"b 2\n" + b"".join(word + b" 1\n" for word in rare)
    Path("vocab.txt").write_bytes(words)
    records = launch("cooccur", "-window-size", 1, "-symmetric", 0, stdin=corpus).stdout
    pairs = [(1, 4), (1, 5), (3, 6), (4, 7), (5, 3), (6, 2), (7, 8)]
    assert np.frombuffer(records, DTYPE).tolist() == [(*pair, 1) for pair in pairs]


@pytest.mark.parametrize(("symmetric", "weighting"), [(2, 1), (0, 0)])
def test_cooccur_writes_sorted_records(launch, symmetric, weighting):
    lines = np.random.default_rng(2).integers(1, 200, (30, 40)).tolist()
    Path("v").write_text("".join(f"{word} 1\n" for word in range(1, 200)))
    expected = Counter()
    for line in lines:
        for distance in (1, 2, 3):
            for pair in zip(line, line[distance:], strict=False):
                for cell in [pair, pair[::-1]][: 1 + bool(symmetric)]:
                    expected[cell] += 1 / distance if weighting else 1
    flags = (
        f"-vocab-file v -window-size 3 -window-size 9 -symmetric {symmetric} -distance-weighting {weighting}"
    )
    spill = ["-memory", 0.001, "-max-product", "1e6", "-overflow-length", 9, "-overflow-file", "the build/o"]
    corpus = "\n".join(" ".join(map(str, line)) for line in lines).encode()
    records = np.frombuffer(launch("cooccur", *flags.split(), *spill, stdin=corpus).stdout, DTYPE)
    assert records[["row", "column"]].tolist() == sorted(expected)
    assert records["value"] == pytest.approx([expected[cell] for cell in sorted(expected)], rel=1e-6)


def test_shuffle_keeps_every_byte_and_follows_its_seed(launch):
    # The first record begins as a gzip file does.
    records = np.array([(0x088B1F, 1, 0.1), *((k, k, 1 / k) for k in range(1, 999))], DTYPE).tobytes()
    one, again, other = (
        launch("shuffle", "-seed", seed, "-memory", memory, "-array-size", 5, stdin=records).stdout
        for seed, memory in [(7, 2), (7, 0.001), (-7, 2)]
    )
    assert records != one == again != other
    assert sorted(np.frombuffer(one, DTYPE).tolist()) == sorted(np.frombuffer(records, DTYPE).tolist())


def test_usage_and_bad_flags(launch):
    assert b"-window-size" in launch("cooccur").stdout
    assert b"-min-count" in launch("vocab_count", "-help").stdout
    assert "nowhere: is not a folder" in launch("shuffle", "-temp-file", "nowhere/t", code=1).stderr
    assert " -memory must be" in launch("shuffle", "-memory", "nan", code=2).stderr


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        ("-threds 2", 2, "-threads"),
        ("-x-max abc", 2, "'abc'"),
        ("-model 4", 2, "-model"),
        ("-iter -1", 2, "-iter must be"),
        ("-eta 1e6", 1, "lower -eta"),
        ("-save-file nowhere/v", 1, "does not exist"),
        ("-save-file vocab", 2, "both an input and an output"),
        ("-load-init-param 1", 1, "vectors.000.bin"),
        ("-load-init-param 1 -init-param-file short.bin", 1, "another vocabulary or size"),
        ("-load-init-gradsq 1 -init-gradsq-file negative.bin", 1, "not accumulators"),
    ],
)
def test_the_trainer_refuses(train, flags, code, cause):
    np.ones(2 * WORDS * SIZE).tofile("short.bin")
    np.full(2 * WORDS * (SIZE + 1), -1.0).tofile("negative.bin")
    assert cause in train(flags, code)
    assert not Path("vectors.txt").exists()


@pytest.mark.parametrize("clip", [100, 0.01])
def test_updates_follow_the_files_order(train, capsys, clip):
    train(f"-save-init-param 1 -save-gradsq 1 -binary 1 -grad-clip {clip}")
    values, squares = parameters("vectors.000.bin"), parameters("gradsq.000.bin")
    assert abs(values).max() <= 0.5 / SIZE and (squares == 1).all()
    costs = [naive_epoch(values, squares, clip) for _ in range(2)]
    assert parameters("vectors.bin") == pytest.approx(values, abs=2e-6)
    assert parameters("gradsq.bin") == pytest.approx(squares, rel=1e-5)
    printed = re.findall(r"cost: (.*)", capsys.readouterr().err)
    assert list(map(float, printed)) == pytest.approx(costs, abs=1e-5)


def test_a_checkpoint_resumes(train):
    train("-iter 3 -checkpoint-every 2 -binary 2 -gradsq-file g")
    names = {
        f"{name}{epoch}.{kind}"
        for name in ("vectors", "g")
        for epoch in ("", ".002")
        for kind in ("bin", "txt")
    }
    assert {path.name for path in Path().iterdir()} == {*names, "vocab.txt", "cooccurrence.shuf.bin"}
    assert np.array([*text_rows("g.txt").values()]) == pytest.approx(
        np.hstack(np.split(parameters("g.bin"), 2)), abs=1e-6
    )
    start = (
        "-load-init-param 1 -init-param-file vectors.002.bin -load-init-gradsq 1 -init-gradsq-file g.002.bin"
    )
    train(f"-iter 1 -seed 5 -binary 1 -save-file resumed {start}")
    assert Path("resumed.bin").read_bytes() == Path("vectors.bin").read_bytes()
    assert not Path("resumed.txt").exists()


@pytest.mark.parametrize("model", range(4))
def test_each_model_with_its_header(train, model):
    train(f"-model {model} -binary 2 -write-header 1")
    word, context = np.split(parameters("vectors.bin"), 2)
    vectors = word[:, :-1], context[:, :-1]
    expected = [np.hstack([word, context]), vectors[0], sum(vectors), np.hstack(vectors)][model]
    rows = text_rows("vectors.txt")
    assert rows.pop(str(WORDS + 1)) == [expected.shape[1]]
    assert rows.pop("<unk>") == pytest.approx(expected.mean(axis=0), abs=1e-6)
    assert np.array([*rows.values()]) == pytest.approx(expected, abs=1e-6)


def test_shims_replace_programs_only_on_purpose(glove_here):
    Path("build").mkdir()
    Path("real").write_bytes(b"\x7fELF")
    Path("build/shuffle").symlink_to("../real")
    assert "--force" in glove_here("shims", "build", code=1)
    assert [path.name for path in Path("build").iterdir()] == ["shuffle"]
    glove_here("shims", "build", "--force")
    glove_here("shims", "build")
    assert Path("build/shuffle").read_text().startswith("#!") and Path("real").read_bytes() == b"\x7fELF"


def test_shims_never_replace_the_command(glove_here):
    Path("bin").mkdir()
    shutil.copy(Path(sys.executable).with_name("glove"), "bin")
    assert "command itself" in glove_here("shims", "bin", "--force", code=1)
