"""Buffers kept in memory up to a budget, and in one nameless temporary file past it."""

import os
import threading
import weakref
from collections.abc import Buffer, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from glovetools._native.buffers import allocate


@dataclass(frozen=True, slots=True)
class OnDisk:
    """Where a buffer lies in a file."""

    offset: int
    size: int

    def __len__(self) -> int:
        return self.size


type Handle = memoryview | OnDisk
type _Batch = tuple[Handle, Sequence[int]]


class Spool:
    """Safe for threads. The file has no name, so nothing is left behind, even after SIGKILL."""

    def __init__(self, budget: int, folder: Path | None) -> None:
        self.spilled = 0
        self.descriptor = -1
        self._room = budget
        self._folder = folder
        self._lock = threading.Lock()

    def put(self, data: Buffer) -> Handle:
        """Keep `data`, which the caller must not change afterwards."""
        view = memoryview(data).cast("B")
        with self._lock:
            if len(view) <= self._room:
                self._room -= len(view)
                return view
            if self.descriptor < 0:
                self._open()
            handle = OnDisk(self.spilled, len(view))
            self.spilled += len(view)
        done = 0
        try:
            while done < len(view):
                done += os.pwrite(self.descriptor, view[done:], handle.offset + done)
        except OSError as error:
            reason = f"{error.strerror} for temporary files; free some space or pass another --temp-dir"
            raise OSError(error.errno, reason, str(self._folder)) from None
        return handle

    def _open(self) -> None:
        import tempfile

        self._folder = self._folder or Path(tempfile.gettempdir())
        with tempfile.TemporaryFile(dir=self._folder) as file:
            self.descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.descriptor)

    def read_into(self, view: memoryview, handle: Handle, start: int = 0) -> None:
        """Fill `view` from a kept buffer, beginning at its byte `start`."""
        if isinstance(handle, memoryview):
            view[:] = handle[start : start + len(view)]
            return
        done = 0
        while done < len(view):
            done += os.preadv(self.descriptor, [view[done:]], handle.offset + start + done)

    def get(self, handle: Handle) -> memoryview:
        if isinstance(handle, memoryview):
            return handle
        self.read_into(view := allocate(handle.size), handle)
        return view


class Buckets:
    """The middle of an external distribution sort: batches go in, and buckets come out."""

    def __init__(self, count: int, spool: Spool) -> None:
        self.count = count
        self.spool = spool
        self._batches: list[_Batch] = []

    def add(self, data: Buffer, bounds: Sequence[int]) -> None:
        """Keep a batch whose bytes `bounds[k]` to `bounds[k + 1]` belong to bucket k."""
        self._batches.append((self.spool.put(data), bounds))

    def size(self, bucket: int) -> int:
        return sum(bounds[bucket + 1] - bounds[bucket] for _, bounds in self._batches)

    def largest(self) -> int:
        return max(map(self.size, range(self.count)))

    def __bool__(self) -> bool:
        return bool(self._batches)

    def get(self, bucket: int) -> memoryview:
        """Join a bucket's pieces in the order in which they were added."""
        return self._join(bucket, self._batches)

    def stream(self, bucket: int, size: int) -> Iterator[memoryview]:
        """Yield a bucket's pieces, joined into about `size` bytes at a time."""
        first = total = 0
        for last, (_, bounds) in enumerate(self._batches, 1):
            total += bounds[bucket + 1] - bounds[bucket]
            if total >= size or last == len(self._batches):
                yield self._join(bucket, self._batches[first:last])
                first, total = last, 0

    def _join(self, bucket: int, batches: list[_Batch]) -> memoryview:
        joined, done = allocate(sum(bounds[bucket + 1] - bounds[bucket] for _, bounds in batches)), 0
        for handle, bounds in batches:
            size = bounds[bucket + 1] - bounds[bucket]
            self.spool.read_into(joined[done : done + size], handle, bounds[bucket])
            done += size
        return joined
