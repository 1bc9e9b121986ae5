"""Filling a matrix of compressed sparse rows, and multiplying by it."""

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


def add_gram_product(
    const Index[::1] bounds,
    const Index[::1] columns,
    const float[::1] values,
    const double[::1] vector,
    double[::1] out,
):
    """Add A'(A vector) to `out`. Each row is used twice while it is in the cache."""
    cdef Py_ssize_t row, k, start, end
    cdef double a, b, c, d
    with nogil:
        for row in range(bounds.shape[0] - 1):
            start, end = bounds[row], bounds[row + 1]
            a = b = c = d = 0  # Four sums, so that no addition waits for the one before.
            for k in range(start, end - 3, 4):
                a += values[k] * vector[columns[k]]
                b += values[k + 1] * vector[columns[k + 1]]
                c += values[k + 2] * vector[columns[k + 2]]
                d += values[k + 3] * vector[columns[k + 3]]
            for k in range(end - (end - start) % 4, end):
                a += values[k] * vector[columns[k]]
            a += b + c + d
            for k in range(start, end):
                out[columns[k]] += a * values[k]
