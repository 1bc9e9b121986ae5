"""Loops over buffers of Stanford's 16-byte records."""

from libc.float cimport FLT_MAX, FLT_MIN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from bits cimport load64, lowest_bit, mix, random_below, substream
from tile cimport Cell, Record, Run, Tile, build_strip, group_size, tile_at, tile_size

from array import array

from glovetools._native.buffers import allocate

cdef enum:
    DIGIT = 11  # Bits sorted in one pass.


cdef inline Record *first(const uint8_t[::1] data) noexcept nogil:
    return <Record *>&data[0]


cdef inline size_t length(const uint8_t[::1] data) noexcept nogil:
    return data.shape[0] // sizeof(Record)


def find_bad(const uint8_t[::1] data, int32_t rows, int32_t columns):
    """Return the index of the first record with an id or a value out of range, or -1."""
    cdef const Record *records = first(data)
    cdef Py_ssize_t k, found = -1
    with nogil:
        for k in range(<Py_ssize_t>length(data)):
            if not (
                1 <= records[k].row <= rows
                and 1 <= records[k].column <= columns
                and FLT_MIN <= records[k].value <= FLT_MAX
            ):
                found = k
                break
    return found


def asymmetry(const uint8_t[::1] data):
    """Return a hash whose sum over a matrix's records, modulo 2**64, is zero if it is symmetric."""
    cdef const Record *records = first(data)
    cdef uint64_t total = 0, row, column, hash
    cdef double value
    cdef size_t k
    with nogil:
        for k in range(length(data)):
            row, column, value = records[k].row, records[k].column, <float>records[k].value
            hash = mix(mix(min(row, column), max(row, column)), load64(&value))
            total += hash * ((row > column) - (row < column))
    return total


cdef scatter(const uint8_t[::1] data, const uint16_t[::1] keys, size_t buckets):
    bounds = array("q", bytes(8 * (buckets + 1)))
    scattered = allocate(data.shape[0])
    cdef int64_t[::1] ends = bounds
    cdef int64_t[::1] cursors = allocate(8 * buckets).cast("q")
    cdef const Record *records = first(data)
    cdef Record *out = first(scattered)
    cdef size_t k
    with nogil:
        for k in range(length(data)):
            ends[keys[k] + 1] += sizeof(Record)
        for k in range(buckets):
            ends[k + 1] += ends[k]
            cursors[k] = ends[k] // sizeof(Record)
        for k in range(length(data)):
            out[cursors[keys[k]]] = records[k]
            cursors[keys[k]] += 1
    return scattered, bounds


def scatter_by_row(const uint8_t[::1] data, const uint16_t[::1] bucket_of_row, size_t buckets):
    """Return checked records grouped by bucket, each in its old order, and the buckets' bounds."""
    cdef const Record *records = first(data)
    cdef uint16_t[::1] keys = allocate(2 * length(data)).cast("H")
    cdef size_t k
    with nogil:
        for k in range(length(data)):
            keys[k] = bucket_of_row[records[k].row - 1]
    return scatter(data, keys, buckets)


def scatter_at_random(const uint8_t[::1] data, uint64_t seed, uint64_t start, size_t buckets):
    """As `scatter_by_row`, with a bucket drawn from the seed and each record's number, from `start`."""
    cdef uint16_t[::1] keys = allocate(2 * length(data)).cast("H")
    cdef size_t k
    with nogil:
        for k in range(length(data)):
            keys[k] = (substream(seed, start + k) >> 32) * buckets >> 32
    return scatter(data, keys, buckets)


def permute(uint8_t[::1] data, uint64_t seed):
    """Put records in a uniformly random order, in place."""
    cdef Record *records = first(data)
    cdef uint64_t state = substream(seed, 0)
    cdef size_t k, other
    with nogil:
        for k in range(1, length(data)):
            other = random_below(&state, k + 1)
            records[k], records[other] = records[other], records[k]


cdef inline uint64_t sort_key(Record record, int32_t lowest, int shift, uint64_t width) noexcept nogil:
    return <uint64_t>((record.row - lowest) >> shift) * width + record.column


cdef Record *radix_sort(Record *records, Record *spare, size_t count, int shift) noexcept nogil:
    """Sort stably by row and column, where all rows agree in their low `shift` bits.

    Returns whichever of the two buffers holds the result.
    """
    cdef int32_t lowest = 0x7FFFFFFF, highest = 0, widest = 0
    cdef size_t k, digit, total, bit = 0
    cdef size_t[1 << DIGIT] cursors
    if not count:
        return records
    for k in range(count):
        lowest, highest = min(lowest, records[k].row), max(highest, records[k].row)
        widest = max(widest, records[k].column)
    cdef uint64_t width = <uint64_t>widest + 1
    while sort_key(Record(highest, widest, 0), lowest, shift, width) >> bit:
        memset(cursors, 0, sizeof(cursors))
        for k in range(count):
            cursors[sort_key(records[k], lowest, shift, width) >> bit & ((1 << DIGIT) - 1)] += 1
        total = 0
        for digit in range(1 << DIGIT):
            cursors[digit], total = total, total + cursors[digit]
        for k in range(count):
            digit = sort_key(records[k], lowest, shift, width) >> bit & ((1 << DIGIT) - 1)
            spare[cursors[digit]] = records[k]
            cursors[digit] += 1
        records, spare = spare, records
        bit += DIGIT
    return records


def sort(data):
    """Return checked records by row and then column. Overwrites `data`."""
    spare = allocate(len(data))
    cdef uint8_t[::1] one = data, other = spare
    cdef Record *result
    with nogil:
        result = radix_sort(first(one), first(other), length(one), 0)
    return data if result == first(one) else spare


def to_strip(uint8_t[::1] data, uint32_t group, uint32_t size, uint32_t groups, bint symmetric):
    """Return the strip of one row group's checked records, with repeats summed. Overwrites `data`."""
    cdef uint32_t row, rows = group_size(size, groups, group)
    cdef uint8_t[::1] spare = allocate(data.shape[0])
    cdef uint64_t[::1] ends = allocate(8 * (rows + 1)).cast("Q")
    cdef Record *records = first(data)
    cdef Cell *cells
    cdef size_t k, count = 0, written = 0
    cdef int32_t word, column
    cdef double total
    with nogil:
        for k in range(length(data)):
            records[count] = records[k]
            count += not symmetric or records[count].column <= records[count].row
        records = radix_sort(records, first(spare), count, lowest_bit(groups))
        cells = <Cell *>(first(spare) if records == first(data) else first(data))
        k = 0
        for row in range(rows):
            word = row * groups + group + 1
            while k < count and records[k].row == word:
                column, total = records[k].column, 0
                while k < count and records[k].row == word and records[k].column == column:
                    total += records[k].value
                    k += 1
                if total > FLT_MAX:
                    with gil:
                        raise OverflowError(word, column)
                cells[written] = Cell(column - 1, <float>total)
                written += 1
            ends[row] = written
    return build_strip(cells, &ends[0], rows, groups)


def to_single_tile(const uint8_t[::1] data):
    """Return a strip of one tile that keeps checked records in their order. Ids must fit 16 bits."""
    cdef const Record *records = first(data)
    cdef uint32_t k, count = length(data)
    strip = allocate(tile_size(count, count))
    cdef uint8_t[::1] out = strip
    memcpy(&out[0], &count, 4)
    memcpy(&out[4], &count, 4)
    cdef Tile tile = tile_at(&out[0])
    for k in range(count):
        tile.runs[k] = Run(records[k].row - 1, 1)
        tile.columns[k], tile.values[k] = records[k].column - 1, <float>records[k].value
    return strip
