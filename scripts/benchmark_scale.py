"""Measure time and memory as a generated corpus grows, and under a tight --memory on a real one.

A billion tokens need about 30 GB in $TMPDIR.
"""

import argparse
import filecmp
import json
import sys
import tempfile
from pathlib import Path

from timing import GLOVE, heading, machine, quoted, row, timed

GENERATE = f"{sys.executable} {quoted(Path(__file__).with_name('generate_corpus.py'))}"


def stages(corpus, epochs):
    return {
        "vocab": f"vocab {corpus} --max-vocab 1000000",
        "cooccur": f"cooccur {corpus} --vocab vocab.bin",
        "shuffle": "shuffle cooccur.bin",
        "train": f"train shuffle.bin --iter {epochs}",
    }


def measure(name, arguments, folder, shared):
    """Return a stage's timing, and the figures of its report."""
    timing = timed(f"{GLOVE} {arguments} {shared} -o {name}.bin --report report.json", folder)
    return timing, json.loads((folder / "report.json").read_text())["stages"]


def growth(options, folder):
    print(f"\nGenerated text, --memory {options.memory}. Nanoseconds of the whole process, and peak MB.")
    heading(
        "Tokens", "Words", "Records", "`vocab`, a token", "`cooccur`, a token", "`shuffle`, a record",
        f"`train`, a record of {options.iter} epochs", "Counts, MB", "Temporary, MB",
    )  # fmt: skip
    for tokens in map(int, options.tokens):
        timed(f"{GENERATE} {tokens} > corpus.txt", folder)
        cells, report = [], {}
        for name, arguments in stages("corpus.txt", options.iter).items():
            shared = f"--threads {options.threads} --memory {options.memory}"
            timing, figures = measure(name, arguments, folder, shared)
            report |= figures
            units = {"shuffle": 1, "train": options.iter}.get(name, 0) * figures[name].get(
                "records", 0
            ) or tokens
            cells.append(f"{timing.seconds / units * 1e9:.1f} ({timing.peak:,.0f})")
        sizes = (folder / "cooccur.bin").stat().st_size >> 20, report["cooccur"]["temporary_bytes"] >> 20
        row(tokens, report["vocab"]["words"], report["cooccur"]["records"], *cells, *sizes)


def tight(options, folder):
    print(f"\n{options.corpus.name} and distinct tokens, with --memory {options.tight}.")
    heading("Stage", "Seconds", "Peak MB", "Temporary, MB", "Seconds with 4G", "The same bytes")
    corpus = quoted(options.corpus)
    timed("seq 30000000 > distinct.txt", folder)
    cases = stages(corpus, 3) | {
        "run": f"run {corpus} --iter 3",
        "distinct": "vocab distinct.txt --min-count 1",
    }
    for name, arguments in cases.items():
        free, _ = measure(name, arguments, folder, f"--threads {options.threads} --memory 4G")
        timing, figures = measure(
            "tight", arguments, folder, f"--threads {options.threads} --memory {options.tight}"
        )
        temporary = sum(stage.get("temporary_bytes", 0) for stage in figures.values()) >> 20
        same = filecmp.cmp(folder / f"{name}.bin", folder / "tight.bin", False)
        label = "`vocab`, 30 million distinct" if name == "distinct" else f"`{name}`"
        row(label, timing.seconds, timing.peak, temporary, free.seconds, "yes" if same else "NO")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", help="real text, for the tight budget")
    parser.add_argument("--tokens", type=float, nargs="*", default=[17e6, 170e6, 1e9])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--iter", type=int, default=2)
    parser.add_argument("--memory", default="4G")
    parser.add_argument("--tight", default="256M")
    options = parser.parse_args()
    print(machine())
    for part in [tight] * bool(options.corpus) + [growth] * bool(options.tokens):
        with tempfile.TemporaryDirectory() as folder:
            part(options, Path(folder))


if __name__ == "__main__":
    main()
