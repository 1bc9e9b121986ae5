"""Zeroed memory that goes back to the system as soon as it is dropped."""

import contextlib
import mmap

_HUGE_PAGE = 2 << 20
_SMALL = 128 << 10


def allocate(size: int) -> memoryview:
    """Return `size` zero bytes. Large buffers take memory only where they are touched."""
    if size < _SMALL:
        return memoryview(bytearray(size))
    whole_pages = size // _HUGE_PAGE * _HUGE_PAGE
    try:
        # Linux aligns a mapping to huge pages when its length is a multiple of theirs.
        mapping = mmap.mmap(-1, whole_pages + _HUGE_PAGE if whole_pages else size, flags=mmap.MAP_PRIVATE)
    except OSError:
        raise MemoryError from None
    if whole_pages and hasattr(mmap, "MADV_HUGEPAGE"):
        with contextlib.suppress(OSError):
            mapping.madvise(mmap.MADV_HUGEPAGE, 0, whole_pages)
    return memoryview(mapping)[:size]
