"""Time each stage on 1, 2, 4 and more threads, with the demo settings.

Times are of whole processes, save for the row of one epoch. Of Stanford's programs only the trainer has
threads, and it runs one epoch.
"""

import argparse
import filecmp
import tempfile
from pathlib import Path

from timing import GLOVE, epoch_seconds, heading, machine, quoted, row, stanford_commands, timed

from glovetools import load_counts
from glovetools.runtime.job import Job
from glovetools.runtime.resources import usable_cores


def show(name, seconds):
    row(name, *(f"{time:.3g}" for time in seconds), f"{seconds[0] / seconds[-1]:.1f}x")


def benchmark(options, folder):
    corpus, counts = quoted(options.corpus), options.threads
    print(f"{options.corpus.name}, {options.iter} epochs; {machine()}")
    heading("Seconds on threads", *map(str, counts), "Gain")
    same = True
    for name, arguments in {
        "vocab": corpus,
        "cooccur": f"{corpus} --vocab vocab.bin",
        "shuffle": "cooccur.bin",
        "train": f"shuffle.bin --iter {options.iter}",
        "run": f"{corpus} --iter {options.iter}",
    }.items():
        seconds, first, other = [], folder / f"{name}.bin", folder / "other.bin"
        for threads in counts:
            command = f"{GLOVE} {name} {arguments} --threads {threads} -o {other.name}"
            seconds.append(timed(command, folder, options.repeats if threads > 2 else 1).seconds)
            same &= not first.exists() or filecmp.cmp(first, other, False)
            other.replace(first)
        show(f"`{name}`", seconds)
    loaded = load_counts(folder / "shuffle.bin")
    show("One epoch", [epoch_seconds(loaded.stream(), Job.create(threads), threads) for threads in counts])
    if options.stanford:
        commands = [
            stanford_commands(options.stanford, options.corpus, threads, epochs=1) for threads in counts
        ]
        for name in ("vocab", "cooccur", "shuffle"):
            row(f"Stanford's `{name}`", timed(commands[0][name], folder).seconds, *[""] * len(counts))
        show("Stanford's `train`, one epoch", [timed(each["train"], folder).seconds for each in commands])
    print(f"\nThe same bytes on each number of threads: {same}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--stanford", type=Path, metavar="DIR", help="its four binaries")
    parser.add_argument(
        "--threads", type=int, nargs="+", default=[2**k for k in range(usable_cores().bit_length())]
    )
    parser.add_argument("--iter", type=int, default=15)
    parser.add_argument("--repeats", type=int, default=3, help="on more than 2 threads")
    with tempfile.TemporaryDirectory() as folder:
        benchmark(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
