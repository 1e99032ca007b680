cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.gains cimport Gains, Offer
from sklin._kernels.tree.members cimport Member
from sklin._kernels.tree.structures cimport Entry
from sklin._kernels.tree.tallies cimport Tally


@cython.final
cdef class Offers:
    # The fields of a `RankedTable`:
    cdef const uint32_t[::1] ranks
    cdef const int64_t[::1] starts, distinct_starts, row_starts
    cdef const Py_ssize_t[::1] n_ranks, n_levels
    cdef const double[::1] distinct
    cdef const int32_t[::1] row_features, row_entries
    cdef bint is_sparse
    cdef Py_ssize_t n_features, n_classes, declared_classes
    cdef double least_weight

    cdef Offer* offers
    cdef Py_ssize_t count, work
    cdef Py_ssize_t* constant_from  # the depth from which each feature has one value
    cdef Tally tally
    cdef Gains gains
    cdef Arena arena

    # For a sparse table:
    cdef Py_ssize_t* ends
    cdef double* present
    cdef Entry* order
    cdef Member* by_feature
    cdef Member* completed

    cdef void forget_constants(self) noexcept nogil
    cdef int collect(
        self, const Member* members, Py_ssize_t size, Py_ssize_t depth, Py_ssize_t first,
        Py_ssize_t last,
    ) except -1 nogil
    cdef uint32_t rank_at(self, Py_ssize_t row, Py_ssize_t feature) noexcept nogil
