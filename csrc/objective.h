/* Each objective's arithmetic, for the CPU and the GPU, a cell to a lane. `x` is a cell's count and
   `n` its expected count. */
#ifndef GLOVE_OBJECTIVE_H
#define GLOVE_OBJECTIVE_H

#include "kernel.h"
#ifdef __CUDACC__
#include "simd.cuh"
#else
#include "simd.h"
#endif

#define HINGE_WEIGHT 0.1f
#define MAX_UNOBSERVED_WEIGHT 2.0f
#define TINY 1e-37f

INLINE floats log_log1p(floats x, floats log_x) {
    return choose(x < 1e-3f, log_x, logarithm(logarithm(1.0f + maximum(x, splat(1e-3f)))));
}

/* f(x), the weighting function, given log x too. It is at most 1, or a first step would overshoot. */
INLINE floats weigh(const Rule *rule, floats x, floats log_x) {
    floats log_base = minimum(log_x - rule->log_x_max, splat(0.0f));
    if (rule->weighting == SATURATING) log_base = log_x - logarithm(x + rule->x_max);
    if (rule->weighting == LOGARITHMIC)
        log_base = minimum(log_log1p(x, log_x) - log_log1p(splat(rule->x_max), splat(rule->log_x_max)), splat(0.0f));
    return exponential(rule->alpha * log_base);
}

/* An observed cell is trained with the rule's loss. A lane whose x is 0 is padding. */
INLINE void observed_cell(const Rule *rule, floats x, floats n, floats *target, floats *weight) {
    const floats total = maximum(rule->loss == SQUARED ? x : x + n, splat(TINY)), log_total = logarithm(total);
    *target = rule->loss == SQUARED ? log_total : x / total;
    *weight = choose(x > 0.0f, weigh(rule, total, log_total), splat(0.0f));
}

/* An unobserved cell is trained with the logistic loss toward 0: a soft hinge at a score of log 1.
   `draws` is how often the cell is expected to be drawn in an epoch, or 0 for padding. */
INLINE floats unobserved_weight(const Rule *rule, floats n, floats draws) {
    floats weight = splat(HINGE_WEIGHT);
    if (rule->loss == LOGISTIC) {
        n = maximum(n, splat(TINY));
        weight = minimum(weigh(rule, n, logarithm(n)) / maximum(draws, splat(TINY)), splat(MAX_UNOBSERVED_WEIGHT));
    }
    return choose(draws > 0.0f, weight, splat(0.0f));
}

/* The derivative of `cost` by the score. */
INLINE floats gradient(Loss loss, floats score, floats target, floats weight) {
    return weight * ((loss == SQUARED ? score : 1.0f / (1.0f + exponential(-score))) - target);
}

INLINE floats cost(Loss loss, floats score, floats target, floats weight) {
    if (loss == SQUARED) return 0.5f * weight * (score - target) * (score - target);
    floats above = maximum(score, splat(0.0f));
    return weight * (above + logarithm(1.0f + exponential(score - 2.0f * above)) - target * score);
}

#endif
