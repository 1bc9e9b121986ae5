/* AdaGrad over one task, for every objective, size and instruction set.

   Records are taken a chunk at a time. A chunk is cut into a few streams, as Stanford cuts its file
   among threads, and each step takes the next record of every stream: all their scores first, then
   their updates in turn. That hides the latency of a score and shares the work of the gradient. */
#include "objective.h"

#define CHUNK 1024
#define AHEAD 16 /* Records whose rows are fetched early. */
#define SPARE (AHEAD + 2 * LANES + 16)

typedef struct {
    uint32_t count;
    /* As they are read. */
    uint16_t words[CHUNK + SPARE], contexts[CHUNK + SPARE];
    float values[CHUNK + SPARE];
    /* In the order of training. */
    float *word_rows[CHUNK + SPARE], *context_rows[CHUNK + SPARE];
    float x[CHUNK + SPARE], n[CHUNK + SPARE];
    float target[CHUNK + SPARE], weight[CHUNK + SPARE], score[CHUNK + SPARE];
} Chunk;

/* As many streams as keep their rows in the first-level cache. */
static int streams(const Rule *rule) {
    const int wanted = rule->exact ? 1 : rule->stride <= 128 ? 8 : rule->stride <= 384 ? 4 : 2;
    return wanted < LANES ? wanted : LANES;
}

INLINE void update(float *word, float *context, const size_t stride, floats word_step, floats context_step,
                   floats limit, const int exact) {
    const floats w = AT(word), c = AT(context), w_sum = AT(word + stride), c_sum = AT(context + stride);
    const floats w_change = clamp(word_step * c, limit), c_change = clamp(context_step * w, limit);
    AT(word) = w - w_change * rsqrt(w_sum, exact);
    AT(word + stride) = w_sum + w_change * w_change;
    AT(context) = c - c_change * rsqrt(c_sum, exact);
    AT(context + stride) = c_sum + c_change * c_change;
}

