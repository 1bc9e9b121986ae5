"""How many cores and how much memory this process may use."""

import contextlib
import math
import os
import re
import resource
import sys
from collections.abc import Iterator
from pathlib import Path

from glovetools.runtime.errors import OptionError

_UNITS = "KMGT"


def parse_size(text: str) -> int:
    """Read `512M`, `4G` or `1.5GiB`. A number alone means gigabytes, as in Stanford's tools."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([KMGT])(?:I?B)?)?\s*", text.upper())
    if not match:
        raise OptionError(f"{text!r} is not a size; write it as 512M or 4G")
    return int(float(match[1]) * 1024 ** (_UNITS.index(match[2] or "G") + 1))


def format_size(size: float) -> str:
    """Write a size as `parse_size` reads it, rounded up."""
    power = min(max(int(math.log(max(size, 1), 1024)), 1), len(_UNITS))
    return f"{math.ceil(size / 1024**power * 10) / 10:g}{_UNITS[power - 1]}"


def _control_folders(controller: str, root: Path) -> Iterator[Path]:
    """Yield this process's control groups and their ancestors, whose limits hold too."""
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                for folder in (group, *group.parents):
                    yield root / "sys/fs/cgroup" / controllers / folder


def _numbers(folder: Path, *names: str) -> list[int]:
    """Read the positive numbers in some control files. `max` and -1 mean no limit."""
    words: list[str] = []
    for name in names:
        with contextlib.suppress(OSError):
            words += (folder / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]


def usable_cores(root: Path = Path("/")) -> int:
    """Count the cores in the affinity mask, capped by a container's quota."""
    cores = os.process_cpu_count() or 1
    for folder in _control_folders("cpu", root):
        match _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                cores = min(cores, math.ceil(quota / period))
    return cores


def usable_memory(root: Path = Path("/")) -> int:
    """Return the least of the machine's memory, a container's limit and `ulimit`."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            limits.append(limit)
    for folder in _control_folders("memory", root):
        limits += _numbers(folder, "memory.max", "memory.high", "memory.limit_in_bytes")
    return min(limits)


def peak_memory() -> int:
    """Return this process's peak resident memory in bytes."""
    with contextlib.suppress(OSError):  # On Linux, getrusage also counts the process that started this one.
        if match := re.search(rb"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_bytes()):
            return int(match[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
