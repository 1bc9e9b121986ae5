"""Jobs that are stopped, resumed, repeated, or that diverge."""

import itertools
import json
import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from glovetools.runtime import signals
from glovetools.runtime.errors import Signalled
from glovetools.runtime.locks import exclusive
from glovetools.stages import train as training

ROOT = Path(__file__).parents[2]
SMALL = ["--vector-size", 8]


@pytest.fixture
def train(glove_here, english):
    """Train on small counts, and return the model's bytes or the failure's message."""
    Path("text").write_bytes(english.read_bytes()[:60_000])
    glove_here("vocab", "text", "-o", "vocab")
    glove_here("cooccur", "--vocab", "vocab", "-o", "counts")

    def run(*options, code=0):
        return (
            glove_here("train", "counts", *SMALL, *options, "-o", "out", code=code)
            or Path("out").read_bytes()
        )

    return run


@pytest.fixture
def facts(glove_here, capsys):
    def run(path):
        capsys.readouterr()
        glove_here("info", path, "--json")
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def in_epoch(monkeypatch):
    """Pass one epoch's costs through `action`, before the trainer sees them."""
    real = training.run_tiles

    def install(number, action):
        calls = itertools.count(1)

        def run_tiles(*arguments):
            costs = real(*arguments)
            return (action(costs) or costs) if next(calls) == number else costs

        monkeypatch.setattr(training, "run_tiles", run_tiles)

    return install


@pytest.fixture
def handlers():
    """Handle signals as the command line does. A second one ends nothing but the block."""
    before = {number: signal.getsignal(number) for number in signals.STOPPING}
    signals.raise_on_signals()
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def start(*arguments, **options):
    command = [sys.executable, "-m", "glovetools", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, **options)


@pytest.mark.parametrize("objective", ["glove", "pmi", "sgns"])
def test_a_larger_iter_continues_to_the_bytes_of_one_go(train, capsys, objective):
    options = ["--objective", objective, "--checkpoint", "c"]
    train("--iter", 2, *options)
    assert train("--iter", 4, *options, "--threads", 3) == train("--iter", 4, *options[:2])
    assert "resuming c after epoch 2" in capsys.readouterr().err
    assert train("--iter", 4, *options) == train("--iter", 4, *options[:2])


@pytest.mark.parametrize("number", signals.STOPPING)
def test_a_signal_saves_the_epoch_even_with_its_echo(train, facts, in_epoch, handlers, monkeypatch, number):
    monkeypatch.setattr(signals, "ECHO", math.inf)
    in_epoch(2, lambda _: signal.raise_signal(number) or signal.raise_signal(number))
    assert train("--iter", 4, "--checkpoint", "c", code=128 + number) == f"stopped by {number.name}"
    assert facts("c")["epochs"] == 2 and not Path("out").exists()
    assert train("--iter", 4, "--checkpoint", "c") == train("--iter", 4)


def test_a_second_signal_stops_at_once(train, in_epoch, handlers, monkeypatch):
    monkeypatch.setattr(signals, "ECHO", 0)
    in_epoch(2, lambda _: signal.raise_signal(signal.SIGINT) or signal.raise_signal(signal.SIGINT))
    train("--checkpoint", "c", code=130)
    assert not Path("c").exists() and not Path(".c.lock").exists()


def test_an_ignored_signal_stays_ignored(handlers):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signals.raise_on_signals()
    with signals.deferred(lambda: None) as held:
        signal.raise_signal(signal.SIGHUP)
    assert not held
    with pytest.raises(Signalled):
        signal.raise_signal(signal.SIGTERM)


def test_a_live_job_holds_its_checkpoint_and_a_killed_one_does_not(train, facts):
    options = ["--checkpoint", "c", "--checkpoint-interval", 0]
    with start("train", "counts", *SMALL, *options, "--iter", 10**6, "-o", "out") as process:
        try:
            while process.poll() is None and not Path("c").exists():
                time.sleep(0.002)
            assert "c: is in use" in train(*options, code=1)
        finally:
            process.kill()
    epochs = facts("c")["epochs"] + 2
    assert train("--iter", epochs, *options) == train("--iter", epochs)
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("stage", ["vocab", "train"])
def test_ctrl_c_ends_a_stage_that_waits_for_a_pipe(glove_here, stage):
    os.mkfifo("fifo")
    with start(stage, "fifo", "-o", "out") as process, Path("fifo").open("wb"):
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == f"glove {stage}: error: stopped by SIGINT\n".encode()
    assert process.returncode == 130 and not Path("out").exists()


def test_ctrl_c_ends_a_stage_whose_reader_has_stalled(train):
    with start(
        "train", "counts", "-q", "--iter", 0, "--vector-size", 2000, stdout=subprocess.PIPE
    ) as process:
        process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


@pytest.mark.parametrize(
    ("options", "difference"),
    [
        ("--eta 0.1", "--eta 0.05, not 0.1"),
        ("--vector-size 9", "--vector-size 8, not 9"),
        ("--objective sgns", "--objective glove, not sgns"),
        ("--seed 2", "--seed 1, not 2"),
        ("--tolerance 0.9", "--tolerance 0.0, not 0.9"),
        ("--iter 1", "past --iter 1"),
        ("--init first", "other --init vectors"),
    ],
)
def test_a_checkpoint_of_other_settings_is_refused(train, options, difference):
    Path("first").write_bytes(train("--iter", 3, "--checkpoint", "c"))
    before = Path("c").read_bytes()
    assert difference in train("--checkpoint", "c", *options.split(), code=1)
    assert Path("c").read_bytes() == before


