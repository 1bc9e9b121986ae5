#include "kernel.h"

extern const InstructionSet kernel_portable, kernel_avx2, kernel_avx512;

int find_instruction_sets(const InstructionSet **found) {
    int count = 0;
#ifdef __x86_64__
    const int avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        found[count++] = &kernel_avx512;
    if (avx2) found[count++] = &kernel_avx2;
#endif
    found[count++] = &kernel_portable;
    return count;
}
