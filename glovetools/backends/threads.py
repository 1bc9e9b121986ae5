"""Running tiles on this machine's threads."""

import math
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from glovetools._native.trainer import INSTRUCTION_SETS, Kernel, Side, Sweep, Tiles
from glovetools.backends.schedule import Epoch
from glovetools.runtime.errors import ResourceError
from glovetools.runtime.progress import Meter

_WORK_A_CALL = 400_000_000  # Cells times dimensions: some tens of milliseconds.


def instruction_set() -> str:
    """Return the best set that this CPU runs, or the one named by GLOVE_ISA."""
    name = os.environ.get("GLOVE_ISA") or INSTRUCTION_SETS[0]
    if name not in INSTRUCTION_SETS:
        raise ResourceError(f"GLOVE_ISA is {name}, but this CPU runs only {', '.join(INSTRUCTION_SETS)}")
    return name


def run_tiles(
    rule: dict[str, Any], tiles: Tiles, words: Side, contexts: Side, epoch: Epoch, threads: int, meter: Meter
) -> list[float]:
    """Train on every tile of these words and contexts, and return each one's cost."""
    sweep = Sweep(Kernel(instruction_set(), **rule), tiles, words, contexts, epoch)
    quota = math.ceil(_WORK_A_CALL / (rule["size"] + 16) / (1 + rule["unobserved"]))
    lock = threading.Lock()

    def work() -> None:
        scratch = sweep.scratch()
        while (done := sweep.work(scratch, quota)) is not None:
            with lock:
                meter.advance(done)

    threads = min(threads, len(epoch.masks))
    if threads == 1 or rule["exact"]:
        work()
        return list(sweep.costs)
    pool = ThreadPoolExecutor(threads)
    try:
        for future in [pool.submit(work) for _ in range(threads)]:
            future.result()
    finally:
        sweep.cancel()
        pool.shutdown()
    return list(sweep.costs)
