/* Text sixteen bytes at a time. */
#ifndef GLOVE_SCAN_H
#define GLOVE_SCAN_H

#include "bits.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef int8_t bytes16 __attribute__((vector_size(16), aligned(1), may_alias));

/* A bit for each byte of a comparison's result. */
INLINE uint64_t mask16(bytes16 flags) {
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)flags);
#else
    uint64_t halves[2];
    memcpy(halves, &flags, 16);
    const uint64_t tops = 0x8080808080808080u, gather = 0x0002040810204081u;
    return (halves[0] & tops) * gather >> 56 | (halves[1] & tops) * gather >> 56 << 8;
#endif
}

/* Copy text for as long as it is printable ASCII or newlines, and return how much that was.
   Leaves a tail of under 16 bytes, and may write 16 bytes past what it reports. */
INLINE size_t copy_plain(const uint8_t *in, size_t size, uint8_t *out, int lowercase, int tokenize,
                         int64_t *lines) {
    size_t done = 0;
    for (; done + 16 <= size; done += 16) {
        bytes16 text = *(const bytes16 *)(in + done), newline = text == '\n';
        uint64_t special = mask16((text < ' ') & ~newline), ends = mask16(newline);
        bytes16 upper = (text >= 'A') & (text <= 'Z');
        if (tokenize) {
            bytes16 kept = upper | newline | ((text >= 'a') & (text <= 'z')) | ((text >= '0') & (text <= '9'));
            text = (text & kept) | (~kept & ' ');
        }
        if (lowercase) text |= upper & 0x20;
        *(bytes16 *)(out + done) = text;
        for (ends &= (special - 1) & ~special; ends; ends &= ends - 1) ++*lines;
        if (special) return done + lowest_bit(special);
    }
    return done;
}

/* Append the offsets in 64 bytes of clean text at which a token begins or ends.
   `inside` carries over whether the last byte was in a token. May write 7 spare entries. */
INLINE uint32_t *find_edges(const uint8_t *text, uint32_t offset, uint64_t *inside, uint32_t *out) {
    uint64_t separators = 0;
    for (int k = 0; k < 64; k += 16) {
        bytes16 part = *(const bytes16 *)(text + offset + k);
        separators |= mask16((part == ' ') | (part == '\n')) << k;
    }
    uint64_t edges = ~separators ^ (~separators << 1 | *inside);
    *inside = ~separators >> 63;
    while (edges)
        for (int k = 0; k < 8; k++) { /* Fixed rounds spare a branch that cannot be predicted. */
            *out = offset + lowest_bit(edges | 1ull << 63);
            out += edges != 0;
            edges &= edges - 1;
        }
    return out;
}

#endif
