/* Each objective's arithmetic, a cell to a lane. `x` is a cell's count and `n` its expected count. */
#ifndef GLOVE_OBJECTIVE_H
#define GLOVE_OBJECTIVE_H

#include "kernel.h"
#include "simd.h"

#define HINGE_WEIGHT 0.1f
#define MAX_UNOBSERVED_WEIGHT 2.0f
#define TINY 1e-37f

/* f(x), the weighting function. */
INLINE floats weigh(const Rule *rule, floats x) {
    floats base = x / rule->x_max;
    if (rule->weighting == POWER) base = minimum(base, splat(1.0f));
    if (rule->weighting == SATURATING) base = x / (x + rule->x_max);
    if (rule->weighting == LOGARITHMIC) base = choose(base < 1e-3f, base, logarithm(1.0f + base));
    return exponential(rule->alpha * logarithm(maximum(base, splat(TINY))));
}

/* An observed cell is trained with the rule's loss. A lane whose x is 0 is padding. */
INLINE void observed_cell(const Rule *rule, floats x, floats n, floats *target, floats *weight) {
    floats total = maximum(rule->loss == SQUARED ? x : x + n, splat(TINY));
    *target = rule->loss == SQUARED ? logarithm(total) : x / total;
    *weight = choose(x > 0.0f, weigh(rule, total), splat(0.0f));
}

/* An unobserved cell is trained with the logistic loss toward 0: a soft hinge at a score of log 1.
   `draws` is how often the cell is expected to be drawn in an epoch, or 0 for padding. */
INLINE floats unobserved_weight(const Rule *rule, floats n, floats draws) {
    floats weight = splat(HINGE_WEIGHT);
    if (rule->loss == LOGISTIC)
        weight = minimum(weigh(rule, n) / maximum(draws, splat(TINY)), splat(MAX_UNOBSERVED_WEIGHT));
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
