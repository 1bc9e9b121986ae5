/* Vectors of floats as wide as the instruction set that is being compiled for. */
#ifndef GLOVE_SIMD_H
#define GLOVE_SIMD_H

#include <math.h>

#include "bits.h"

#if defined(__AVX512F__)
#include <immintrin.h>
#define LANES 16
#define EVEN 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#define minimum _mm512_min_ps
#define maximum _mm512_max_ps
#define rough_rsqrt _mm512_rsqrt14_ps
#elif defined(__AVX2__)
#include <immintrin.h>
#define LANES 8
#define EVEN 0, 2, 4, 6, 8, 10, 12, 14
#define ODD 1, 3, 5, 7, 9, 11, 13, 15
#define minimum _mm256_min_ps
#define maximum _mm256_max_ps
#define rough_rsqrt _mm256_rsqrt_ps
#else
#define LANES 4
#define EVEN 0, 2, 4, 6
#define ODD 1, 3, 5, 7
#endif

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef float loose_floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));

#define AT(address) (*(loose_floats *)(address))
#define BIASES ((ints){-1, -1}) /* Chooses the first two lanes. */

#ifdef __clang__
#define pick(a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define pick(a, b, lanes) __builtin_shuffle(a, b, (ints){lanes})
#endif

INLINE floats splat(float value) { return value - (floats){0}; }

INLINE floats choose(ints test, floats yes, floats no) { return (floats)(((ints)yes & test) | ((ints)no & ~test)); }

INLINE floats exact_rsqrt(floats x) {
    for (int k = 0; k < LANES; k++) x[k] = sqrtf(x[k]);
    return 1.0f / x;
}

#if LANES == 4 && defined(__SSE2__)
#include <emmintrin.h>
#define minimum _mm_min_ps
#define maximum _mm_max_ps
#define rough_rsqrt _mm_rsqrt_ps
#elif LANES == 4 && defined(__ARM_NEON)
#include <arm_neon.h>
#define minimum vminq_f32
#define maximum vmaxq_f32
INLINE floats rough_rsqrt(floats x) {
    floats guess = vrsqrteq_f32(x); /* Only 8 bits, so it takes one step of Newton's method. */
    return guess * vrsqrtsq_f32(x * guess, guess);
}
#elif LANES == 4
INLINE floats minimum(floats a, floats b) { return choose(a < b, a, b); }
INLINE floats maximum(floats a, floats b) { return choose(a > b, a, b); }
#define rough_rsqrt exact_rsqrt
#endif

/* 1 / sqrt(x). Unless `exact`, it is good to 11 bits or more. */
INLINE floats rsqrt(floats x, int exact) { return exact ? exact_rsqrt(x) : (floats)rough_rsqrt(x); }

/* Limit each lane to within `limit` of zero. */
INLINE floats clamp(floats x, floats limit) {
#ifdef __AVX512DQ__
    return _mm512_range_ps(x, limit, 2);
#else
    return maximum(minimum(x, limit), -limit);
#endif
}

/* The sums of neighbouring lanes: those of `a` in the low half, and those of `b` in the high one. */
INLINE floats fold(floats a, floats b) { return pick(a, b, EVEN) + pick(a, b, ODD); }

/* For positive, normal numbers. */
INLINE floats logarithm(floats x) {
    ints exponent = ((ints)x - 0x3f3504f3) >> 23; /* Leaves a mantissa within a factor of 2^0.5 of 1. */
    floats mantissa = (floats)((ints)x - exponent * (1 << 23));
    floats s = (mantissa - 1.0f) / (mantissa + 1.0f), z = s * s;
    floats series = 2.0f + z * (2.0f / 3 + z * (2.0f / 5 + z * (2.0f / 7 + z * (2.0f / 9))));
    return __builtin_convertvector(exponent, floats) * 0.69314718056f + s * series;
}

INLINE floats exponential(floats x) {
    const float rounder = 12582912.0f; /* Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
    x = clamp(x, splat(60.0f));
    floats shifted = x * 1.44269504089f + rounder, whole = shifted - rounder;
    floats r = x - whole * 0.693359375f + whole * 2.12194440e-4f, z = r * r;
    floats series = (1.0f + r) + z * ((1.0f / 2 + r * (1.0f / 6)) +
                                      z * ((1.0f / 24 + r * (1.0f / 120)) + z * (1.0f / 720 + r * (1.0f / 5040))));
    return series * (floats)(((((ints)shifted & 0xff) + 127) & 0xff) << 23);
}

#endif
