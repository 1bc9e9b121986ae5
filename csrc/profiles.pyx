"""Reading one row of the matrix out of strips."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from tile cimport Tile, tile_at


def copy_row(strip, uint32_t row, bint symmetric, double[::1] out):
    """Copy the cells of `row` that this strip holds into `out`, which has a place for every column."""
    cdef const uint8_t[::1] data = strip.data
    cdef const int64_t[::1] bounds = strip.bounds
    cdef uint32_t own = strip.group, groups = bounds.shape[0] - 1, group
    cdef uint32_t home = row % groups, local = row // groups
    cdef size_t k, cell, start
    cdef Tile tile
    with nogil:
        for group in range(groups if own == home else 0):
            tile, start = tile_at(&data[bounds[group]]), 0
            for k in range(tile.run_count):
                if tile.runs[k].row == local:
                    for cell in range(start, start + tile.runs[k].length):
                        out[tile.columns[cell] * groups + group] = tile.values[cell]
                start += tile.runs[k].length
        if symmetric:  # The rest of the row is stored as a column.
            tile, start = tile_at(&data[bounds[home]]), 0
            for k in range(tile.run_count):
                for cell in range(start, start + tile.runs[k].length):
                    if tile.columns[cell] == local:
                        out[tile.runs[k].row * groups + own] = tile.values[cell]
                start += tile.runs[k].length
