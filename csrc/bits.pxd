from libc.stdint cimport uint64_t


cdef extern from "bits.h" nogil:
    void prefetch(const void *address)
    int lowest_bit(uint64_t word)
    uint64_t load64(const void *address)
    uint64_t mix(uint64_t a, uint64_t b)
    uint64_t substream(uint64_t seed, uint64_t part)
    uint64_t next_random(uint64_t *state)
    uint64_t random_below(uint64_t *state, uint64_t limit)
