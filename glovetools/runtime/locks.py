"""Locks that die with their process."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from glovetools.runtime.errors import ResourceError


@contextlib.contextmanager
def exclusive(lock: Path, name: object) -> Iterator[None]:
    """Hold the file `lock`, or say at once that `name` is in use. A stale file holds nobody up."""
    while True:
        with lock.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ResourceError(f"{name}: is in use by another job; wait for it to end") from None
            if os.fstat(file.fileno()).st_nlink:  # Or else its last holder has just removed it.
                try:
                    yield
                finally:
                    lock.unlink(missing_ok=True)
                return
