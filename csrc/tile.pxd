from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from "tile.h" nogil:
    ctypedef struct Run:
        uint16_t row, length

    ctypedef struct Tile:
        uint32_t run_count, cell_count
        float *values
        Run *runs
        uint16_t *columns

    ctypedef struct Record:
        int32_t row, column
        double value

    size_t tile_size(size_t runs, size_t cells)
    Tile tile_at(const uint8_t *bytes)
    bint is_sound(Tile tile, uint32_t rows, uint32_t columns)
    uint32_t group_size(uint32_t size, uint32_t groups, uint32_t group)


cdef extern from "strip.h" nogil:
    ctypedef struct Cell:
        uint32_t column
        float value

    ctypedef struct TileDraft:
        pass

    size_t measure_strip(const Cell *, const uint64_t *, uint32_t, uint32_t, TileDraft *)
    void fill_strip(const Cell *, const uint64_t *, uint32_t, uint32_t, TileDraft *, uint8_t *)


cdef inline object build_strip(const Cell *cells, const uint64_t *ends, uint32_t rows, uint32_t groups):
    """Return the strip of `rows` rows, of which row k ends at cell `ends[k]`."""
    from glovetools._native.buffers import allocate

    scratch = bytearray(groups * sizeof(TileDraft))
    cdef TileDraft *drafts = <TileDraft *><char *>scratch
    cdef size_t size
    with nogil:
        size = measure_strip(cells, ends, rows, groups, drafts)
    strip = allocate(size)
    cdef uint8_t[::1] out = strip
    with nogil:
        fill_strip(cells, ends, rows, groups, drafts, &out[0])
    return strip
