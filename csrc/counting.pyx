"""Windowed counting, a row at a time.

An index lists where each word stands. A word's row is then summed in one dense array by looking
round each of its places, so no pair is ever hashed or sorted. Weights are integers, which makes
every sum exact and so independent of how the corpus was divided.

A partial strip holds the sums of some of the corpus, as variable-length integers: for each row its
number of cells, then each cell's distance from the last column and its sum.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from bits cimport lowest_bit, prefetch
from tile cimport Cell, build_strip, group_size

from glovetools._native.buffers import allocate

cdef uint32_t BREAK = 0xFFFFFFFFU

cdef enum:
    AHEAD = 12  # Places whose surroundings are fetched early.
    BATCH = 512  # Neighbours that are gathered before they are added.

cdef struct Piece:
    const uint32_t *starts
    const uint32_t *places


@cython.final
cdef class Index:
    """The places of each word among `ids[start:stop]`, ordered by group and then by row."""

    cdef uint32_t[::1] starts, places

    def __init__(self, const uint32_t[::1] ids, uint32_t start, uint32_t stop, uint32_t words, uint32_t groups):
        cdef uint32_t rows = group_size(words, groups, 0), mask = groups - 1, shift = lowest_bit(groups)
        cdef uint32_t at, word, key, total = 0, count
        self.starts = allocate(4 * (<size_t>rows * groups + 1)).cast("I")
        self.places = allocate(4 * (<size_t>stop - start + AHEAD)).cast("I")
        # By id, which keeps the frequent words' cursors together in the cache.
        cdef uint32_t[::1] cursors = allocate(4 * <size_t>rows * groups).cast("I")
        cdef uint32_t *places = &self.places[0]
        with nogil:
            for at in range(start, stop):
                if ids[at] < words:
                    cursors[ids[at]] += 1
            for key in range(rows * groups):
                word = key % rows << shift | key // rows
                count = cursors[word]
                self.starts[key] = cursors[word] = total
                total += count
            self.starts[rows * groups] = total
            for at in range(start, stop):
                if at + 16 < stop and ids[at + 16] < words:
                    prefetch(places + cursors[ids[at + 16]])
                word = ids[at]
                if word < words:
                    places[cursors[word]] = at
                    cursors[word] += 1


@cython.final
cdef class Segment:
    """Ids that begin and end with a break, and indexes that cover them.

    The ids before `first` are the end of the last segment, so pairs among them are left out.
    """

    cdef const uint32_t[::1] ids
    cdef uint32_t first
    cdef list indexes
    cdef bytearray pieces

    def __init__(self, const uint32_t[::1] ids, uint32_t first, list indexes):
        self.ids, self.first, self.indexes = ids, first, indexes
        self.pieces = bytearray(len(indexes) * sizeof(Piece))
        cdef Index index
        for k, index in enumerate(indexes):
            (<Piece *><char *>self.pieces)[k] = Piece(&index.starts[0], &index.places[0])


cdef inline uint8_t *write_number(uint8_t *out, uint64_t number) noexcept nogil:
    while number >= 0x80:
        out[0] = <uint8_t>number | 0x80
        number >>= 7
        out += 1
    out[0] = number
    return out + 1


cdef inline uint64_t read_number(const uint8_t **cursor) noexcept nogil:
    cdef const uint8_t *at = cursor[0]
    cdef uint64_t number = at[0] & 0x7F
    cdef int shift = 7
    while at[0] & 0x80:
        at += 1
        number |= <uint64_t>(at[0] & 0x7F) << shift
        shift += 7
    cursor[0] = at + 1
    return number


@cython.final
cdef class Counter:
    """One thread's scratch space for summing rows.

    `weights[d]` is what a pair at distance d adds, in parts of `unit`. A symmetric count keeps only
    the cells whose column is at most their row.
    """

    cdef uint32_t words, groups, window
    cdef bint symmetric
    cdef double unit
    cdef const uint64_t[::1] weights
    cdef uint64_t[::1] sums, near, bits, summary
    cdef uint32_t[::1] touched
    cdef size_t touches
    cdef bint overflowed
    cdef uint8_t[::1] out
    cdef size_t written

    def __init__(self, uint32_t words, uint32_t groups, const uint64_t[::1] weights, double unit, bint symmetric):
        self.words, self.groups, self.weights, self.unit, self.symmetric = words, groups, weights, unit, symmetric
        self.window = weights.shape[0] - 1
        self.sums = allocate(8 * <size_t>words).cast("Q")
        self.touched = allocate(4 * (<size_t>words + 1)).cast("I")
        self.near = allocate(8 * (BATCH + 2 * self.window + 1)).cast("Q")
        self.bits = allocate(8 * (words // 64 + 1)).cast("Q")
        self.summary = allocate(8 * (words // 4096 + 1)).cast("Q")
        self.out = allocate(1024)

    cdef inline void add_near(self, size_t count) noexcept nogil:
        cdef uint64_t *sums = &self.sums[0]
        cdef const uint64_t *near = &self.near[0]
        cdef const uint64_t *weights = &self.weights[0]
        cdef uint32_t *touched = &self.touched[0]
        cdef size_t k, touches = self.touches
        cdef uint32_t column
        cdef uint64_t old
        for k in range(count):
            column = <uint32_t>near[k]
            old = sums[column]
            sums[column] = old + weights[near[k] >> 32]
            touched[touches] = column
            touches += old == 0
        self.touches = touches

    cdef void add_places(
        self, const uint32_t *ids, uint32_t first, const uint32_t *places, size_t count, uint32_t word
    ) noexcept nogil:
        cdef uint64_t *near = &self.near[0]
        cdef size_t k, found = 0
        cdef Py_ssize_t distance, window = self.window, reach = min(window, 15)
        cdef uint32_t other, most = word if self.symmetric else self.words - 1
        cdef const uint32_t *centre
        for k in range(count):
            centre = ids + places[k + AHEAD]
            prefetch(centre - reach)
            prefetch(centre)
            prefetch(centre + reach)
            centre = ids + places[k]
            if self.symmetric and places[k] >= first:
                for distance in range(1, window + 1):
                    other = centre[-distance]
                    if other == BREAK:
                        break
                    near[found] = <uint64_t>distance << 32 | other
                    found += other <= most
            for distance in range(1 if places[k] >= first else first - places[k], window + 1):
                other = centre[distance]
                if other == BREAK:
                    break
                near[found] = <uint64_t>distance << 32 | other
                found += other <= most
            if found >= BATCH:
                self.add_near(found)
                found = 0
        self.add_near(found)

    cdef void add_partial_row(self, const uint8_t **cursor) noexcept nogil:
        cdef const uint8_t *at = cursor[0]
        cdef uint64_t *sums = &self.sums[0]
        cdef uint32_t *touched = &self.touched[0]
        cdef uint64_t old, new, column = 0
        cdef size_t _, touches = self.touches
        for _ in range(read_number(&at)):
            column += read_number(&at)
            old = sums[column]
            new = sums[column] = old + read_number(&at)
            if new < old:
                self.overflowed = True
                sums[column] = old
            touched[touches] = column
            touches += old == 0
        cursor[0], self.touches = at, touches

    cdef void sort_touched(self, uint32_t most) noexcept nogil:
        """Sort through a bitmap, whose summary lets empty stretches be skipped."""
        cdef uint64_t *bits = &self.bits[0]
        cdef uint64_t *summary = &self.summary[0]
        cdef uint32_t *touched = &self.touched[0]
        cdef size_t k, at
        cdef uint64_t outer, inner
        for k in range(self.touches):
            at = touched[k]
            bits[at >> 6] |= <uint64_t>1 << (at & 63)
            summary[at >> 12] |= <uint64_t>1 << (at >> 6 & 63)
        for k in range(most // 4096 + 1):
            outer, summary[k] = summary[k], 0
            while outer:
                at = k << 6 | lowest_bit(outer)
                outer &= outer - 1
                inner, bits[at] = bits[at], 0
                while inner:
                    touched[0] = at << 6 | lowest_bit(inner)
                    touched += 1
                    inner &= inner - 1

    cdef grow(self, size_t size):
        cdef uint8_t[::1] fresh = allocate(size)
        memcpy(&fresh[0], &self.out[0], self.written)
        self.out = fresh

    cdef int emit_row(self, uint32_t word, bint final) except -1 nogil:
        """Move the summed row to `out`, as cells or as a partial row."""
        cdef size_t k, count = self.touches, need = self.written + 16 * (count + 1)
        cdef uint64_t *sums = &self.sums[0]
        cdef const uint32_t *touched = &self.touched[0]
        cdef uint32_t last = 0
        if need > <size_t>self.out.shape[0]:
            with gil:
                self.grow(4 * need)
        if count:
            self.sort_touched(word if self.symmetric else self.words - 1)
        cdef uint8_t *out = &self.out[self.written]
        if final:
            for k in range(count):
                (<Cell *>out)[k] = Cell(touched[k], <float>(sums[touched[k]] / self.unit))
                sums[touched[k]] = 0
            out += count * sizeof(Cell)
        else:
            out = write_number(out, count)
            for k in range(count):
                out = write_number(write_number(out, touched[k] - last), sums[touched[k]])
                last = touched[k]
                sums[last] = 0
        self.written, self.touches = out - &self.out[0], 0
        return 0

    def sum_strip(self, uint32_t group, Segment segment, list partials, bint final):
        """Sum a group's rows over `segment`, if any, and `partials`. Return a strip, or a partial one."""
        cdef uint32_t row, word, rows = group_size(self.words, self.groups, group)
        cdef size_t k, key = <size_t>group * group_size(self.words, self.groups, 0)
        cdef size_t piece_count = 0, partial_count = len(partials)
        cdef const Piece *pieces = NULL
        cdef const uint32_t *starts
        cdef const uint8_t[::1] partial
        cdef uint64_t[::1] ends = allocate(8 * (rows + 1)).cast("Q")
        addresses = bytearray(partial_count * sizeof(void *))
        cdef const uint8_t **cursors = <const uint8_t **><char *>addresses
        for k in range(partial_count):
            partial = partials[k]
            cursors[k] = &partial[0]
        if segment is not None:
            pieces, piece_count = <Piece *><char *>segment.pieces, len(segment.indexes)
        self.written = 0
        with nogil:
            for row in range(rows):
                word = row * self.groups + group
                for k in range(piece_count):
                    starts = pieces[k].starts + key + row
                    self.add_places(
                        &segment.ids[0], segment.first, pieces[k].places + starts[0], starts[1] - starts[0], word
                    )
                for k in range(partial_count):
                    self.add_partial_row(&cursors[k])
                self.emit_row(word, final)
                ends[row] = self.written // sizeof(Cell)
        if self.overflowed:
            raise OverflowError("a sum passed 64 bits")
        if final:
            return build_strip(<Cell *>&self.out[0], &ends[0], rows, self.groups)
        result = allocate(self.written)
        cdef uint8_t[::1] copy = result
        with nogil:
            memcpy(&copy[0], &self.out[0], self.written)
        return result
