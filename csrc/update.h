/* AdaGrad's update of a word's row and a context's, a vector of lanes at a time. */
#ifndef GLOVE_UPDATE_H
#define GLOVE_UPDATE_H

#include "objective.h"

#define SAMPLED_ROWS 16
/* The most of the other vector that an update adds. A shared accumulator knows only the size that
   vectors had when the task began, so it does not brake those that grow during it. */
#define MAX_STEP 1.0f

/* The rows whose mean square stands for a group's. The first are the most frequent in text, and the
   last may be unused. */
INLINE uint32_t sampled_rows(uint32_t count) { return count > SAMPLED_ROWS ? SAMPLED_ROWS : count - (count > 1); }

INLINE void update(float *word, float *context, const size_t stride, floats word_step, floats context_step,
                   floats limit, const int exact) {
    const floats w = AT(word), c = AT(context), w_sum = AT(word + stride), c_sum = AT(context + stride);
    const floats w_change = clamp(word_step * c, limit), c_change = clamp(context_step * w, limit);
    AT(word) = w - w_change * rsqrt(w_sum, exact);
    AT(word + stride) = w_sum + w_change * w_change;
    AT(context) = c - c_change * rsqrt(c_sum, exact);
    AT(context + stride) = c_sum + c_change * c_change;
}

/* What turns a slope into a row's step, lane by lane in its first vector. */
typedef struct {
    floats rate, limit, scale;
} Pace;

INLINE Pace pace(const Rule *rule, int side, float mean_square) {
    Pace pace = {splat(rule->eta), splat(rule->eta * rule->clip), splat(mean_square)};
    if (rule->shared) pace.limit = minimum(pace.limit / sqrtf(mean_square + TINY), splat(MAX_STEP));
    pace.rate[side] = rule->bias_rate, pace.rate[1 - side] = 0.0f;
    pace.limit[0] = pace.limit[1] = INFINITY;
    pace.scale[0] = pace.scale[1] = 1.0f;
    return pace;
}

/* Feed a row's shared accumulators, and return the step for its first vector and for the `rest`.
   The other row's mean square stands in for each of its squares, which saves most of the arithmetic. */
INLINE floats shared_step(float *sums, floats slope, Pace pace, floats *rest) {
    const floats sum = AT(sums), change = clamp(slope * pace.rate, pace.limit), step = change * rsqrt(sum, 0);
    AT(sums) = sum + change * change * pace.scale;
    *rest = splat(step[BIAS_LANES]);
    return choose(BIASES, step, *rest);
}

INLINE void move(float *word, float *context, floats word_step, floats context_step) {
    const floats w = AT(word), c = AT(context);
    AT(word) = w - word_step * c, AT(context) = c - context_step * w;
}

#endif