INLINE void run_steps(const Rule *rule, Loss loss, Chunk *chunk, const int width, const size_t used) {
    const size_t stride = (used + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
    const floats eta = splat(rule->eta), limit = splat(rule->eta * rule->clip);
    floats word_rate = eta, context_rate = eta, first_limit = limit;
    word_rate[0] = context_rate[1] = rule->bias_rate;
    word_rate[1] = context_rate[0] = 0.0f;
    first_limit[0] = first_limit[1] = INFINITY;
    for (size_t first = 0, count = chunk->count; first < count; first += width) {
        float *const *words = chunk->word_rows + first, *const *contexts = chunk->context_rows + first;
        floats sums[LANES];
#pragma GCC unroll 16
        for (int s = 0; s < width; s++) sums[s] = AT(words[s]) * AT(contexts[s]);
        for (size_t k = LANES; k < used; k += LANES)
#pragma GCC unroll 16
            for (int s = 0; s < width; s++) sums[s] += AT(words[s] + k) * AT(contexts[s] + k);
        const floats score = AT(chunk->score + first) = sum_each(sums, width);
        float slopes[LANES];
        AT(slopes) = gradient(loss, score, AT(chunk->target + first), AT(chunk->weight + first));
        for (int s = 0; s < width; s++) {
            float *word = words[s], *context = contexts[s];
            const float *next_word = words[s + AHEAD], *next_context = contexts[s + AHEAD];
            const floats slope = splat(slopes[s]), step = slope * eta;
            for (size_t k = 0; k < used; k += LANES) {
                if (k % ROW_ALIGNMENT == 0) {
                    prefetch(next_word + k), prefetch(next_word + stride + k);
                    prefetch(next_context + k), prefetch(next_context + stride + k);
                }
                if (k == 0)
                    update(word, context, stride, slope * word_rate, slope * context_rate, first_limit, width == 1);
                else
                    update(word + k, context + k, stride, step, step, limit, width == 1);
            }
        }
    }
}

static void run_chunk(const Rule *rule, Loss loss, Chunk *chunk) {
    enum { MOST = LANES < 8 ? LANES : 8 };
    const size_t used = (rule->size + BIAS_LANES + LANES - 1) / LANES * LANES;
    const int width = streams(rule);
    if (width == 1) return run_steps(rule, loss, chunk, 1, used);
    if (width == 2) return run_steps(rule, loss, chunk, 2, used);
    if (width != MOST) return run_steps(rule, loss, chunk, 4, used);
    switch (used / LANES) { /* Short rows are worth unrolling. */
#define UNROLLED(vectors) \
    case vectors: return run_steps(rule, loss, chunk, MOST, vectors * LANES);
        UNROLLED(1) UNROLLED(2) UNROLLED(3) UNROLLED(4) UNROLLED(5) UNROLLED(6) UNROLLED(7) UNROLLED(8)
    default: return run_steps(rule, loss, chunk, MOST, used);
    }
}

/* Train on the records that were read into the chunk, and return their cost. For unobserved cells,
   a value is how often the cell is expected to be drawn. */
static double train_chunk(const Rule *rule, const Task *task, Chunk *chunk, int observed) {
    const size_t width = streams(rule), steps = (chunk->count + width - 1) / width, count = steps * width;
    const size_t row_size = 2 * rule->stride;
    for (size_t k = chunk->count; k < count; k++) chunk->values[k] = chunk->words[k] = chunk->contexts[k] = 0;
    float *word_rows = task->words.rows, *context_rows = task->contexts.rows;
    for (size_t s = 0; s < width; s++)
        for (size_t from = s * steps, to = s; to < count; from++, to += width) {
            chunk->word_rows[to] = word_rows + chunk->words[from] * row_size;
            chunk->context_rows[to] = context_rows + chunk->contexts[from] * row_size;
            chunk->x[to] = chunk->values[from];
        }
    if (rule->loss == LOGISTIC)
        for (size_t s = 0; s < width; s++)
            for (size_t from = s * steps, to = s; to < count; from++, to += width)
                chunk->n[to] = task->words.mass[chunk->words[from]] * task->contexts.mass[chunk->contexts[from]];
    for (size_t k = count; k < count + AHEAD; k++) chunk->word_rows[k] = chunk->context_rows[k] = word_rows;
    AT(chunk->x + count) = AT(chunk->n + count) = splat(0.0f);
    for (size_t k = 0; k < count + LANES; k += LANES) {
        floats target = splat(0.0f), weight;
        if (observed) observed_cell(rule, AT(chunk->x + k), AT(chunk->n + k), &target, &weight);
        else weight = unobserved_weight(rule, AT(chunk->n + k), AT(chunk->x + k));
        AT(chunk->target + k) = target, AT(chunk->weight + k) = weight;
    }
    const Loss loss = observed ? rule->loss : LOGISTIC;
    chunk->count = count;
    run_chunk(rule, loss, chunk);
    chunk->count = 0;
    AT(chunk->score + count) = splat(0.0f);
    floats costs = splat(0.0f);
    for (size_t k = 0; k < count; k += LANES)
        costs += cost(loss, AT(chunk->score + k), AT(chunk->target + k), AT(chunk->weight + k));
    return sum_each(&costs, 1)[0];
}

typedef uint16_t shorts __attribute__((vector_size(32), aligned(2), may_alias));

static double train_tile(const Rule *rule, const Task *task, Chunk *chunk, int mirrored) {
    const Tile *tile = mirrored ? &task->mirrored : &task->direct;
    uint16_t *rows = mirrored ? chunk->contexts : chunk->words, *columns = mirrored ? chunk->words : chunk->contexts;
    const Run *run = tile->runs;
    double total = 0;
    for (size_t first = 0, used = 0; first < tile->cell_count; first += CHUNK) {
        const size_t count = tile->cell_count - first < CHUNK ? tile->cell_count - first : CHUNK;
        for (size_t done = 0; done < count;) {
            const size_t left = run->length - used, taken = left < count - done ? left : count - done;
            for (size_t k = 0; k < taken; k += 16) *(shorts *)(rows + done + k) = run->row + (shorts){0};
            done += taken;
            used = taken == left ? 0 : used + taken;
            run += taken == left;
        }
        memcpy(columns, tile->columns + first, count * sizeof *columns);
        memcpy(chunk->values, tile->values + first, count * sizeof(float));
        if (mirrored && task->diagonal)
            for (size_t k = 0; k < count; k++)
                if (rows[k] == columns[k]) chunk->values[k] = 0;
        chunk->count = count;
        total += train_chunk(rule, task, chunk, 1);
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
    size_t word = random_below(&state, words->count), count = 0;
    mark_observed(task, 1);
    for (size_t left = words->count; left; left--, word = word + 1 < words->count ? word + 1 : 0) {
        const float expected = wanted * words->share[word];
        int64_t draws = due += expected;
        for (due -= draws; draws; draws--) {
            const size_t context = contexts->draws[random_below(&state, contexts->draw_count)];
            const size_t bit = word * contexts->count + context;
            chunk->words[count] = word, chunk->contexts[count] = context;
            chunk->values[count] = expected * contexts->share[context];
            count += ~task->observed[bit / 64] >> bit % 64 & 1;
            if (count == CHUNK) {
                chunk->count = count, count = 0;
                total += train_chunk(rule, task, chunk, 0);
            }
        }
    }
    mark_observed(task, 0);
    chunk->count = count;
    return total + train_chunk(rule, task, chunk, 0);
}

static double run_task(const Rule *rule, const Task *task) {
    _Alignas(64) Chunk chunk;
    memset(chunk.x, 0, sizeof chunk.x), memset(chunk.n, 0, sizeof chunk.n);
    double total = train_tile(rule, task, &chunk, 0);
    total += train_unobserved(rule, task, &chunk);
    return total + train_tile(rule, task, &chunk, 1);
}

#define SYMBOL(name) kernel_##name
#define DEFINE(name) const InstructionSet SYMBOL(name) = {#name, run_task, streams};
#define DEFINE_EXPANDED(name) DEFINE(name)
DEFINE_EXPANDED(INSTRUCTION_SET)
