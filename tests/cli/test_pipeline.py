"""The stages as commands: pipes, files, formats, help, progress and reports."""

import contextlib
import json
import os
import pty
import re
import shlex
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from glovetools.cli import main, progress

GLOVE = f"{shlex.quote(sys.executable)} -m glovetools"
STAMPED = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [ -~]+"
SMALL = ["--iter", 2, "--vector-size", 8]


def shell(line):
    command = ["bash", "-o", "pipefail", "-c", line.replace("glove ", f"{GLOVE} ")]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)


@pytest.fixture
def staged(glove_here, english):
    Path("corpus.txt").symlink_to(english)
    glove_here("vocab", "corpus.txt", "-o", "vocab.bin")
    glove_here("cooccur", "corpus.txt", "--vocab", "vocab.bin", "-o", "counts.bin")
    glove_here("shuffle", "counts.bin", "-o", "shuffled.bin")
    glove_here("train", "shuffled.bin", *SMALL, "--checkpoint", "checkpoint.bin", "-o", "model.bin")
    return Path("model.bin").read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "glove vocab corpus.txt | glove cooccur | glove shuffle | glove train",
        "gzip < corpus.txt | glove vocab --memory 1M | glove cooccur --memory 1M | glove train --memory 1M",
        "cat corpus.txt | glove cooccur --vocab vocab.bin | glove train",
        "cat corpus.txt | glove run",
        "glove run <(cat corpus.txt)",
        "glove train < shuffled.bin",
    ],
)
def test_pipes_give_the_bytes_of_files(staged, line):
    result = shell(f"{line} --iter 2 --vector-size 8 > piped")
    assert result.returncode == 0, result.stderr
    assert Path("piped").read_bytes() == staged


@pytest.mark.parametrize("threads", [1, 3, 64])
@pytest.mark.parametrize("memory", ["1M", "1G"])
def test_threads_and_memory_change_no_byte(glove_here, staged, threads, memory):
    job = ["--threads", threads, "--memory", memory]
    glove_here("run", "corpus.txt", *SMALL, *job, "-o", "direct")
    glove_here("run", "corpus.txt", *SMALL, *job, "--work-dir", "work", "-o", "kept")
    assert Path("direct").read_bytes() == Path("kept").read_bytes() == staged
    for name in ("vocab.bin", "counts.bin", "shuffled.bin", "checkpoint.bin"):
        assert Path("work", name).read_bytes() == Path(name).read_bytes()


def test_another_seed_gives_other_vectors(glove_here, staged):
    for seed in (1, 2):
        glove_here("run", "corpus.txt", *SMALL, "--seed", seed, "-o", f"{seed}.txt")
    assert Path("1.txt").read_text() != Path("2.txt").read_text()


def test_stanfords_format_on_every_stage(glove_here, staged):
    stanford = ["--format", "stanford", "-o"]
    glove_here("vocab", "corpus.txt", *stanford, "v")
    glove_here("cooccur", "corpus.txt", "--vocab", "v", *stanford, "c")
    glove_here("shuffle", "c", *stanford, "s")
    glove_here("train", "s", "--vocab", "v", *SMALL, *stanford, "m")
    glove_here("run", "corpus.txt", *SMALL, *stanford, "direct")
    assert re.fullmatch(r"the \d+\n(\w+ \d+\n)+", words := Path("v").read_text())
    counts, shuffled = (re.findall(rb"(?s).{16}", Path(name).read_bytes()) for name in "cs")
    assert counts != shuffled and sorted(counts) == sorted(shuffled)
    assert Path("m").stat().st_size == 2 * words.count("\n") * 9 * 8
    assert Path("m").read_bytes() == Path("direct").read_bytes()


def test_a_failed_stage_fails_the_rest_of_the_pipe(staged):
    result = shell("glove vocab absent | glove cooccur | glove train -o out; echo ${PIPESTATUS[*]}")
    assert result.stdout == "1 1 1\n"
    assert len(result.stderr.splitlines()) == 3
    assert "glove vocab: error: absent: No such file or directory" in result.stderr
    assert not Path("out").exists()


def test_a_closed_pipe_ends_the_writer_quietly(staged):
    result = shell("glove train shuffled.bin -q --iter 0 --vector-size 500 --format word2vec | sed -n 2q")
    assert (result.returncode, result.stdout, result.stderr) == (141, "", "")


@pytest.mark.parametrize("streams", [">&-", "2>&-", "2>/dev/full"])
def test_a_job_needs_no_working_log(staged, streams):
    assert shell(f"glove vocab corpus.txt -o out {streams}").returncode == 0
    assert Path("out").read_bytes() == Path("vocab.bin").read_bytes()


def test_a_few_records_fit_little_address_space_and_few_descriptors(staged):
    Path("tiny").write_text("a b\n")
    result = shell(
        "ulimit -v 1500000 -n 32; glove vocab tiny --min-count 1 | glove cooccur --memory 4G | glove shuffle"
        " | glove train -o tiny.txt && glove cooccur --vocab vocab.bin --memory 1M -o out"
    )
    assert result.returncode == 0, result.stderr
    assert Path("out").read_bytes() == Path("counts.bin").read_bytes()


