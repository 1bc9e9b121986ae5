/* AdaGrad over one task, for every objective, size and instruction set.

   Records come in runs that share a row. They are taken a batch at a time: all the batch's scores
   first, which hides their latency and shares the work of the gradient, then each record's update
   in turn, with the run's own row held in registers. */
#include "objective.h"

#define CHUNK 512
#define CELLS_AHEAD 16 /* How early rows are fetched. */
#define RUNS_AHEAD 4
#define SLICE 4 /* Vectors of a row that are in registers together. */
#define SPARE 64
#define UNROLL _Pragma("GCC unroll 16")

/* Records on their way to training. A run's row is a word and its columns are contexts or, in a
   mirrored tile, the reverse. */
typedef struct {
    _Alignas(64) float x[CHUNK + SPARE]; /* For unobserved cells, how often each is expected to be drawn. */
    float n[CHUNK + SPARE], target[CHUNK + SPARE], weight[CHUNK + SPARE], score[CHUNK + SPARE];
    uint16_t rows[CHUNK + SPARE], columns[CHUNK + SPARE];
    uint32_t row_at[CHUNK + SPARE], column_at[CHUNK + SPARE]; /* Offsets into their blocks. */
    uint32_t run_at[CHUNK + SPARE], run_end[CHUNK + SPARE];
    size_t count;
    int mirrored;
} Chunk;

typedef struct {
    float *rows, *columns;
    size_t stride;
    floats eta, limit;
    floats row_rate, column_rate, first_limit; /* For the vector that holds the biases. */
} Steps;

static int batch_size(const Rule *rule) { return rule->exact ? 1 : LANES; }

/* Update `vectors` vectors, from float `at`, of one run's row and of its records' columns. */
INLINE void update_slice(const Steps *steps, const Chunk *chunk, size_t run, size_t first, size_t end,
                         const float *slopes, size_t at, const int vectors, const int biased, const int exact) {
    const size_t stride = steps->stride;
    float *row = steps->rows + chunk->run_at[run] + at, *columns = steps->columns + at;
    const float *next_row = steps->rows + chunk->run_at[run + RUNS_AHEAD] + at;
    floats w[SLICE], w_sum[SLICE];
    UNROLL for (int v = 0; v < vectors; v++) {
        w[v] = AT(row + v * LANES), w_sum[v] = AT(row + stride + v * LANES);
        if (v * LANES % ROW_ALIGNMENT == 0) prefetch(next_row + v * LANES), prefetch(next_row + stride + v * LANES);
    }
    size_t k = first;
    do {
        float *column = columns + chunk->column_at[k];
        const float *next = columns + chunk->column_at[k + CELLS_AHEAD];
        const floats slope = splat(slopes[k]), step = slope * steps->eta;
        UNROLL for (int v = 0; v < vectors; v++) {
            const int bias = biased && v == 0;
            const floats c = AT(column + v * LANES), c_sum = AT(column + stride + v * LANES);
            const floats limit = bias ? steps->first_limit : steps->limit;
            const floats w_change = clamp((bias ? slope * steps->row_rate : step) * c, limit);
            const floats c_change = clamp((bias ? slope * steps->column_rate : step) * w[v], limit);
            if (v * LANES % ROW_ALIGNMENT == 0) prefetch(next + v * LANES); /* The hardware fetches its sums. */
            w[v] -= w_change * rsqrt(w_sum[v], exact);
            w_sum[v] += w_change * w_change;
            AT(column + v * LANES) = c - c_change * rsqrt(c_sum, exact);
            AT(column + stride + v * LANES) = c_sum + c_change * c_change;
        }
    } while (++k < end);
    UNROLL for (int v = 0; v < vectors; v++) AT(row + v * LANES) = w[v], AT(row + stride + v * LANES) = w_sum[v];
}

INLINE floats products(const Steps *steps, const Chunk *chunk, size_t k, const size_t used) {
    const float *row = steps->rows + chunk->row_at[k], *column = steps->columns + chunk->column_at[k];
    floats sum = AT(row) * AT(column);
    _Pragma("GCC unroll 8") for (size_t at = LANES; at < used; at += LANES) sum += AT(row + at) * AT(column + at);
    return sum;
}

/* The scores of `batch` records from `k`, a lane each. */
INLINE floats scores(const Steps *steps, const Chunk *chunk, size_t k, const int batch, const size_t used) {
#define SUM1(s) products(steps, chunk, k + (s), used)
#define SUM2(s) fold(SUM1(s), SUM1((s) + 1))
#define SUM4(s) fold(SUM2(s), SUM2((s) + 2))
#define SUM8(s) fold(SUM4(s), SUM4((s) + 4))
    floats sum = batch == 1 ? SUM1(0) : batch == 4 ? SUM4(0) : batch == 8 ? SUM8(0) : fold(SUM8(0), SUM8(8));
    for (int left = LANES / batch; left > 1; left /= 2) sum = fold(sum, sum);
    return sum;
}

