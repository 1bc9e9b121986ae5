/* AdaGrad on a GPU. SIZE, STRIDE, ROW_SIZE, SHARED and TEAM are defined when it is compiled.

   A block of threads trains one task, step by step as plan.cuh ordered it, and a team of TEAM threads
   trains one record. Nothing that runs at once shares a row, so the result is that of one record at a
   time, and the same in every run. */
#include "plan.cuh"
#include "update.h"

#define THREADS (WARP * TEAM)
#define USED (BIAS_LANES + SIZE)
#define PARTS ((USED + TEAM * LANES - 1) / (TEAM * LANES)) /* A thread's vectors of a row. */
#define HOLDS (SHARED && PARTS <= 5)                       /* They stay in registers after the score. */
#define REFILL 512                                         /* Entries. */
#define AHEAD 48                                           /* Entries whose rows are fetched early. */

#define EACH_PART                                                                                             \
    _Pragma("unroll 5") for (uint32_t part = 0; part < PARTS; part++)                                         \
        if (const uint32_t at = (part * TEAM + threadIdx.x % TEAM) * LANES; at < USED)

INLINE void fetch(const float *address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

INLINE void fetch_row(const float *row) {
    EACH_PART {
        fetch(row + at);
        if (!SHARED || !at) fetch(row + STRIDE + at);
    }
}

/* Add up a value of each of `width` neighbouring threads. The whole warp must call it. */
template <class T> INLINE T total(T value, int width) {
    _Pragma("unroll") for (int apart = width / 2; apart; apart /= 2) value += __shfl_xor_sync(EVERYONE, value, apart);
    return value;
}

INLINE void shrink(Block block, float keep) {
    for (uint32_t k = threadIdx.x; keep != 1 && k < block.count * SIZE; k += THREADS)
        block.rows[k / SIZE * ROW_SIZE + BIAS_LANES + k % SIZE] *= keep;
}

INLINE float mean_square(Block block) {
    const uint32_t count = sampled_rows(block.count) * SIZE;
    float sum = 0;
    _Pragma("unroll 8") for (uint32_t k = threadIdx.x % WARP; k < count; k += WARP) {
        const float value = block.rows[k / SIZE * ROW_SIZE + BIAS_LANES + k % SIZE];
        sum += value * value;
    }
    return total(sum, WARP) / count;
}

/* Train each team's record, if it is `active`, and return its cost. The whole warp must call it. */
INLINE float train_record(const Rule *rule, const Pace *paces, Entry entry, float *word, float *context, bool active) {
    floats w[HOLDS ? PARTS : 1], c[HOLDS ? PARTS : 1], sums[2], products = 0.0f;
    if (active) {
        if (SHARED) sums[0] = AT(word + STRIDE), sums[1] = AT(context + STRIDE);
        EACH_PART {
            const uint32_t k = HOLDS ? part : 0;
            w[k] = AT(word + at), c[k] = AT(context + at), products = products + w[k] * c[k];
        }
    }
    const float score = total((products[0] + products[1]) + (products[2] + products[3]), TEAM);
    __syncwarp(); /* The team has read the accumulators. */
    if (!active) return 0;
    const Loss loss = (Loss)entry.loss;
    const floats slope = gradient(loss, score, entry.target, entry.weight)[0];
    if (SHARED) {
        floats first[2], rest[2];
        for (int side = 0; side < 2; side++) first[side] = shared_step(sums[side].lanes, slope, paces[side], &rest[side]);
        EACH_PART {
            const uint32_t k = HOLDS ? part : 0;
            if (!HOLDS) w[k] = AT(word + at), c[k] = AT(context + at);
            move(w[k].lanes, c[k].lanes, at ? rest[0] : first[0], at ? rest[1] : first[1]);
            AT(word + at) = w[k], AT(context + at) = c[k];
            if (!at) AT(word + STRIDE) = sums[0], AT(context + STRIDE) = sums[1];
        }
    } else {
        EACH_PART {
            const floats eta = rule->eta, limit = rule->eta * rule->clip;
            update(word + at, context + at, STRIDE, slope * (at ? eta : paces[0].rate),
                   slope * (at ? eta : paces[1].rate), at ? limit : paces[0].limit, 1);
        }
    }
    return cost(loss, score, entry.target, entry.weight)[0];
}

/* Train the round of one mask: a block for each word group. */
extern "C" __global__ void __launch_bounds__(THREADS)
    train(Rule rule, Block words, Block contexts, const Place *places, const Entry *plans, const uint64_t *lengths,
          double *costs, uint32_t mask, uint32_t first) {
    __shared__ Entry ring[2 * REFILL];
    __shared__ double team_costs[WARP];
    const uint32_t task = mask * gridDim.x + blockIdx.x, team = threadIdx.x / TEAM;
    words = group_of(words, blockIdx.x, ROW_SIZE), contexts = group_of(contexts, blockIdx.x ^ mask, ROW_SIZE);
    if (first) shrink(words, rule.keep[0]), shrink(contexts, rule.keep[1]);
    __syncthreads();
    const Pace paces[2] = {pace(&rule, 0, mean_square(contexts)), pace(&rule, 1, mean_square(words))};

    const Entry *plan = plans + places[task].plan;
    double sum = 0;
    uint32_t next = 0, ready = 0; /* The ring's next entry, and how many it has from there. */
    for (uint64_t left = lengths[task]; left;) {
        if (ready < WARP + AHEAD) {
            for (uint32_t k = threadIdx.x; k < REFILL; k += THREADS)
                ring[(next + ready + k) % (2 * REFILL)] = ready + k < left ? plan[k] : Entry{};
            plan += REFILL, ready += REFILL;
            __syncthreads();
        }
        const uint32_t width = ring[next % (2 * REFILL)].width;
        const Entry entry = ring[(next + team) % (2 * REFILL)], later = ring[(next + team + AHEAD) % (2 * REFILL)];
        __syncthreads(); /* The step before this one has ended. */
        if (threadIdx.x / WARP * (WARP / TEAM) < width) {
            sum += train_record(&rule, paces, entry, words.rows + entry.word * ROW_SIZE,
                                contexts.rows + entry.context * ROW_SIZE, team < width);
            if (team < width) fetch_row(words.rows + later.word * ROW_SIZE), fetch_row(contexts.rows + later.context * ROW_SIZE);
        }
        next += width, ready -= width, left -= width;
    }
    if (threadIdx.x % TEAM == 0) team_costs[team] = sum;
    __syncthreads();
    if (threadIdx.x < WARP) sum = total(team_costs[threadIdx.x], WARP);
    if (!threadIdx.x) costs[task] = sum;
}
