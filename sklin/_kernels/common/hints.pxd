# Hints to the processor, which do nothing where the compiler lacks them.

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define sklin_prefetch(address) __builtin_prefetch(address)
    #else
    #define sklin_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "sklin_prefetch"(const void* address) noexcept nogil
