from sklin._kernels.tree.structures cimport Entry


cdef Py_ssize_t sort_values(
    const double* values, Py_ssize_t size, Entry* entries, Entry* spare
) noexcept nogil
