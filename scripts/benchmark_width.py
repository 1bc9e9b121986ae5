"""Time the cases that are not the headline: small input, line lengths, windows, sizes and kernels."""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import GLOVE, epoch_seconds, heading, machine, quoted, row, stanford_commands, timed

import glovetools
from glovetools._native.trainer import INSTRUCTION_SETS
from glovetools.formats.vocabulary import Vocabulary
from glovetools.runtime.job import Job

HOT_ROWS = 32  # Of words and of contexts: 20 kB in all at 50 dimensions.
# Runs a command, and prints the share of its processor time that the main thread took.
MAIN_SHARE = """
import sys, time
from glovetools.cli.main import glove
glove.main(sys.argv[1:], standalone_mode=False)
print(time.thread_time() / time.process_time(), file=sys.stderr)
"""


def small_corpus(options, folder):
    heading("The first megabyte", "Stanford, s", "glove, s", "Times as fast")
    timed(f"head -c 1000000 {quoted(options.corpus)} | sed '$ s/ [^ ]*$//' > small.txt", folder)
    commands = stanford_commands(options.stanford, folder / "small.txt", options.threads)
    theirs = {name: timed(command, folder).seconds for name, command in commands.items()}
    ours = {
        "vocab": "vocab small.txt -o v.bin",
        "cooccur": "cooccur --vocab v.bin -o c.bin",
        "shuffle": "shuffle c.bin -o s.bin",
        "train": "train s.bin -o small.vec",
        "run": "run small.txt -o small.vec",
    }
    for name, arguments in ours.items():
        seconds = timed(f"{GLOVE} {arguments} --threads {options.threads}", folder, 5).seconds
        other = theirs.get(name, sum(theirs.values()))
        row(f"`{name}`", other, seconds, f"{other / seconds:.1f}x")


def counting(options, folder):
    heading("Corpus", "`vocab`, s", "`cooccur`, s", "Records")
    corpus, shared = quoted(options.corpus), f"--threads {options.threads}"
    timed(f"tr '\\n' ' ' < {corpus} > one.txt; fmt -s -w 40 {corpus} > short.txt", folder)
    for name, text, window in [
        ("One line", "one.txt", 15),
        ("Lines of 40 bytes", "short.txt", 15),
        ("Window 2", corpus, 2),
        ("Window 50", corpus, 50),
        ("As it is", corpus, 15),
    ]:
        vocab = timed(f"{GLOVE} vocab {text} {shared} -o v.bin", folder, 3)
        arguments = f"--vocab v.bin --window-size {window} {shared} -o c.bin --report r.json"
        cooccur = timed(f"{GLOVE} cooccur {arguments}", folder, 3)
        records = json.loads((folder / "r.json").read_text())["stages"]["cooccur"]["records"]
        row(name, vocab.seconds, cooccur.seconds, records)
    timed(f"{GLOVE} shuffle c.bin -o s.bin", folder)


def in_cache(stream):
    """Return the same records, moved onto so few rows that they stay in the first-level cache."""
    size = HOT_ROWS * stream.layout.groups
    layout = replace(stream.layout, rows=size, columns=size)

    def fold(strip):
        data = np.array(strip.data)
        for start in strip.bounds[:-1]:
            runs, cells = data[start : start + 8].view(np.uint32).tolist()
            ids = data[start + 8 + 4 * cells :][: 4 * runs + 2 * cells].view(np.uint16)
            ids[: 2 * runs : 2] = np.arange(runs) % HOT_ROWS
            ids[2 * runs :] %= HOT_ROWS
        return layout.strip(data.data, strip.group)

    vocabulary = Vocabulary.from_words(map(str, range(size)))
    return replace(stream, vocabulary=vocabulary, layout=layout, strips=map(fold, stream.strips))


def kernels(options, folder):
    heading("Kernel", "Dimensions", "Seconds an epoch", "Nanoseconds a record on each thread")
    counts, best = glovetools.load_counts(folder / "s.bin"), INSTRUCTION_SETS[0]
    cases = [(best, size, False) for size in (25, 50, 100, 200, 300, 1000)]
    cases += [(best, 50, True)] + [(name, 50, False) for name in INSTRUCTION_SETS[1:]]
    for name, size, hot in cases:
        os.environ["GLOVE_ISA"] = name
        stream = in_cache(counts.stream()) if hot else counts.stream()
        seconds = epoch_seconds(
            stream, Job.create(options.threads), 3 if size <= 100 else 1, vector_size=size
        )
        row(name + ", rows in L1" * hot, size, seconds, seconds * options.threads / counts.records * 1e9)
    del os.environ["GLOVE_ISA"]


def outputs(options, folder):
    heading("Case", "Seconds", "Main thread's share of processor time")
    corpus, shared = quoted(options.corpus), f"--threads {options.threads}"
    (folder / "share.py").write_text(MAIN_SHARE)
    for name, arguments in {
        "`vocab`": f"vocab {corpus} -o v.bin",
        "`cooccur`": "cooccur --vocab v.bin -o c.bin",
        "`shuffle`": "shuffle c.bin -o s.bin",
        "`train` to a native model": "train s.bin -o m.bin",
        "`train` to text": "train s.bin -o m.txt",
        "`train --checkpoint`": "train s.bin -o m.txt --checkpoint m.ckpt",
    }.items():
        timing = timed(f"rm -f m.ckpt; {sys.executable} share.py {arguments} {shared} -q", folder, 3)
        row(name, timing.seconds, f"{float(timing.log):.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--stanford", type=Path, required=True, metavar="DIR", help="its four binaries")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    print(f"{options.corpus.name}, {options.threads} threads; {machine()}")
    with tempfile.TemporaryDirectory() as folder:
        for part in (small_corpus, counting, outputs, kernels):  # The last needs memory in this process.
            part(options, Path(folder))


if __name__ == "__main__":
    main()
