"""Time each stage and the whole pipe beside Stanford's programs, with the demo settings.

Every time is that of a whole process. Ours is the median of --repeats runs, and Stanford's is one run.
"""

import argparse
import filecmp
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import GLOVE, heading, last_cost, machine, quoted, row, stanford_commands, timed

from glovetools.formats.records import DTYPE


def compare(name, theirs, ours):
    row(name, theirs.seconds, ours.seconds, f"{theirs.seconds / ours.seconds:.1f}x", theirs.peak, ours.peak)


def largest_difference(one, other):
    """Return the largest relative difference of two files of records, which must have the same cells."""
    if one.stat().st_size != other.stat().st_size:
        sys.exit("the counts have different numbers of cells")
    worst = 0.0
    with one.open("rb") as first, other.open("rb") as second:
        while len(a := np.fromfile(first, DTYPE, 1 << 18)):
            b = np.fromfile(second, DTYPE, len(a))
            if (a["row"] != b["row"]).any() or (a["column"] != b["column"]).any():
                sys.exit("the counts have different cells")
            worst = max(worst, np.abs(b["value"] / a["value"] - 1).max())
    return worst


def benchmark(options, folder):
    corpus, shared, epochs = quoted(options.corpus), f"--threads {options.threads}", options.iter
    (launched := folder / "launched").mkdir()

    def ours(command):
        return timed(command, folder, options.repeats)

    def stanford(binaries=options.stanford, **settings):
        return stanford_commands(binaries, options.corpus, options.threads, **{"epochs": epochs} | settings)

    print(f"{options.corpus.name}, {options.threads} threads, {epochs} epochs; {machine()}")
    heading("Stage", "Stanford, s", "glove, s", "Times as fast", "Stanford, MB", "glove, MB")
    stages = {
        "vocab": f"{GLOVE} vocab {corpus} {shared} -o vocab.bin",
        "cooccur": f"{GLOVE} cooccur {corpus} --vocab vocab.bin {shared} -o counts.bin",
        "shuffle": f"{GLOVE} shuffle counts.bin {shared} -o shuffled.bin",
        "train": f"{GLOVE} train shuffled.bin {shared} --iter {epochs} -o ours.txt",
    }
    theirs, mine = {}, {}
    for name, command in stages.items():
        theirs[name], mine[name] = timed(stanford()[name], folder), ours(command)
        compare(f"`{name}`", theirs[name], mine[name])
    whole = theirs["train"]._replace(
        seconds=sum(stage.seconds for stage in theirs.values()),
        peak=max(stage.peak for stage in theirs.values()),
    )
    pipe = f"{GLOVE} vocab {corpus} {shared} | {GLOVE} cooccur {shared} | {GLOVE} shuffle {shared} | "
    compare("The pipe", whole, ours(f"{pipe} {GLOVE} train {shared} --iter {epochs} -o piped.txt"))
    compare("`run`", whole, ours(f"{GLOVE} run {corpus} {shared} --iter {epochs} -o run.txt"))
    call = f"import glovetools, sys; glovetools.run(sys.argv[1], threads={options.threads}, iter={epochs})"
    compare("`glovetools.run`", whole, ours(f"{sys.executable} -c '{call}.save(\"api.txt\")' {corpus}"))
    timed(f"{GLOVE} shims launchers", folder)
    compare("The four launchers", whole, timed("; ".join(stanford(folder / "launchers").values()), launched))
    for name, binaries, size, count in [
        ("300 dimensions", options.stanford, 300, options.iter_300),
        ("against `-Ofast`", options.ofast, 50, options.iter_ofast),
    ]:
        if binaries and count:
            command = f"{GLOVE} train shuffled.bin {shared} --vector-size {size} --iter {count} -o other.txt"
            other = timed(f"{stanford(binaries, size=size, epochs=count)['train']} -save-file other", folder)
            compare(f"`train`, {name}, {count} epochs", other, ours(command))

    heading("`vocab` on", "Seconds", "Against plain text")
    cases = {"plain text": corpus, "`--tokenize --lowercase`": f"{corpus} --tokenize --lowercase"}
    for packer in filter(shutil.which, ["gzip", "zstd", "xz", "bzip2"]):
        timed(f"{packer} -1 < {corpus} > corpus.{packer}", folder)
        cases[packer] = f"corpus.{packer}"
    times = {
        name: ours(f"{GLOVE} vocab {case} {shared} -o other.bin").seconds for name, case in cases.items()
    }
    for name, seconds in times.items():
        row(name, seconds, f"{seconds / times['plain text']:.1f}x")

    timed(
        f"{GLOVE} export vocab.bin -o words.txt; {GLOVE} export counts.bin --format stanford -o cells.bin",
        folder,
    )
    records = folder / "cooccurrence.bin"
    same = [
        filecmp.cmp(folder / "ours.txt", folder / name, False) for name in ("piped.txt", "run.txt", "api.txt")
    ]
    print(f"\nThe same vocabulary: {filecmp.cmp(folder / 'vocab.txt', folder / 'words.txt', False)}")
    size = records.stat().st_size
    print(f"The same {size // 16:,} cells, to {largest_difference(records, folder / 'cells.bin'):.1e}")
    print(f"Size of the counts against Stanford's: {(folder / 'counts.bin').stat().st_size / size:.3f}")
    print(f"The same vectors from files, the pipe, run and Python: {all(same)}")
    print(f"Last cost: Stanford {last_cost(theirs['train'].log)}, glove {last_cost(mine['train'].log)}")
    if options.keep:
        shutil.copy(folder / "vectors.txt", options.keep / "stanford.txt")
        shutil.copy(folder / "ours.txt", options.keep / "glove.txt")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--stanford", type=Path, required=True, metavar="DIR", help="its four binaries")
    parser.add_argument("--ofast", type=Path, metavar="DIR", help="the same, built with -Ofast")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--iter", type=int, default=15, help="epochs at 50 dimensions")
    parser.add_argument("--iter-300", type=int, default=0, help="epochs at 300 dimensions")
    parser.add_argument("--iter-ofast", type=int, default=15, help="epochs against --ofast")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a folder for both sets of vectors")
    with tempfile.TemporaryDirectory() as folder:
        benchmark(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
