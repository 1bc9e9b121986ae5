/* What the trainer hands to a kernel. kernel.c is compiled once for each instruction set. */
#ifndef GLOVE_KERNEL_H
#define GLOVE_KERNEL_H

#include "tile.h"

/* A row is `stride` values and then their accumulators. It begins with two lanes for the biases,
   (b, 1) for a word and (1, b) for a context, so that a dot product is the whole score. Either each
   value has an accumulator, or the two lanes have theirs and the vector shares a third. */
#define BIAS_LANES 2
#define ROW_ALIGNMENT 16 /* Floats. */

typedef enum Loss { SQUARED, LOGISTIC } Loss;
typedef enum Weighting { POWER, SATURATING, LOGARITHMIC } Weighting;

typedef struct {
    uint32_t size, stride, row_size;
    Loss loss;
    Weighting weighting;
    float x_max, log_x_max, alpha, eta, bias_rate, clip, unobserved;
    float keep[2]; /* What an epoch leaves of the words' vectors, and of the contexts'. */
    int shared;    /* A vector has one accumulator. */
    int exact;     /* One record at a time, with exact square roots. Never with `shared`. */
} Rule;

/* One group of words or of contexts. */
typedef struct {
    float *rows;
    uint32_t count;
    const float *mass;     /* The product of a word's and a context's is the cell's expected count. */
    const float *share;    /* Each row's chance in a draw of an unobserved pair. */
    const uint16_t *draws; /* Rows, each as often as its share says. */
    uint32_t draw_count;
} Block;

typedef struct {
    Block words, contexts;
    Tile direct, mirrored; /* A mirrored tile's rows are contexts. It is empty unless counts are symmetric. */
    int diagonal;          /* The groups are the same, so a mirrored tile repeats the diagonal. */
    int first;             /* The first task of these groups in this epoch. */
    uint64_t seed;
    uint64_t *observed; /* For unobserved pairs: a zeroed bit for each cell, left zeroed. */
} Task;

/* Train on a task's records, and return the sum of their costs. */
typedef double Kernel(const Rule *, const Task *);

typedef struct {
    const char *name;
    Kernel *run;
    int (*streams)(const Rule *);
} InstructionSet;

/* Fill `found` with the sets that this CPU runs, best first, and return how many: at most 3. */
int find_instruction_sets(const InstructionSet **found);

#endif
