from libc.stdint cimport int32_t, uint16_t

from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.structures cimport Entry, Segment, Table


cdef class TrainingTable:
    cdef Table table
    cdef Segment* segments  # by feature
    cdef const int32_t* source
    cdef readonly bint has_infinity
    cdef readonly object rows
    cdef object X
    cdef Arena arena

    # While it is prepared:
    cdef Py_ssize_t most_distinct
    cdef uint16_t[:, ::1] labels  # of each cell of a counted feature, in order of appearance
    cdef list recodings  # from label to code, by feature
    cdef const uint16_t** recoding

    cdef void guess_usual(self, Py_ssize_t feature) noexcept nogil
    cdef int keep_census(self, Py_ssize_t feature, const double* seen, Py_ssize_t count) except -1
    cdef int index_counted(self, features, n_bins) except -1
    cdef void sort_column(self, Py_ssize_t feature, double* values, Entry* spare) noexcept nogil
