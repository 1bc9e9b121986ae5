/* Hashing, random numbers and bit tricks that every extension uses. */
#ifndef GLOVE_BITS_H
#define GLOVE_BITS_H

#ifdef __CUDACC__ /* Compiled at run time, where there are no system headers. */
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t;
typedef int int32_t;
#define INLINE static __forceinline__
#define lowest_bit(word) (__ffsll(word) - 1)
#else
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "glovetools needs a little-endian machine"
#endif

#define INLINE static inline __attribute__((always_inline))
#define prefetch(address) __builtin_prefetch(address)
#define lowest_bit(word) __builtin_ctzll(word)
#endif

INLINE uint64_t load64(const void *address) {
    uint64_t word;
    memcpy(&word, address, sizeof word);
    return word;
}

/* Both halves of the 128-bit product, folded together. */
INLINE uint64_t mix(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15u) * (b ^ 0xd1b54a32d192ed03u);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A generator's state for one numbered part of a seeded job. */
INLINE uint64_t substream(uint64_t seed, uint64_t part) { return mix(mix(seed, part), part + 1); }

INLINE uint64_t next_random(uint64_t *state) {
    *state += 0xa0761d6478bd642fu;
    return mix(*state, *state);
}

INLINE uint64_t random_below(uint64_t *state, uint64_t limit) {
    return (uint64_t)(((__uint128_t)next_random(state) * limit) >> 64);
}

#endif
