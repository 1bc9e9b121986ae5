/* AdaGrad over one task, for every objective, size and instruction set.

   A tile is cut into a few streams, as Stanford cuts its file among threads, and each step takes the
   next record of every stream: all their scores first, which hides their latency and shares the work
   of the gradient, then their updates in turn. Neighbours in one stream share a row, which keeps it in
   the cache. They must not share a step: its updates would add up, and diverge where Stanford's do not. */
#include "update.h"

#define STEPS 64 /* In a chunk. */
#define AHEAD 4  /* Steps whose rows are fetched early. */
#define STREAMS (LANES < 8 ? LANES : 8)
#define PITCH (STEPS + 16) /* Of a stream in a chunk. */
#define DRAWS_A_WORD 4
#define UNROLL _Pragma("GCC unroll 8")

/* Records on their way to training. */
typedef struct {
    /* By stream and then by step. For unobserved cells, a value is how often each is expected to be drawn. */
    _Alignas(64) uint16_t words[STREAMS * PITCH], contexts[STREAMS * PITCH];
    uint32_t word_at[STREAMS * PITCH], context_at[STREAMS * PITCH]; /* Offsets into their blocks. */
    float values[STREAMS * PITCH];
    /* By step and then by stream. */
    float x[STREAMS * PITCH], n[STREAMS * PITCH];
    float target[STREAMS * PITCH], weight[STREAMS * PITCH], score[STREAMS * PITCH];
    float mean_square[2]; /* Of the numbers in the words' vectors, and in the contexts'. */
} Chunk;

static int streams(const Rule *rule) { return rule->exact ? 1 : STREAMS; }

INLINE floats products(const float *word, const float *context, const size_t used) {
    floats sum = AT(word) * AT(context);
    UNROLL for (size_t k = LANES; k < used; k += LANES) sum += AT(word + k) * AT(context + k);
    return sum;
}