/* `used` floats of each row are `head` vectors and then whole slices. */
INLINE void run_batches(const Rule *rule, const Task *task, Loss loss, Chunk *chunk, const int batch,
                        const int head, const size_t used) {
    const int mirrored = chunk->mirrored;
    const floats eta = splat(rule->eta), limit = splat(rule->eta * rule->clip);
    floats row_rate = eta, column_rate = eta, first_limit = limit;
    row_rate[0] = column_rate[1] = mirrored ? 0.0f : rule->bias_rate;
    row_rate[1] = column_rate[0] = mirrored ? rule->bias_rate : 0.0f;
    first_limit[0] = first_limit[1] = INFINITY;
    const Steps steps = {mirrored ? task->contexts.rows : task->words.rows,
                         mirrored ? task->words.rows : task->contexts.rows,
                         (used + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT,
                         eta, limit, row_rate, column_rate, first_limit};
    _Alignas(64) float slopes[CHUNK + SPARE];
    for (size_t k = 0, run = 0, count = chunk->count; k < count;) {
        const size_t stop = k + batch < count ? k + batch : count;
        const floats score = AT(chunk->score + k) = scores(&steps, chunk, k, batch, used);
        AT(slopes + k) = gradient(loss, score, AT(chunk->target + k), AT(chunk->weight + k));
        do {
            const size_t run_end = chunk->run_end[run], end = run_end < stop ? run_end : stop;
            update_slice(&steps, chunk, run, k, end, slopes, 0, head, 1, batch == 1);
            for (size_t at = head * LANES; at < used; at += SLICE * LANES)
                update_slice(&steps, chunk, run, k, end, slopes, at, SLICE, 0, batch == 1);
            run += run_end == end;
            k = end;
        } while (k < stop);
    }
}

static void run_chunk(const Rule *rule, const Task *task, Loss loss, Chunk *chunk) {
    const size_t vectors = (rule->size + BIAS_LANES + LANES - 1) / LANES;
    /* Each case is compiled apart, and short rows are unrolled whole. */
#define RUN(batch, head, count) run_batches(rule, task, loss, chunk, batch, head, (count) * LANES)
#define HEAD(head)                                                        \
    if (vectors % SLICE == head % SLICE) {                                \
        if (rule->exact) RUN(1, head, vectors);                           \
        else if (vectors == head) RUN(LANES, head, head);                 \
        else if (vectors == head + SLICE) RUN(LANES, head, head + SLICE); \
        else RUN(LANES, head, vectors);                                   \
    }
    HEAD(1) HEAD(2) HEAD(3) HEAD(4)
}

typedef uint16_t shorts __attribute__((vector_size(32), aligned(2), may_alias));

/* Say that the chunk's next `length` records share `row`. */
INLINE void add_run(Chunk *chunk, size_t *count, size_t *runs, uint16_t row, size_t length) {
    size_t k = 0;
    do *(shorts *)(chunk->rows + *count + k) = row + (shorts){0};
    while ((k += 16) < length);
    chunk->run_at[*runs] = row;
    chunk->run_end[(*runs)++] = *count += length;
}

/* Train on the chunk's records, and return their cost. */
static double train_chunk(const Rule *rule, const Task *task, Chunk *chunk, size_t count, size_t runs, int observed) {
    chunk->count = count;
    const uint32_t row_size = 2 * rule->stride;
    for (size_t k = 0; k < count; k++)
        chunk->row_at[k] = chunk->rows[k] * row_size, chunk->column_at[k] = chunk->columns[k] * row_size;
    for (size_t k = 0; k < runs; k++) chunk->run_at[k] *= row_size;
    memset(chunk->row_at + count, 0, LANES * sizeof(uint32_t));
    memset(chunk->column_at + count, 0, (CELLS_AHEAD + LANES) * sizeof(uint32_t));
    memset(chunk->run_at + runs, 0, RUNS_AHEAD * sizeof(uint32_t));
    if (rule->loss == LOGISTIC) {
        const float *row_mass = (chunk->mirrored ? task->contexts : task->words).mass;
        const float *column_mass = (chunk->mirrored ? task->words : task->contexts).mass;
        for (size_t k = 0; k < count; k++) chunk->n[k] = row_mass[chunk->rows[k]] * column_mass[chunk->columns[k]];
    }
    AT(chunk->x + count) = AT(chunk->n + count) = splat(0.0f);
    for (size_t k = 0; k < count + LANES * rule->exact; k += LANES) {
        floats target = splat(0.0f), weight;
        if (observed) observed_cell(rule, AT(chunk->x + k), AT(chunk->n + k), &target, &weight);
        else weight = unobserved_weight(rule, AT(chunk->n + k), AT(chunk->x + k));
        AT(chunk->target + k) = target, AT(chunk->weight + k) = weight;
    }
    const Loss loss = observed ? rule->loss : LOGISTIC;
    run_chunk(rule, task, loss, chunk);
    AT(chunk->score + count) = splat(0.0f);
    floats costs = splat(0.0f);
    for (size_t k = 0; k < count; k += LANES)
        costs += cost(loss, AT(chunk->score + k), AT(chunk->target + k), AT(chunk->weight + k));
    for (int left = LANES; left > 1; left /= 2) costs = fold(costs, costs);
    return costs[0];
}

static double train_tile(const Rule *rule, const Task *task, Chunk *chunk, int mirrored) {
    const Tile *tile = mirrored ? &task->mirrored : &task->direct;
    const Run *run = tile->runs;
    double total = 0;
    chunk->mirrored = mirrored;
    for (size_t first = 0, used = 0; first < tile->cell_count; first += CHUNK) {
        const size_t size = tile->cell_count - first < CHUNK ? tile->cell_count - first : CHUNK;
        size_t count = 0, runs = 0;
        for (; count < size && run->length - used <= size - count; run++, used = 0)
            add_run(chunk, &count, &runs, run->row, run->length - used);
        if (count < size) used += size - count, add_run(chunk, &count, &runs, run->row, size - count);
        memcpy(chunk->columns, tile->columns + first, size * sizeof(uint16_t));
        memcpy(chunk->x, tile->values + first, size * sizeof(float));
        if (mirrored && task->diagonal)
            for (size_t k = 0; k < size; k++)
                if (chunk->rows[k] == chunk->columns[k]) chunk->x[k] = 0;
        total += train_chunk(rule, task, chunk, count, runs, 1);
    }
    return total;
}

/* Set, or clear, the bit of each cell of the task. */
static void mark_observed(const Task *task, int set) {
    for (int mirrored = 0; mirrored < 2; mirrored++) {
        const Tile *tile = mirrored ? &task->mirrored : &task->direct;
        const size_t row_step = mirrored ? 1 : task->contexts.count, column_step = mirrored ? task->contexts.count : 1;
        const uint16_t *column = tile->columns;
        for (const Run *run = tile->runs; run < tile->runs + tile->run_count; run++)
            for (const uint16_t *end = column + run->length; column < end; column++) {
                const size_t bit = run->row * row_step + *column * column_step;
                task->observed[bit / 64] = set ? task->observed[bit / 64] | 1ull << bit % 64 : 0;
            }
    }
}

/* Draw cells a word at a time, from a random word onward, and train on those that never occurred. */
static double train_unobserved(const Rule *rule, const Task *task, Chunk *chunk) {
    const Block *words = &task->words, *contexts = &task->contexts;
    const double wanted = rule->unobserved * ((double)task->direct.cell_count + task->mirrored.cell_count);
    if (!wanted || !contexts->draw_count) return 0;
    uint64_t state = task->seed;
    double total = 0, due = (next_random(&state) >> 11) * 0x1p-53;
    size_t word = random_below(&state, words->count), count = 0, runs = 0, taken = 0;
    mark_observed(task, 1);
    chunk->mirrored = 0;
    for (size_t left = words->count; left; left--, word = word + 1 < words->count ? word + 1 : 0) {
        const float expected = wanted * words->share[word];
        size_t draws = due += expected;
        for (due -= draws; draws;) {
            size_t tries = draws < CHUNK - count ? draws : CHUNK - count;
            for (draws -= tries, taken = 0; tries; tries--) {
                const size_t context = contexts->draws[random_below(&state, contexts->draw_count)];
                const size_t bit = word * contexts->count + context;
                chunk->columns[count + taken] = context;
                chunk->x[count + taken] = expected * contexts->share[context];
                taken += ~task->observed[bit / 64] >> bit % 64 & 1;
            }
            if (taken) add_run(chunk, &count, &runs, word, taken);
            if (count == CHUNK) {
                total += train_chunk(rule, task, chunk, count, runs, 0);
                count = runs = 0;
            }
        }
    }
    mark_observed(task, 0);
    return total + train_chunk(rule, task, chunk, count, runs, 0);
}

static double run_task(const Rule *rule, const Task *task) {
    Chunk chunk;
    memset(chunk.n, 0, sizeof chunk.n);
    double total = train_tile(rule, task, &chunk, 0);
    total += train_unobserved(rule, task, &chunk);
    return total + train_tile(rule, task, &chunk, 1);
}

#define SYMBOL(name) kernel_##name
#define DEFINE(name) const InstructionSet SYMBOL(name) = {#name, run_task, batch_size};
#define DEFINE_EXPANDED(name) DEFINE(name)
DEFINE_EXPANDED(INSTRUCTION_SET)
