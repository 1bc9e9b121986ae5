"""Files that every node of a cluster must see."""

import os
from pathlib import Path
from typing import NamedTuple, Self

from xxhash import xxh3_64_intdigest

from glovetools.runtime.errors import ResourceError

_END = 4096


def stamp(descriptor: int) -> int:
    """Hash a file's size and its two ends. A native file's end holds a checksum of all of it."""
    size = os.fstat(descriptor).st_size
    ends = os.pread(descriptor, _END, 0) + os.pread(descriptor, _END, max(size - _END, 0))
    return xxh3_64_intdigest(ends, size)


class SharedFile(NamedTuple):
    path: str
    stamp: int

    @classmethod
    def of(cls, path: str, descriptor: int | None = None) -> Self:
        """Describe a file as this machine sees it, or as it is open at `descriptor`."""
        if descriptor is None:
            with Path(path).open("rb") as file:
                return cls.of(path, file.fileno())
        os.close(os.dup(descriptor))  # On NFS, closing is what sends writes to the server.
        return cls(str(Path(path).absolute()), stamp(descriptor))

    def open(self) -> int:
        """Open the file on a node, and return its descriptor."""
        try:
            descriptor = os.open(self.path, os.O_RDONLY)
        except OSError as error:
            raise self._unseen(f"cannot read it ({error.strerror})") from None
        if stamp(descriptor) != self.stamp:
            os.close(descriptor)
            raise self._unseen("has another file by this name")
        return descriptor

    def _unseen(self, why: str) -> ResourceError:
        return ResourceError(f"{self.path}: the node {os.uname().nodename} {why}; put it on shared storage")
