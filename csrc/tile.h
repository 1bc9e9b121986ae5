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

#endif
