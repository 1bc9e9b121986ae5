"""Filling a matrix of compressed sparse rows."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from tile cimport Record

ctypedef fused Index:
    int32_t
    int64_t


def place(const uint8_t[::1] records, Index[::1] cursors, Index[::1] columns, float[::1] values):
    """Put each record at its row's cursor, and move that on. The caller has counted room for them all."""
    cdef const Record *record = <const Record *>&records[0]
    cdef size_t _
    cdef Index at
    with nogil:
        for _ in range(records.shape[0] // sizeof(Record)):
            at = cursors[record.row - 1]
            cursors[record.row - 1] = at + 1
            columns[at], values[at] = record.column - 1, record.value
            record += 1
