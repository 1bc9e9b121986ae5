"""Time two Ray nodes of one core each against two threads, and print the rates that docs/cluster.md uses.

Usage: python scripts/benchmark_cluster.py CORPUS    (on Python 3.14, with the extra `ray`)

Times leave out the start of Python, of Ray's nodes and of the processes that Ray starts for training.
"""

import filecmp
import json
import subprocess
import sys
import tempfile
from pathlib import Path

WIDE = 300  # Dimensions, for the rate of training.
TOKENS, RECORDS, EPOCHS, CORES = 220e9, 100e9, 50, 256  # The job that the manual sizes.
THROUGH_DRIVER = "Counts through the driver, in `cooccur`, `shuffle` and `train`"


def glove(*arguments: object) -> dict:
    command = [sys.executable, "-m", "glovetools", *map(str, arguments), "-q", "--report", "report.json"]
    subprocess.run(command, check=True, cwd=FOLDER, stdin=subprocess.DEVNULL)
    report = json.loads((FOLDER / "report.json").read_text())
    report["hiring"] = report["stages"].get("workers", {}).get("seconds", 0)
    report["seconds"] -= report["hiring"]
    return report


def main(corpus: Path) -> None:
    stages = {
        "vocab": [corpus],
        "cooccur": [corpus, "--vocab", "vocab"],
        "shuffle": ["cooccur"],
        "train": ["shuffle"],
        "run": [corpus],
    }
    on_nodes = ["--cluster", "local:2", "--threads", 1]
    reports = {}
    print("| Command | 2 threads | 2 nodes | Ratio | Ray's start | Same bytes |\n|---|---|---|---|---|---|")
    for stage, inputs in stages.items():
        here = glove(stage, *inputs, "--threads", 2, "-o", stage)["seconds"]
        there = reports[stage] = glove(stage, *inputs, *on_nodes, "-o", "other")
        same = filecmp.cmp(FOLDER / stage, FOLDER / "other", shallow=False)
        start = f"{there['stages']['cluster']['seconds']:.1f} + {there['hiring']:.1f} s"
        times = f"{here:.2f} s | {there['seconds']:.2f} s | {there['seconds'] / here:.2f}"
        print(f"| `{stage}` | {times} | {start} | {'yes' if same else 'NO'} |", flush=True)

    wide = glove("train", "shuffle", *on_nodes, "--vector-size", WIDE, "--iter", 3, "-o", "other")
    tokens, records = reports["vocab"]["stages"]["vocab"]["tokens"], wide["stages"]["train"]["records"]
    size = (FOLDER / "shuffle").stat().st_size
    training = wide["stages"]["train"]["seconds"] - wide["hiring"]
    vocab, cooccur = (tokens / reports[stage]["seconds"] / 2 for stage in ("vocab", "cooccur"))
    driver, train = size / reports["shuffle"]["seconds"], 3 * records / training / 2
    rows = [
        ("`vocab`", vocab, "million tokens/s a core", "T / (rate × C)", TOKENS / CORES),
        ("`cooccur`", cooccur, "million tokens/s a core", "T / (rate × C)", TOKENS / CORES),
        (THROUGH_DRIVER, driver, "MB/s", "3 K / rate", 3 * RECORDS * size / records),
        ("`train`", train, "million records/s a core", "E R / (rate × C)", EPOCHS * RECORDS / CORES),
    ]
    print("\n| Work | Measured rate | Seconds | Hours |\n|---|---|---|---|")
    for work, rate, unit, formula, amount in rows:
        print(f"| {work} | {rate / 1e6:.3g} {unit} | {formula} | {amount / rate / 3600:.2g} |")
    print(f"\n{size / records:.1f} bytes a record")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        FOLDER = Path(name)
        main(Path(sys.argv[1]).absolute())