/* `used` is the floats of a row that hold anything. */
INLINE void run_steps(const Rule *rule, const Task *task, Loss loss, Chunk *chunk, const size_t steps,
                      const int width, const int shared, const size_t used) {
    const size_t stride = (used + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
    float *const words = task->words.rows, *const contexts = task->contexts.rows;
    const floats eta = splat(rule->eta), limit = splat(rule->eta * rule->clip);
    const Pace word_pace = pace(rule, 0, chunk->mean_square[1]), context_pace = pace(rule, 1, chunk->mean_square[0]);
    for (size_t step = 0, first = 0; step < steps; step++, first += width) {
        const uint32_t *word_at = chunk->word_at + step, *context_at = chunk->context_at + step;
#define FETCH(k) prefetch(next_word + (k)), prefetch(next_context + (k))
#define SUM1(s) products(words + word_at[(s) * PITCH], contexts + context_at[(s) * PITCH], used)
#define SUM2(s) fold(SUM1(s), SUM1((s) + 1))
#define SUM4(s) fold(SUM2(s), SUM2((s) + 2))
        floats score = width == 1 ? SUM1(0) : width == 4 ? SUM4(0) : fold(SUM4(0), SUM4(4));
        for (int left = LANES / width; left > 1; left /= 2) score = fold(score, score);
        AT(chunk->score + first) = score;
        _Alignas(64) float slopes[LANES];
        AT(slopes) = gradient(loss, score, AT(chunk->target + first), AT(chunk->weight + first));
        _Pragma("GCC unroll 1") for (int s = 0; s < width; s++, word_at += PITCH, context_at += PITCH) {
            float *word = words + *word_at, *context = contexts + *context_at;
            const float *next_word = words + word_at[AHEAD], *next_context = contexts + context_at[AHEAD];
            const floats slope = splat(slopes[s]), change = slope * eta;
            floats word_step, context_step;
            FETCH(0), FETCH(stride);
            if (shared)
                move(word, context, shared_step(word + stride, slope, word_pace, &word_step),
                     shared_step(context + stride, slope, context_pace, &context_step));
            else
                update(word, context, stride, slope * word_pace.rate, slope * context_pace.rate, word_pace.limit,
                       width == 1);
            UNROLL for (size_t k = LANES; k < used; k += LANES) {
                if (k % ROW_ALIGNMENT == 0) FETCH(k);
                if (k % ROW_ALIGNMENT == 0 && !shared) FETCH(k + stride);
                if (shared) move(word + k, context + k, word_step, context_step);
                else update(word + k, context + k, stride, change, change, limit, width == 1);
            }
        }
    }
}

static void run_chunk(const Rule *rule, const Task *task, Loss loss, Chunk *chunk, size_t steps) {
    const size_t vectors = (rule->size + BIAS_LANES + LANES - 1) / LANES;
#define RUN(width, shared, vectors) run_steps(rule, task, loss, chunk, steps, width, shared, (vectors) * LANES)
#define SHORT(count) else if (vectors == count) RUN(STREAMS, 1, count); /* Compiled apart, and unrolled whole. */
    if (rule->exact) RUN(1, 0, vectors);
    else if (!rule->shared) RUN(STREAMS, 0, vectors);
    SHORT(1) SHORT(2) SHORT(3) SHORT(4) SHORT(5) SHORT(6) SHORT(7) SHORT(8)
    else RUN(STREAMS, 1, vectors);
}

INLINE void interleave(const Rule *rule, const Task *task, Chunk *chunk, size_t steps, const int width) {
    for (size_t step = 0; step < steps; step++)
        UNROLL for (int s = 0; s < width; s++) chunk->x[step * width + s] = chunk->values[s * PITCH + step];
    if (rule->loss != LOGISTIC) return;
    for (size_t step = 0; step < steps; step++)
        UNROLL for (int s = 0; s < width; s++)
            chunk->n[step * width + s] = task->words.mass[chunk->words[s * PITCH + step]] *
                                         task->contexts.mass[chunk->contexts[s * PITCH + step]];
}

/* Train on the chunk's records, and return their cost. */
static double train_chunk(const Rule *rule, const Task *task, Chunk *chunk, size_t steps, int observed) {
    const size_t count = steps * streams(rule);
    const uint32_t row_size = rule->row_size;
    for (size_t k = 0; k < STREAMS * PITCH; k++)
        chunk->word_at[k] = chunk->words[k] * row_size, chunk->context_at[k] = chunk->contexts[k] * row_size;
    if (rule->exact) interleave(rule, task, chunk, steps, 1);
    else interleave(rule, task, chunk, steps, STREAMS);
    AT(chunk->x + count) = splat(0.0f);
    for (size_t k = 0; k < count; k += LANES) {
        floats target = splat(0.0f), weight;
        if (observed) observed_cell(rule, AT(chunk->x + k), AT(chunk->n + k), &target, &weight);
        else weight = unobserved_weight(rule, AT(chunk->n + k), AT(chunk->x + k));
        AT(chunk->target + k) = target, AT(chunk->weight + k) = weight;
    }
    const Loss loss = observed ? rule->loss : LOGISTIC;
    run_chunk(rule, task, loss, chunk, steps);
    AT(chunk->score + count) = splat(0.0f);
    floats costs = splat(0.0f);
    for (size_t k = 0; k < count; k += LANES)
        costs += cost(loss, AT(chunk->score + k), AT(chunk->target + k), AT(chunk->weight + k));
    for (int left = LANES; left > 1; left /= 2) costs = fold(costs, costs);
    return costs[0];
}

/* The draws of unobserved pairs that a task has yet to make. */
typedef struct {
    uint64_t state;
    double total, due;
} Draws;

/* Make the draws that are due, if they fill a chunk or this is the `last` chance. */
static double train_unobserved(const Rule *rule, const Task *task, Chunk *chunk, Draws *draws, int last) {
    const Block *words = &task->words, *contexts = &task->contexts;
    const size_t width = streams(rule);
    uint64_t state = draws->state;
    double total = 0;
    while (draws->due >= (last ? 1 : width * STEPS)) {
        const size_t wanted = draws->due < width * STEPS ? draws->due : width * STEPS;
        size_t steps = 0, word = 0;
        for (size_t s = 0; s < width; s++) {
            size_t at = s * PITCH;
            for (size_t k = 0; k < (wanted + s) / width; k++) {
                if (k % DRAWS_A_WORD == 0) word = words->draws[random_below(&state, words->draw_count)];
                const size_t context = contexts->draws[random_below(&state, contexts->draw_count)];
                const size_t bit = word * contexts->count + context;
                chunk->words[at] = word, chunk->contexts[at] = context;
                chunk->values[at] = (float)draws->total * words->share[word] * contexts->share[context];
                at += ~task->observed[bit / 64] >> bit % 64 & 1;
            }
            memset(chunk->values + at, 0, ((s + 1) * PITCH - at) * sizeof(float));
            if (at - s * PITCH > steps) steps = at - s * PITCH;
        }
        draws->due -= wanted;
        total += train_chunk(rule, task, chunk, steps, 0);
    }
    draws->state = state;
    return total;
}

/* A stream's place among a tile's runs. */
typedef struct {
    const Run *run;
    size_t used;
} Cursor;

typedef uint16_t shorts __attribute__((vector_size(32), aligned(2), may_alias));

/* Write the rows of the next `count` cells, and up to 15 more. */
INLINE void read_rows(Cursor *cursor, size_t count, uint16_t *rows) {
    const Run *run = cursor->run;
    size_t used = cursor->used;
    for (size_t done = 0; done < count;) {
        const size_t left = run->length - used, taken = left < count - done ? left : count - done;
        *(shorts *)(rows + done) = run->row + (shorts){0};
        for (size_t k = 16; k < taken; k += 16) *(shorts *)(rows + done + k) = run->row + (shorts){0};
        done += taken;
        used = taken == left ? 0 : used + taken;
        run += taken == left;
    }
    *cursor = (Cursor){run, used};
}

static double train_tile(const Rule *rule, const Task *task, Chunk *chunk, Draws *draws, int mirrored) {
    const Tile *tile = mirrored ? &task->mirrored : &task->direct;
    const size_t width = streams(rule), cells = tile->cell_count, length = (cells + width - 1) / width;
    Cursor cursors[STREAMS];
    const Run *run = tile->runs;
    for (size_t s = 0, passed = 0; s < width && s * length < cells; s++) {
        while (passed + run->length <= s * length) passed += run++->length;
        cursors[s] = (Cursor){run, s * length - passed};
    }
    double total = 0;
    for (size_t done = 0; done < length; done += STEPS) {
        const size_t steps = length - done < STEPS ? length - done : STEPS;
        for (size_t s = 0, first = done; s < width; s++, first += length) {
            uint16_t *rows = (mirrored ? chunk->contexts : chunk->words) + s * PITCH;
            uint16_t *columns = (mirrored ? chunk->words : chunk->contexts) + s * PITCH;
            float *values = chunk->values + s * PITCH;
            const size_t count = first >= cells ? 0 : cells - first < steps ? cells - first : steps;
            read_rows(&cursors[s], count, rows);
            if (first + PITCH <= cells) { /* A fixed size is copied faster, and shows what comes next. */
                memcpy(columns, tile->columns + first, PITCH * sizeof *columns);
                memcpy(values, tile->values + first, STEPS * sizeof *values);
                prefetch(tile->columns + first + PITCH + 16), prefetch(tile->columns + first + PITCH + 48);
                for (size_t k = STEPS + 16; k <= 2 * STEPS; k += 16) prefetch(tile->values + first + k);
            } else {
                for (size_t k = 0; k < count; k++)
                    columns[k] = tile->columns[first + k], values[k] = tile->values[first + k];
                for (size_t k = count; k < steps; k++) values[k] = 0;
            }
            if (mirrored && task->diagonal)
                for (size_t k = 0; k < count; k++)
                    if (rows[k] == columns[k]) values[k] = 0;
            draws->due += rule->unobserved * count;
        }
        total += train_chunk(rule, task, chunk, steps, 1);
        total += train_unobserved(rule, task, chunk, draws, 0);
    }
    return total;
}

/* Set, or clear, the bit of each cell of the task. */
static void mark_observed(const Task *task, int set) {
    for (int mirrored = 0; mirrored < 2; mirrored++) {
        const Tile *tile = mirrored ? &task->mirrored : &task->direct;
        const size_t width = task->contexts.count, row_step = mirrored ? 1 : width, column_step = mirrored ? width : 1;
        const uint16_t *column = tile->columns;
        for (const Run *run = tile->runs; run < tile->runs + tile->run_count; run++)
            for (const uint16_t *end = column + run->length; column < end; column++) {
                const size_t bit = run->row * row_step + *column * column_step;
                task->observed[bit / 64] = set ? task->observed[bit / 64] | 1ull << bit % 64 : 0;
            }
    }
}

static void shrink(const Rule *rule, const Block *block, float keep) {
    for (size_t row = 0; keep != 1 && row < block->count; row++)
        for (size_t k = 0; k < rule->size; k++) block->rows[row * rule->row_size + BIAS_LANES + k] *= keep;
}

static float mean_square(const Rule *rule, const Block *block) {
    const size_t rows = sampled_rows(block->count);
    floats sum = splat(0.0f);
    for (const float *row = block->rows; row < block->rows + rows * rule->row_size; row += rule->row_size)
        for (size_t k = 0; k < rule->stride; k += LANES)
            sum += choose(k ? (ints){0} : BIASES, splat(0.0f), AT(row + k) * AT(row + k));
    for (int left = LANES; left > 1; left /= 2) sum = fold(sum, sum);
    return sum[0] / (rows * rule->size);
}

static double run_task(const Rule *rule, const Task *task) {
    if (task->first) shrink(rule, &task->words, rule->keep[0]), shrink(rule, &task->contexts, rule->keep[1]);
    const size_t cells = (size_t)task->direct.cell_count + task->mirrored.cell_count;
    if (!cells) return 0;
    Chunk chunk; /* Padding trains whatever rows were here before, with a weight of 0. */
    memset(&chunk, 0, sizeof chunk);
    chunk.mean_square[0] = mean_square(rule, &task->words), chunk.mean_square[1] = mean_square(rule, &task->contexts);
    Draws draws = {task->seed, rule->unobserved * cells, 0};
    draws.due = (next_random(&draws.state) >> 11) * 0x1p-53; /* So that a fraction of a draw is not lost. */
    if (rule->unobserved) mark_observed(task, 1);
    double total = train_tile(rule, task, &chunk, &draws, 0);
    total += train_tile(rule, task, &chunk, &draws, 1);
    total += train_unobserved(rule, task, &chunk, &draws, 1);
    if (rule->unobserved) {
        const size_t words = (size_t)task->words.count * task->contexts.count / 64 + 1;
        if (words < 8 * cells) memset(task->observed, 0, 8 * words);
        else mark_observed(task, 0);
    }
    return total;
}

#define SYMBOL(name) kernel_##name
#define DEFINE(name) const InstructionSet SYMBOL(name) = {#name, run_task, streams};
#define DEFINE_EXPANDED(name) DEFINE(name)
DEFINE_EXPANDED(INSTRUCTION_SET)
