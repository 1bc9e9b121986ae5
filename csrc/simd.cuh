/* What simd.h gives the CPU, for one thread of a GPU: four lanes, which are its widest load.
   To work on one number, read lane 0 of the result, and the compiler drops the others. */
#ifndef GLOVE_SIMD_CUH
#define GLOVE_SIMD_CUH

#include "bits.h"

#define LANES 4
#define INFINITY __int_as_float(0x7f800000)

struct alignas(16) floats {
    float lanes[LANES];
    floats() = default;
    floats(float all) : lanes{all, all, all, all} {}
    float &operator[](int k) { return lanes[k]; }
    float operator[](int k) const { return lanes[k]; }
};

struct ints {
    bool lanes[LANES];
    bool &operator[](int k) { return lanes[k]; }
};

#define AT(address) (*(floats *)(address))
#define BIASES (ints{{true, true}})

#define BY_LANE(type, declaration, value)                                                                     \
    INLINE type declaration {                                                                                 \
        type result;                                                                                          \
        _Pragma("unroll") for (int k = 0; k < LANES; k++) result[k] = value;                                  \
        return result;                                                                                        \
    }

BY_LANE(floats, splat(float value), value)
BY_LANE(floats, operator-(floats a), -a[k])
BY_LANE(floats, operator+(floats a, floats b), a[k] + b[k])
BY_LANE(floats, operator-(floats a, floats b), a[k] - b[k])
BY_LANE(floats, operator*(floats a, floats b), a[k] * b[k])
BY_LANE(floats, operator/(floats a, floats b), a[k] / b[k])
BY_LANE(ints, operator<(floats a, floats b), a[k] < b[k])
BY_LANE(ints, operator>(floats a, floats b), a[k] > b[k])
BY_LANE(floats, choose(ints test, floats yes, floats no), test[k] ? yes[k] : no[k])
BY_LANE(floats, minimum(floats a, floats b), fminf(a[k], b[k]))
BY_LANE(floats, maximum(floats a, floats b), fmaxf(a[k], b[k]))
BY_LANE(floats, clamp(floats x, floats limit), fmaxf(fminf(x[k], limit[k]), -limit[k]))
BY_LANE(floats, rsqrt(floats x, int), rsqrtf(x[k])) /* Good to two units in the last place. */
BY_LANE(floats, logarithm(floats x), __logf(x[k]))
BY_LANE(floats, exponential(floats x), __expf(clamp(x, 60.0f)[k]))

#endif
