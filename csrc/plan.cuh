/* Orders a task's records into steps, in none of which two records share a word or a context.

   One warp plans a task. Each of its threads reads a stream of the cells, and offers its next record
   at every step until no rival goes before it. The plan depends on the counts and the seed alone. */
#ifndef GLOVE_PLAN_CUH
#define GLOVE_PLAN_CUH

#include "objective.h"

#define WARP 32
#define EVERYONE 0xffffffffu
#define VACANT 0xffffffffu /* No cell: a group has at most 65,535 rows. */

struct alignas(16) Entry {
    uint16_t word, context;
    uint16_t width; /* The records in its step. */
    uint16_t loss;
    float target, weight;
};

/* Where a task's things are in its batch. The table is by mask and then by word group. */
struct Place {
    uint64_t tile;  /* In bytes. */
    uint64_t cells; /* The most cells that the tasks before it can have. */
    uint64_t plan;  /* In entries. */
};

/* Go from the first group of a side to another. */
INLINE Block group_of(Block first, size_t group, size_t row_size) {
    const size_t rows = group * first.count;
    first.rows += rows * row_size, first.mass += rows, first.share += rows, first.draws += group * first.draw_count;
    return first;
}

/* A thread's stream: its part of a task's direct tile and then its mirrored one. */
struct Stream {
    Tile tile, following;
    uint32_t cell, left, used; /* `used` is of the run. */
    bool mirrored;

    Stream(Tile direct, Tile mirror, uint64_t number) : tile(direct), following(mirror), mirrored(false) {
        const uint64_t cells = (uint64_t)direct.cell_count + mirror.cell_count, first = cells * number / WARP;
        left = cells * (number + 1) / WARP - first, cell = first;
        if (first >= direct.cell_count) tile = mirror, mirrored = true, cell = first - direct.cell_count;
        for (used = cell; left && used >= tile.runs->length;) used -= tile.runs++->length;
    }

    float read(Entry *entry) {
        if (cell == tile.cell_count) tile = following, mirrored = true, cell = 0;
        const Run run = *tile.runs;
        const uint16_t column = tile.columns[cell];
        entry->word = mirrored ? column : run.row, entry->context = mirrored ? run.row : column;
        if (++used == run.length) tile.runs++, used = 0;
        return left--, tile.values[cell++];
    }
};

/* A task's observed cells, as a hash table that is at most half full. */
struct CellSet {
    uint32_t *slots;
    uint64_t size;

    /* Tell whether a cell is there, and with `add` put it there. */
    bool has(Entry entry, bool add = false) {
        const uint32_t key = (uint32_t)entry.word << 16 | entry.context;
        for (uint64_t at = __umul64hi(mix(key, key), size);; at = at + 1 == size ? 0 : at + 1) {
            const uint32_t found = add ? atomicCAS(slots + at, VACANT, key) : __ldcg(slots + at);
            if (found == key || found == VACANT) return found == key;
        }
    }
};

/* Plan the tasks of the masks from `first_mask`: a block of one warp for each word group and mask. */
extern "C" __global__ void __launch_bounds__(WARP)
    plan(Rule rule, Block words, Block contexts, const Place *places, Entry *plans, uint64_t *lengths,
         const uint8_t *tiles, uint32_t *sets, uint32_t first_mask, uint32_t symmetric, uint64_t seed) {
    const uint32_t groups = gridDim.x, mask = first_mask + blockIdx.y, lane = threadIdx.x;
    const uint32_t word_group = blockIdx.x, context_group = word_group ^ mask, task = mask * groups + word_group;
    words = group_of(words, word_group, 0), contexts = group_of(contexts, context_group, 0);
    const Place place = places[task];
    const Tile direct = tile_at(tiles + place.tile);
    const Tile mirror = symmetric ? tile_at(tiles + places[mask * groups + context_group].tile) : Tile{};
    const uint64_t cells = (uint64_t)direct.cell_count + mirror.cell_count;
    Stream stream(direct, mirror, lane);
    CellSet observed = {sets + 2 * place.cells, 2 * cells};
    Entry entry = {};
    if (rule.unobserved) {
        for (uint64_t k = lane; k < observed.size; k += WARP) __stcg(observed.slots + k, VACANT);
        __syncwarp();
        for (Stream again = stream; again.left;) again.read(&entry), observed.has(entry, true);
        __syncwarp();
    }

    uint64_t state = substream(substream(seed, task), lane), length = 0;
    double due = (next_random(&state) >> 11) * 0x1p-53; /* Draws. It starts so that no fraction is lost. */
    float x = 0;                                        /* 0 for a draw. */
    bool offers = false;
    for (uint32_t step = 0;; step++) {
        while (!offers && (due >= 1 || stream.left)) {
            if (due >= 1) {
                entry.word = words.draws[random_below(&state, words.draw_count)];
                entry.context = contexts.draws[random_below(&state, contexts.draw_count)];
                x = 0, due -= 1, offers = !observed.has(entry);
            } else {
                x = stream.read(&entry), due += rule.unobserved;
                offers = !(stream.mirrored && !mask && entry.word == entry.context);
            }
        }
        uint32_t rivals = __ballot_sync(EVERYONE, offers);
        if (!rivals) break;
        rivals &= __match_any_sync(EVERYONE, (uint32_t)entry.word) | __match_any_sync(EVERYONE, (uint32_t)entry.context);
        /* The threads take turns to be first. */
        const bool goes = offers && (step + lowest_bit(__funnelshift_r(rivals, rivals, step))) % WARP == lane;
        const uint32_t going = __ballot_sync(EVERYONE, goes);
        if (goes) {
            const float n = rule.loss == LOGISTIC ? words.mass[entry.word] * contexts.mass[entry.context] : 0;
            floats target = 0.0f, weight;
            if (x) observed_cell(&rule, x, n, &target, &weight);
            else
                weight = unobserved_weight(&rule, n,
                                           rule.unobserved * cells * words.share[entry.word] * contexts.share[entry.context]);
            entry.width = __popc(going), entry.loss = x ? rule.loss : LOGISTIC;
            entry.target = target[0], entry.weight = weight[0];
            plans[place.plan + length + __popc(going & ((1u << lane) - 1))] = entry;
            offers = false;
        }
        length += __popc(going);
    }
    if (!lane) lengths[task] = length;
}

#endif
