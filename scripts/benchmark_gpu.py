"""Time `train` on the GPU beside the CPU and Stanford's trainer, both on every core.

Rates leave out loading and the first epoch. Whole processes have 15 epochs and write text vectors.
Stanford's run --iter-stanford epochs, and its rate includes its start.
"""

import argparse
import filecmp
import json
import tempfile
import time
from pathlib import Path
from unittest import mock

from timing import GLOVE, epoch_seconds, heading, machine, quoted, row, stanford_commands, timed

from glovetools import load, load_counts
from glovetools.backends import gpu
from glovetools.formats.evaluation_sets import Analogies, read_set
from glovetools.runtime.job import Job
from glovetools.vectors.evaluation import score_analogies, score_similarities

CASES = [("glove", 50), ("glove", 300), ("sgns", 100)]


def rate(counts, device, epochs, **options):
    """Return millions of records a second."""
    return counts.records / epoch_seconds(counts.stream(), Job.create(device=device), epochs, **options) / 1e6


def streamed_rate(counts, **options):
    """Act as on a card with 1 GB beside the model, and then no room to keep any records."""
    with mock.patch.object(gpu, "require_room", lambda layout, size, shared, work=0: 0 if work else 1 << 30):
        return rate(counts, "cuda", 5, **options)


def copy_bandwidth():
    """Return the bytes a second that a copy within the card reads and writes."""
    import cupy

    size, repeats = 1 << 30, 20
    source, target = cupy.cuda.alloc(size), cupy.cuda.alloc(size)
    start = time.perf_counter()
    for _ in range(repeats):
        target.copy_from_device(source, size)
    cupy.cuda.Device().synchronize()
    return 2 * size * repeats / (time.perf_counter() - start)


def mean_score(path, sets):
    vectors = load(path)
    scores = [
        (score_analogies if isinstance(data, Analogies) else score_similarities)(vectors, data)
        for data in sets
    ]
    return f"{sum(score.score for score in scores) / len(scores):.1f}" if sets else ""


def benchmark(options, folder):
    job, sets, corpus = Job.create(device="cuda"), list(map(read_set, options.sets)), quoted(options.corpus)
    timed(f"{GLOVE} vocab {corpus} | {GLOVE} cooccur | {GLOVE} shuffle -o s.bin", folder)
    counts, bandwidth = load_counts(folder / "s.bin"), copy_bandwidth()
    print(f"{options.corpus.name}, {job.threads} threads; {machine()}")
    print(f"{job.card}, which copies {bandwidth / 1e12:.2f} TB/s")
    if options.stanford:
        timed(
            f"{GLOVE} vocab {corpus} -o vocab.txt; {GLOVE} export s.bin --format stanford -o cells.bin",
            folder,
        )
        timed(
            f"{quoted(options.stanford)}/shuffle -verbose 0 -memory 4 < cells.bin > cooccurrence.shuf.bin",
            folder,
        )

    heading(
        "Million records a second", "GPU", "Streamed", "Of bandwidth", "CPU", "Ratio", "Stanford", "Ratio"
    )
    for objective, size in CASES:
        chosen = {"objective": objective, "vector_size": size}
        card, cpu, theirs = rate(counts, "cuda", 10, **chosen), rate(counts, "cpu", 3, **chosen), ["", ""]
        if options.stanford and objective == "glove":
            command = stanford_commands(
                options.stanford, options.corpus, job.threads, size=size, epochs=options.iter_stanford
            )
            stanford = counts.records * options.iter_stanford / timed(command["train"], folder).seconds / 1e6
            theirs = [stanford, f"{card / stanford:.0f}x"]
        # A record reads and writes two rows, each with two lanes for biases and three accumulators.
        share = f"{card * 1e6 * 16 * (size + 5) / bandwidth:.0%}" if objective == "glove" else ""
        row(
            f"`{objective}`, {size}",
            card,
            streamed_rate(counts, **chosen),
            share,
            cpu,
            f"{card / cpu:.1f}x",
            *theirs,
        )

    heading("Whole process", "GPU, s", "CPU, s", "GPU's cost", "CPU's cost", "GPU's score", "CPU's score")
    for objective, size in CASES:
        cells = []
        for device in ("cuda", "cpu"):
            command = f"{GLOVE} train s.bin --objective {objective} --vector-size {size} --device {device}"
            seconds = timed(f"{command} -o {device}.txt --report r.json", folder).seconds
            cost = json.loads((folder / "r.json").read_text())["stages"]["train"]["costs"][-1]
            cells.append((seconds, f"{cost:.6f}", mean_score(folder / f"{device}.txt", sets)))
        row(f"`train`, `{objective}`, {size}", *(cell for pair in zip(*cells, strict=True) for cell in pair))
    runs = (
        f"{GLOVE} run {corpus} --objective sgns --vector-size 100 --device {device} -o run-{device}.txt"
        for device in ("cuda", "cpu")
    )
    row("`run`, `sgns`, 100", *(timed(command, folder).seconds for command in runs), *[""] * 4)
    same = filecmp.cmp(folder / "cuda.txt", folder / "run-cuda.txt", False)
    print(f"\nThe same bytes from two runs on the GPU: {same}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sets", nargs="*", help="evaluation sets, whose mean score is shown")
    parser.add_argument("--stanford", type=Path, metavar="DIR", help="its four binaries")
    parser.add_argument("--iter-stanford", type=int, default=2)
    with tempfile.TemporaryDirectory() as folder:
        benchmark(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
