"""What the benchmarks share: timing whole processes, Stanford's command lines, and Markdown tables."""

import os
import platform
import re
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from glovetools.models.objectives import TrainOptions
from glovetools.stages.train import Trainer

GLOVE = shlex.quote(str(Path(sys.executable).with_name("glove")))


class Timing(NamedTuple):
    seconds: float
    peak: float  # Megabytes resident in the largest process.
    log: str


def quoted(path):
    return shlex.quote(str(Path(path).resolve()))


def timed(command, folder, repeats=1):
    """Run a shell command in `folder`, and return the run whose time is the median."""
    runs = []
    for _ in range(repeats):
        os.sync()  # So that no run pays for the writes of the one before.
        start = time.perf_counter()
        with subprocess.Popen(
            ["bash", "-o", "pipefail", "-ec", command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            log = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}\n{log}")
        scale = 1 if sys.platform == "darwin" else 1024
        runs.append(Timing(time.perf_counter() - start, usage.ru_maxrss * scale / 2**20, log))
    return statistics.median_low(runs)


def epoch_seconds(counts, job, epochs, **options):
    """Return the mean time of `epochs` epochs in this process, after one that is not timed."""
    trainer = Trainer(counts, TrainOptions.create(iter=1 + epochs, **options), job)
    ends = [time.perf_counter() for _ in trainer.epochs()]
    return (ends[-1] - ends[0]) / epochs


def stanford_commands(binaries, corpus, threads, *, window=15, size=50, epochs=15):
    """Return the four command lines of Stanford's demo, for its programs or for our launchers."""
    where, text = quoted(binaries), quoted(corpus)
    return {
        "vocab": f"{where}/vocab_count -verbose 0 -min-count 5 < {text} > vocab.txt",
        "cooccur": f"{where}/cooccur -verbose 0 -memory 4 -window-size {window} < {text} > cooccurrence.bin",
        "shuffle": f"{where}/shuffle -verbose 0 -memory 4 -seed 1 < cooccurrence.bin > cooccurrence.shuf.bin",
        "train": f"{where}/glove -verbose 0 -x-max 10 -seed 1 "
        f"-threads {threads} -vector-size {size} -iter {epochs}",
    }


def last_cost(log):
    return re.findall(r"cost(?::| of) (\d+\.\d+)", log)[-1]


def machine():
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    version = subprocess.check_output(f"{GLOVE} --version", shell=True, text=True).strip()
    return f"{version}, Python {platform.python_version()}, {(names or [platform.machine()])[0]}"


def heading(*names):
    print(f"\n| {' | '.join(names)} |\n|---|{'--:|' * (len(names) - 1)}")


def row(*cells):
    def show(cell):
        if isinstance(cell, float):
            return f"{cell:,.0f}" if cell >= 100 else f"{cell:.1f}" if cell >= 10 else f"{cell:.2f}"
        return f"{cell:,}" if isinstance(cell, int) else cell

    print(f"| {' | '.join(map(show, cells))} |", flush=True)
