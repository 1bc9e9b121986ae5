"""Kill `glove run --work-dir` with SIGKILL at random moments, and check what each kill leaves.

After a kill, every file under an output's name must be whole. The same command again must end with the
bytes of an unbroken run, and leave no draft or lock. Each round aims at one stage, as stages differ
greatly in length.
"""

import argparse
import contextlib
import io
import itertools
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from multiprocessing.process import BaseProcess
from pathlib import Path

from glovetools.cli.main import glove, outcome, run_program

COMMAND = (
    "run corpus.txt --work-dir work --checkpoint-interval 0 --iter 4 --vector-size 16 --window-size 5"
    " --min-count 2 --memory 1M --temp-dir temp --threads 2 --quiet -o vectors.txt"
)
# The file whose arrival ends each stage.
STAGES = {
    "vocab": Path("work/vocab.bin"),
    "cooccur": Path("work/counts.bin"),
    "shuffle": Path("work/shuffled.bin"),
    "first epoch": Path("work/checkpoint.bin"),
    "later epochs and output": Path("vectors.txt"),
}
OLD = b"yesterday's vectors\n"


def _job() -> None:
    sys.argv = ["glove", *COMMAND.split()]
    run_program(glove, "glove")


def start() -> BaseProcess:
    """Fork the job, so that no round is spent on starting Python."""
    (process := multiprocessing.get_context("fork").Process(target=_job)).start()
    return process


def files() -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def has_ended(stage: str) -> bool:
    return STAGES[stage].exists() and STAGES[stage].stat().st_size != len(OLD)


def wait_for(stage: str, process: BaseProcess) -> float:
    while process.is_alive() and not has_ended(stage):
        time.sleep(0.0005)
    return time.monotonic()


def reset() -> None:
    shutil.rmtree("work", ignore_errors=True)
    Path("vectors.txt").write_bytes(OLD)


def require(condition: object, fault: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {fault}; see {Path.cwd()}")


def finish(process: BaseProcess) -> None:
    process.join()
    require(process.exitcode == 0, f"the job exited with {process.exitcode}")


def check_remains(expected: dict[Path, bytes]) -> None:
    for path, data in files().items():
        if path == STAGES["first epoch"]:  # It may be of any epoch.
            with contextlib.redirect_stdout(io.StringIO()):
                message = outcome(lambda: glove.main(["info", "work/checkpoint.bin"], standalone_mode=False))[
                    1
                ]
            require(message is None, str(message))
        elif not path.name.startswith("."):
            require(data in (expected.get(path), OLD), f"{path} is partial")


def kill_rounds(kills: int, dice: random.Random) -> Counter[str]:
    """Return how many kills landed in each stage."""
    reset()
    process, began = start(), time.monotonic()
    ends = [wait_for(stage, process) for stage in STAGES]
    finish(process)
    expected, landed, names = files(), Counter(dict.fromkeys(STAGES, 0)), list(STAGES)
    lengths = [end - begin for begin, end in itertools.pairwise([began, *ends])]
    for aim in itertools.cycle(range(len(STAGES))):
        if landed.total() == kills:
            break
        reset()
        process = start()
        if aim:
            wait_for(names[aim - 1], process)
        time.sleep(dice.uniform(0, lengths[aim]))
        process.kill()
        process.join()
        require(process.exitcode in (0, -9), f"the job exited with {process.exitcode}")
        if process.exitcode == 0:  # Too late: it does not count.
            lengths[aim] *= 0.8
            continue
        landed[next((stage for stage in STAGES if not has_ended(stage)), names[-1])] += 1
        check_remains(expected)
        finish(start())
        after = files()
        wrong = [
            str(path) for path in after.keys() | expected.keys() if after.get(path) != expected.get(path)
        ]
        require(not wrong, f"after a rerun, these differ from an unbroken run's: {', '.join(wrong)}")
    return landed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    dice, folder = random.Random(arguments.seed), tempfile.mkdtemp(prefix="glove-kill-")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    glove.get_command(None, "run")  # type: ignore[arg-type]
    with contextlib.chdir(folder):
        Path("temp").mkdir()
        lines = (" ".join(f"w{int(3000 ** dice.random())}" for _ in range(40)) for _ in range(2000))
        Path("corpus.txt").write_text("\n".join(lines))
        landed = kill_rounds(arguments.kills, dice)
    shutil.rmtree(folder)
    for stage, count in landed.items():
        print(f"{count:4} in {stage}")
    print(f"{landed.total()} kills: no partial file, and every rerun gave the bytes of an unbroken run")


if __name__ == "__main__":
    main()
