"""What a job may use and whom it tells. Nothing here changes a result, save for the kind of processor."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from glovetools.runtime.errors import OptionError, ResourceError, check_choice, check_range
from glovetools.runtime.progress import Progress
from glovetools.runtime.resources import format_size, usable_cores, usable_memory

if TYPE_CHECKING:
    from glovetools.runtime.cluster import Cluster

DEVICES = ("cpu", "cuda")
MAX_THREADS = 1024
MIN_MEMORY = 1 << 20
_DEFAULT_MEMORY = 4 << 30
# Needs this small are covered by the 100 MB that a process may use beyond its budget.
_ALLOWANCE = 16 << 20


@dataclass(frozen=True)
class Job:
    threads: int
    memory: int  # Buffers spill to disk past this.
    ceiling: int  # What cannot spill is refused past this.
    temp_dir: Path | None
    progress: Progress
    report: dict[str, Any] = field(default_factory=dict)
    cluster: Cluster | None = None  # Set by `connection.on_cluster`.
    card: str | None = None  # The name of the GPU to train on.

    @classmethod
    def create(
        cls,
        threads: int | None = None,
        memory: int | None = None,
        temp_dir: str | os.PathLike[str] | None = None,
        progress: Progress | None = None,
        device: str = "cpu",
    ) -> Self:
        """Fill in defaults from the limits of this process."""
        if threads is not None:
            check_range("threads", threads, 1, MAX_THREADS)
        if memory is not None and memory < MIN_MEMORY:
            raise OptionError(f"--memory must be at least {format_size(MIN_MEMORY)}")
        if temp_dir is not None and not (Path(temp_dir).is_dir() and os.access(temp_dir, os.W_OK)):
            raise ResourceError(f"{temp_dir}: --temp-dir is not a folder that can be written to")
        check_choice("device", device, DEVICES)
        card = None
        if device == "cuda":
            from glovetools.runtime.cuda import card_name

            card = card_name()
        usable = usable_memory()
        return cls(
            threads=threads or usable_cores(),
            # A quarter, because the four stages of a pipe run at once.
            memory=min(memory, usable * 3 // 4) if memory else min(_DEFAULT_MEMORY, usable // 4),
            ceiling=min(memory or usable, usable),
            temp_dir=None if temp_dir is None else Path(temp_dir),
            progress=progress or Progress(),
            card=card,
        )

    def finished(self, stage: str, start: float, summary: str, **figures: Any) -> None:
        """Report a stage that began at `time.monotonic()` = `start`."""
        seconds = time.monotonic() - start
        self.report[stage] = {"seconds": seconds, **figures}
        self.progress.note(f"{stage}: {summary} in {seconds:.1f} s")

    def share(self, fraction: float) -> Self:
        """Return this job with a part of its buffers, for a stage that runs beside another."""
        return replace(self, memory=int(self.memory * fraction))

    def require(self, size: int, what: str) -> None:
        """Refuse `what` now if its `size` bytes cannot be had."""
        if size <= max(self.ceiling, _ALLOWANCE):
            return
        usable = usable_memory()
        if size <= usable:
            advice = f"--memory is {format_size(self.ceiling)}; raise it to {format_size(size)} or more"
        else:
            advice = f"this process may use only {format_size(usable)}"
        raise ResourceError(f"{what} needs {format_size(size)} of memory ({size} bytes), but {advice}")

    def width(self, size: int, budget: int) -> int:
        """Count the threads that fit `budget` if each holds `size` bytes."""
        return max(1, min(self.threads, max(budget, _ALLOWANCE) // max(size, 1)))

    def map[T, R](
        self, function: Callable[[T], R], items: Iterable[T], threads: int | None = None
    ) -> Iterator[R]:
        """Apply `function` on threads, in order, reading only a little ahead."""
        threads = threads or self.threads
        if threads == 1:
            yield from map(function, items)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            yield from pool.map(function, items, buffersize=threads + 1)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
