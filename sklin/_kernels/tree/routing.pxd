cimport cython
from libc.stdint cimport int32_t

cdef enum:
    CORRUPT = -1


@cython.final
cdef class Router:
    cdef const int32_t[::1] offsets, children, missing_branch, level_codes, level_branches
    cdef const Py_ssize_t[::1] feature, level_offsets
    cdef const double[::1] threshold
    cdef Py_ssize_t n_nodes, n_features

    cdef Py_ssize_t branch(self, Py_ssize_t node, double value) noexcept nogil
    cdef Py_ssize_t child(self, Py_ssize_t node, double value) noexcept nogil
    cdef Py_ssize_t tested(self, Py_ssize_t node) noexcept nogil
