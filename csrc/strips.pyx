"""Checking, shuffling and reading strips of tiles."""

cimport cython
from libc.float cimport FLT_MAX, FLT_MIN
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from bits cimport random_below, substream
from tile cimport Record, Run, Tile, group_size, is_sound, tile_at, tile_size

from array import array

from glovetools._native.buffers import allocate

cdef uint32_t SMALLEST = 0x00800000, LARGEST = 0x7F7FFFFF  # The bits of the normal floats at each end.


cdef void widen(uint32_t *extremes, Tile tile) noexcept nogil:
    """Widen `extremes` to the least and greatest bits of a tile's values."""
    cdef size_t k
    cdef uint32_t least = extremes[0], most = extremes[1]
    cdef const uint32_t *values = <const uint32_t *>tile.values
    for k in range(tile.cell_count):
        least, most = min(least, values[k]), max(most, values[k])
    extremes[0], extremes[1] = least, most


cdef void shuffle_tile(Tile tile, uint8_t *out, uint64_t *order, uint64_t state) noexcept nogil:
    """Write the tile with its runs in random order, and each run's cells too."""
    cdef size_t k, other, cell, start = 0, done = 0
    cdef Run run
    (<uint32_t *>out)[0], (<uint32_t *>out)[1] = tile.run_count, tile.cell_count
    cdef Tile new = tile_at(out)
    for k in range(tile.run_count):
        other = random_below(&state, k + 1)
        order[k] = order[other]
        order[other] = start << 32 | k
        start += tile.runs[k].length
    for k in range(tile.run_count):
        start = order[k] >> 32
        run = new.runs[k] = tile.runs[<uint32_t>order[k]]
        for cell in range(run.length):
            other = done + random_below(&state, cell + 1)
            new.values[done + cell], new.columns[done + cell] = new.values[other], new.columns[other]
            new.values[other], new.columns[other] = tile.values[start + cell], tile.columns[start + cell]
        done += run.length


@cython.final
cdef class Strip:
    """The tiles of one row group. Raises ValueError unless every size, id and value is in range."""

    cdef readonly object data
    cdef readonly object bounds  # Where each tile begins, and where the last ends.
    cdef readonly uint32_t group
    cdef readonly int64_t records  # Cells, with both halves of a symmetric matrix.
    cdef readonly float least, greatest  # Of the values. Without any, the least is the greater.
    cdef const uint8_t[::1] bytes
    cdef int64_t[::1] offsets
    cdef uint32_t rows, columns, groups, most_runs
    cdef bint symmetric

    def __init__(self, data, uint32_t group, uint32_t rows, uint32_t columns, uint32_t groups, bint symmetric):
        self.data, self.group, self.symmetric = data, group, symmetric
        self.rows, self.columns, self.groups = rows, columns, groups
        self.bytes = data
        self.offsets = self.bounds = array("q", bytes(8 * (groups + 1)))
        cdef bint sound
        with nogil:
            sound = self.survey()
        if not sound:
            raise ValueError(f"the tiles of group {group} are out of range")

    cdef bint survey(self) noexcept nogil:
        cdef size_t at = 0, size = self.bytes.shape[0], k, cell = 0, _
        cdef uint32_t column, rows = group_size(self.rows, self.groups, self.group)
        cdef uint32_t[2] extremes = [LARGEST, SMALLEST]  # As bits, whose order is that of positive floats.
        cdef const uint32_t *head
        cdef Tile tile
        for column in range(self.groups):
            head = <const uint32_t *>&self.bytes[at]
            if size - at < 8 or size - at < tile_size(head[0], head[1]):
                return False
            tile = tile_at(&self.bytes[at])
            if not is_sound(tile, rows, group_size(self.columns, self.groups, column)):
                return False
            widen(extremes, tile)
            self.records += <int64_t>tile.cell_count << self.symmetric
            if self.symmetric and column == self.group:
                for k in range(tile.run_count):
                    for _ in range(tile.runs[k].length):
                        self.records -= tile.columns[cell] == tile.runs[k].row
                        cell += 1
            self.most_runs = max(self.most_runs, tile.run_count)
            at += tile_size(tile.run_count, tile.cell_count)
            self.offsets[column + 1] = at
        memcpy(&self.least, &extremes[0], 4)
        memcpy(&self.greatest, &extremes[1], 4)
        return at == size and FLT_MIN <= self.least and 0 < self.greatest <= FLT_MAX

    cdef inline Tile tile(self, uint32_t column) noexcept nogil:
        return tile_at(&self.bytes[self.offsets[column]])

    def shuffled(self, uint64_t seed):
        data = allocate(self.bytes.shape[0])
        cdef uint8_t[::1] out = data
        cdef uint64_t[::1] order = allocate(8 * (self.most_runs + 1)).cast("Q")
        cdef uint32_t column
        with nogil:
            for column in range(self.groups):
                shuffle_tile(
                    self.tile(column),
                    &out[self.offsets[column]],
                    &order[0],
                    substream(seed, self.group * self.groups + column),
                )
        return Strip(data, self.group, self.rows, self.columns, self.groups, self.symmetric)

    def to_records(self):
        """Return Stanford's records of these cells and, if the matrix is symmetric, of their mirrors."""
        records = allocate(self.records * sizeof(Record))
        cdef uint8_t[::1] memory = records
        cdef Record *out = <Record *>&memory[0]
        cdef uint32_t group, row, column
        cdef size_t k, cell, _
        cdef Tile tile
        with nogil:
            for group in range(self.groups):
                tile, cell = self.tile(group), 0
                for k in range(tile.run_count):
                    row = tile.runs[k].row * self.groups + self.group + 1
                    for _ in range(tile.runs[k].length):
                        column = tile.columns[cell] * self.groups + group + 1
                        out[0] = Record(row, column, tile.values[cell])
                        out += 1
                        if self.symmetric and row != column:
                            out[0] = Record(column, row, tile.values[cell])
                            out += 1
                        cell += 1
        return records

    def add_sums(self, double[::1] row_sums, double[::1] column_sums, bint count=False):
        """Add each cell, or with `count` 1 for each, to the sums of its row and its column.

        For a symmetric matrix, pass one array twice.
        """
        cdef uint32_t group, row, column
        cdef size_t k, cell, _
        cdef double total, value
        cdef Tile tile
        if row_sums.shape[0] != self.rows or column_sums.shape[0] != self.columns:
            raise ValueError("the sums have the wrong shape")
        with nogil:
            for group in range(self.groups):
                tile, cell = self.tile(group), 0
                for k in range(tile.run_count):
                    row, total = tile.runs[k].row * self.groups + self.group, 0
                    for _ in range(tile.runs[k].length):
                        column = tile.columns[cell] * self.groups + group
                        value = 1 if count else tile.values[cell]
                        total += value
                        if not self.symmetric or row != column:
                            column_sums[column] += value
                        cell += 1
                    row_sums[row] += total
