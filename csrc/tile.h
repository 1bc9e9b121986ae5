/* The layout of counts. Ids are dealt into groups by their low bits, and a tile holds the cells of
   one row group and one column group, as runs of cells that share a row. A strip is one row
   group's tiles, end to end. docs/formats.md gives the bytes. */
#ifndef GLOVE_TILE_H
#define GLOVE_TILE_H

#include "bits.h"

typedef struct {
    uint16_t row, length;
} Run;

typedef struct {
    uint32_t run_count, cell_count;
    float *values;
    Run *runs;
    uint16_t *columns;
} Tile;

/* Stanford's record, in which ids start at 1. */
typedef struct {
    int32_t row, column;
    double value;
} Record;

/* A cell on its way into a strip. Its row is local to the strip, and its column is a whole id. */
typedef struct {
    uint32_t column;
    float value;
} Cell;

INLINE size_t tile_size(size_t runs, size_t cells) { return 8 + 4 * runs + 4 * cells + 4 * ((cells + 1) / 2); }

INLINE Tile tile_at(const uint8_t *bytes) {
    uint32_t *words = (uint32_t *)bytes;
    Tile tile = {words[0], words[1], (float *)(words + 2), NULL, NULL};
    tile.runs = (Run *)(tile.values + tile.cell_count);
    tile.columns = (uint16_t *)(tile.runs + tile.run_count);
    return tile;
}

/* Tell whether a tile's runs cover its cells, and its local ids are in range. */
static inline int is_sound(Tile tile, uint32_t rows, uint32_t columns) {
    uint64_t cells = 0;
    uint32_t wrong = 0;
    for (size_t k = 0; k < tile.run_count; k++)
        cells += tile.runs[k].length, wrong |= (tile.runs[k].row >= rows) | (tile.runs[k].length == 0);
    for (size_t k = 0; k < tile.cell_count; k++) wrong |= tile.columns[k] >= columns;
    return !wrong && cells == tile.cell_count;
}

/* How many of the ids below `size` fall in a group. */
INLINE uint32_t group_size(uint32_t size, uint32_t groups, uint32_t group) {
    return (size + groups - 1 - group) / groups;
}

/* Turning rows of cells into a strip takes two passes, with one of these for each tile. */
typedef struct {
    Tile tile;
    uint32_t last_row; /* Plus one. */
} TileDraft;

/* Size up the tiles of `rows` rows, of which row k ends at cell `ends[k]`; return the strip's bytes. */
static inline size_t measure_strip(const Cell *cells, const uint64_t *ends, uint32_t rows, uint32_t groups,
                                   TileDraft *drafts) {
    memset(drafts, 0, groups * sizeof *drafts);
    size_t k = 0, size = 0;
    for (uint32_t row = 0; row < rows; row++)
        for (; k < ends[row]; k++) {
            TileDraft *draft = &drafts[cells[k].column & (groups - 1)];
            draft->tile.cell_count++;
            draft->tile.run_count += draft->last_row != row + 1;
            draft->last_row = row + 1;
        }
    for (uint32_t group = 0; group < groups; group++)
        size += tile_size(drafts[group].tile.run_count, drafts[group].tile.cell_count);
    return size;
}

/* Write the measured strip into zeroed memory. */
static inline void fill_strip(const Cell *cells, const uint64_t *ends, uint32_t rows, uint32_t groups,
                              TileDraft *drafts, uint8_t *out) {
    for (TileDraft *draft = drafts; draft < drafts + groups; draft++) {
        memcpy(out, &draft->tile, 8);
        Tile tile = tile_at(out);
        out += tile_size(tile.run_count, tile.cell_count);
        tile.run_count = tile.cell_count = 0;
        *draft = (TileDraft){tile, 0};
    }
    const int shift = lowest_bit(groups);
    size_t k = 0;
    for (uint32_t row = 0; row < rows; row++)
        for (const size_t end = ends[row]; k < end; k++) {
            TileDraft *draft = &drafts[cells[k].column & (groups - 1)];
            const uint32_t cell = draft->tile.cell_count++;
            const uint32_t runs = draft->tile.run_count += draft->last_row != row + 1;
            draft->last_row = row + 1;
            draft->tile.values[cell] = cells[k].value;
            draft->tile.columns[cell] = cells[k].column >> shift;
            draft->tile.runs[runs - 1] = (Run){row, draft->tile.runs[runs - 1].length + 1};
        }
}

#endif