def test_info(glove_here, staged, capsys):
    def info(*arguments):
        capsys.readouterr()
        glove_here("info", *arguments)
        return capsys.readouterr().out

    glove_here("vocab", "corpus.txt", "-o", "vocab.txt")
    glove_here("shuffle", "counts.bin", "--format", "stanford", "-o", "records")
    glove_here("train", "counts.bin", *SMALL, "-o", "vectors.vec")
    names = ["vocab.bin", "vocab.txt", "counts.bin", "shuffled.bin", "model.bin", "vectors.vec"]
    facts = {name: json.loads(info(name, "--json")) for name in [*names, "checkpoint.bin", "records"]}
    assert {facts[name]["words"] for name in names} == {Path("vocab.txt").read_text().count("\n")}
    assert (
        facts["records"]["records"] == facts["counts.bin"]["records"] == Path("records").stat().st_size // 16
    )
    assert facts["shuffled.bin"]["shuffled"] and not facts["counts.bin"]["shuffled"]
    assert facts["model.bin"]["dimensions"] == facts["vectors.vec"]["dimensions"] == 8
    assert facts["model.bin"]["costs"] == facts["checkpoint.bin"]["costs"]
    assert facts["vocab.bin"]["corpus"] == [str(Path("corpus.txt").absolute())]
    assert re.search(r"(?s)kind +model\n.*min-count 5.*window-size 15.*seed 1.*iter 2", info("model.bin"))
    Path("prose").write_text("only some words\n")
    assert glove_here("info", "prose", code=1).startswith("prose: is not a native file")


@pytest.mark.parametrize("name", ["", *(name for section in main.COMMANDS.values() for name in section)])
def test_help_has_an_example(glove_here, capsys, name):
    glove_here(*name.split(), "--help")
    assert re.search(rf"(?s)Examples?:.*glove {name}", capsys.readouterr().out)


@pytest.mark.parametrize(
    "option",
    [
        *("--vectorsize 9", "--x-max abc", "--x-max nan", "--eta inf", "--iter -1", "--vector-size 10001"),
        *("--window-size 0", "--window-size 1001", "--min-count -1", "--seed -1", "--threads 0"),
        *("--memory lots", "--memory 1K", "--encoding rot13", "--checkpoint-interval 5", "--format x"),
    ],
)
def test_bad_options_are_usage_errors(glove_here, english, option):
    message = glove_here("run", english, *option.split(), "-o", "out", code=2)
    assert any(word in message for word in option.split())
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "line", ["run -o a.csv", "train -o a.npz", "svd -o a.mtx", "vocab -o a.tsv", "cooccur -o a.vec"]
)
def test_an_extension_of_another_kind_is_refused(glove_here, english, line):
    assert "is not for" in glove_here(*line.split(), english, code=2)


@pytest.mark.parametrize("command", ["run", "train"])
def test_the_words_beside_an_array_never_replace_an_input(glove_here, english, command):
    english.copy("wiki.words.txt")
    assert "both an input and an output" in glove_here(command, "wiki.words.txt", "-o", "wiki.npy", code=2)


def test_a_misspelt_command_gets_a_suggestion(glove_here):
    assert "neighbors" in glove_here("neighbours", code=2)


def test_binary_data_never_reaches_a_terminal(glove_here, english, monkeypatch):
    monkeypatch.setattr(os, "isatty", lambda descriptor: True)
    assert "terminal" in glove_here("vocab", english, code=2)
    assert "no input" in glove_here("shuffle", "-o", "out", code=2)


def test_a_terminal_gets_a_bar_with_rate_time_left_and_cost(staged):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [sys.executable, "-m", "glovetools", "train", "shuffled.bin", "--iter", "100000", "-o", "out"]
    bar, shown = rb"train: +\d+%.*\d:\d\d left, .* records/s, epoch \d+/100000, cost 0\.\d{4}", b""
    with subprocess.Popen(command, stderr=theirs) as process, os.fdopen(ours, "rb", 0) as terminal:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while not re.search(bar, shown) and len(shown) < 3000:
                shown += terminal.read(4096)
        process.kill()
    assert re.search(bar, shown), shown


@pytest.mark.parametrize("slow", [False, True])
def test_a_log_gets_plain_stamped_lines(glove_here, english, capsys, monkeypatch, slow):
    monkeypatch.setattr(progress, "_LINE_INTERVAL", 0 if slow else 1e9)
    glove_here("run", english, *SMALL, "-o", "out")
    *lines, end = (log := capsys.readouterr().err).split("\n")
    assert not end and all(re.fullmatch(STAMPED, line) for line in lines)
    assert re.search(r"train: +\d+% .*records/s, epoch 1/2, cost", log) if slow else len(lines) == 4


def test_a_meter_stops_at_its_total(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LINE_INTERVAL", 0)
    with progress.Lines().meter("train", 10, " records") as meter:
        meter.advance(12)
    assert "train: 100%" in capsys.readouterr().err


def test_quiet_and_report(glove, english):
    result = glove("run", english, *SMALL, "--quiet", "--report", "report.json", "-o", "out")
    assert not result.stdout and not result.stderr
    report = json.loads(Path("report.json").read_text())
    stages = report["stages"]
    assert list(stages) == ["vocab", "cooccur", "shuffle", "train"]
    assert stages["vocab"]["tokens"] == len(english.read_text().split())
    assert stages["cooccur"]["records"] == stages["train"]["records"] > 0
    first, second = stages["train"]["costs"]
    assert first > second > 0
    assert report["peak_memory"] > 10**7 and report["seconds"] >= stages["train"]["seconds"] > 0
    assert (
        glove("run", "absent", "-q", code=1).stderr == "glove run: error: absent: No such file or directory\n"
    )
