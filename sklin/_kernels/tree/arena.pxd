from libc.stdlib cimport malloc


cdef class Arena:
    cdef list arrays
    cdef char* cursor
    cdef Py_ssize_t left, chunk

    cdef void* take(self, Py_ssize_t size) except NULL nogil
    cdef char* new_array(self, Py_ssize_t size) except NULL


cdef inline void* allocate(Py_ssize_t size) except NULL nogil:
    """Memory outside any arena, for `free`."""
    cdef void* memory = malloc(max(size, 1))
    if not memory:
        with gil:
            raise MemoryError()
    return memory
