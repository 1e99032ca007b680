"""Which instructions the processor has. This module alone is always built for the baseline."""

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__)
    #define SKLIN_HAS(feature) (__builtin_cpu_supports(feature) != 0)
    #else
    #define SKLIN_HAS(feature) 0
    #endif
    #define SKLIN_AVX2 (SKLIN_HAS("avx2") && SKLIN_HAS("fma") && SKLIN_HAS("bmi2"))
    #define SKLIN_AVX512 (SKLIN_HAS("avx512f") && SKLIN_HAS("avx512vl") && \\
        SKLIN_HAS("avx512bw") && SKLIN_HAS("avx512dq") && SKLIN_HAS("avx512cd"))
    """
    const bint SKLIN_AVX2
    const bint SKLIN_AVX512


def highest_level():
    """0 for the baseline, 1 for AVX2 (x86-64-v3) and 2 for AVX-512 (x86-64-v4)."""
    if not SKLIN_AVX2:
        return 0
    return 2 if SKLIN_AVX512 else 1
