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
    seconds = {stage: report["seconds"] * 1e6 for stage, report in reports.items()}
    print(f"""
| Symbol | Rate | Measured |
|---|---|---|
| `v` | tokens a second a core, `vocab` | {tokens / seconds["vocab"] / 2:.1f} million |
| `c` | tokens a second a core, `cooccur` | {tokens / seconds["cooccur"] / 2:.1f} million |
| `t` | records a second a core, `train` at {WIDE} dimensions | {3 * records / training / 2e6:.1f} million |
| `d` | counts through the driver, `shuffle` | {size / seconds["shuffle"]:.0f} MB/s |
| `b` | bytes of counts a record | {size / records:.1f} |""")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        FOLDER = Path(name)
        main(Path(sys.argv[1]).absolute())