def test_a_checkpoint_of_other_counts_is_refused(train, glove_here):
    train("--iter", 1, "--checkpoint", "c")
    glove_here("cooccur", "text", "text", "--vocab", "vocab", "-o", "counts")
    assert "other counts" in train("--checkpoint", "c", code=1)
    glove_here("cooccur", "--vocab", "vocab", "--window-size", 3, "-o", "counts")
    assert "--window-size 15, not 3" in train("--checkpoint", "c", code=1)


def test_tolerance_stops_at_the_first_small_gain(train, facts):
    stopped = train("--iter", 99, "--tolerance", 0.05, "--checkpoint", "c")
    *gains, last = (1 - after / before for before, after in itertools.pairwise(facts("out")["costs"]))
    assert min(gains) > 0.05 >= last
    assert train("--iter", 99, "--tolerance", 0.05, "--checkpoint", "c") == stopped
    assert train("--iter", 20, "--checkpoint", "c") == train("--iter", 20)


@pytest.mark.parametrize(
    "options", ["--eta 1e6", "--eta 1e30 --grad-clip 1e30", "--eta 1e6 --objective sgns"]
)
def test_a_wild_rate_stops_with_advice(train, options):
    old = train("--iter", 1)
    message = train(*options.split(), "--checkpoint", "c", "--checkpoint-interval", 0, code=1)
    assert "diverged" in message and "lower --eta" in message
    assert Path("out").read_bytes() == old and not Path("c").exists()


@pytest.mark.parametrize("factor", [2000, math.inf, math.nan])
def test_a_jump_in_the_cost_keeps_the_last_good_checkpoint(train, facts, in_epoch, factor):
    in_epoch(3, lambda costs: [cost * factor for cost in costs])
    assert "in epoch 3" in train("--checkpoint", "c", "--checkpoint-interval", 0, code=1)
    assert facts("c")["epochs"] == 2 and not Path("out").exists()
    assert train("--iter", 4, "--checkpoint", "c") == train("--iter", 4)


@pytest.mark.parametrize("objective", ["glove", "pmi", "sgns"])
@pytest.mark.parametrize("text", ["a b", "a a"])
def test_two_tokens_on_many_threads_give_finite_vectors(glove_here, objective, text):
    Path("text").write_text(text)
    glove_here("run", "text", "--min-count", 1, "--threads", 32, "--objective", objective, "-o", "out.txt")
    numbers = [
        float(field) for line in Path("out.txt").read_text().splitlines() for field in line.split()[1:]
    ]
    assert len(numbers) >= 100 and all(map(math.isfinite, numbers))


@pytest.fixture
def rerun(train, glove_here, capsys):
    """Run in a work folder, check it against a fresh run, and return the stages that were kept."""

    def run(*options):
        capsys.readouterr()
        options = ["run", "text", *SMALL, "--iter", 3, *options]
        glove_here(*options, "--work-dir", "work", "-o", "out")
        lines = capsys.readouterr().err.splitlines()
        glove_here(*options, "-o", "fresh")
        assert Path("out").read_bytes() == Path("fresh").read_bytes()
        return " ".join(line.split()[2][:-1] for line in lines if "up to date" in line or "resuming" in line)

    assert run() == ""
    return run


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ("--threads 1 --memory 1M", "vocab cooccur shuffle train"),
        ("--iter 5", "vocab cooccur shuffle train"),
        ("--iter 2", "vocab cooccur shuffle"),
        ("--tolerance 0.9", "vocab cooccur shuffle"),
        ("--eta 0.1", "vocab cooccur shuffle"),
        ("--seed 2", "vocab cooccur"),
        ("--window-size 3", "vocab"),
        ("--min-count 9", ""),
    ],
)
def test_a_work_folder_redoes_only_what_changed(rerun, options, kept):
    assert rerun(*options.split()) == kept


def test_a_work_folder_goes_by_the_content_of_the_corpus(rerun):
    (text := Path("text")).touch()
    assert rerun() == "vocab cooccur shuffle train"
    before = text.stat()
    text.write_bytes(text.read_bytes().replace(b" the ", b" and ", 9))
    os.utime(text, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rerun() == ""


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("vocab", "train"),
        ("counts", "vocab train"),
        ("shuffled", "vocab cooccur train"),
        ("checkpoint", "vocab cooccur shuffle"),
    ],
)
def test_a_work_folder_replaces_a_damaged_file(rerun, name, kept):
    (path := Path(f"work/{name}.bin")).write_bytes(path.read_bytes()[:-40])
    assert rerun() == kept


def test_a_work_folder_spares_other_files_and_other_jobs(train, glove_here):
    Path("work").mkdir()
    Path("work/counts.bin").write_text("somebody's own")
    command = ["run", "text", "--work-dir", "work", "-o", "out"]
    with exclusive(Path("work/.lock"), "work"):
        assert "work: is in use" in glove_here(*command, code=1)
    assert "not written by glove" in glove_here(*command, code=2)
    assert Path("work/counts.bin").read_text() == "somebody's own"


@pytest.mark.parametrize(
    ("script", "last"),
    [("kill_test.py --kills 10", "10 kills: no partial"), ("fuzz.py --rounds 8", "accepted")],
)
def test_the_short_version_of_a_script(script, last):
    command = [sys.executable, *script.split(), "--seed", "1"]
    result = subprocess.run(command, cwd=ROOT / "scripts", capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert last in result.stdout.splitlines()[-1]
