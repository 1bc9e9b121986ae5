/* Building a strip from rows of cells. */
#ifndef GLOVE_STRIP_H
#define GLOVE_STRIP_H

#include "tile.h"

/* A cell on its way into a strip. Its row is local to the strip, and its column is a whole id. */
typedef struct {
    uint32_t column;
    float value;
} Cell;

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
