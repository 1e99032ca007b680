cimport cython
from libc.stdint cimport int32_t, uint32_t

from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.tallies cimport Cell

# What a feature offers. A numeric split lies between the ranks `low` and `high`.
cdef struct Offer:
    double gain, ratio
    int32_t feature
    uint32_t low, high


@cython.final
cdef class Gains:
    cdef Py_ssize_t n_classes
    cdef double* counts  # of the node
    cdef double weight
    cdef const Cell* cells  # those whose value is known
    cdef Py_ssize_t n_cells
    cdef double* known  # by class
    cdef double known_weight, known_information
    cdef double* left  # by class
    cdef double* class_terms
    cdef double* first  # these have room for all cells
    cdef double* second
    cdef double* cut_weights
    cdef int32_t* cuts
    cdef Arena arena

    cdef bint read(self, const Cell* cells, Py_ssize_t n_cells, uint32_t missing) noexcept nogil
    cdef bint by_levels(self, double least_weight, Offer* offer) noexcept nogil
    cdef bint by_threshold(self, double least_weight, Offer* offer) noexcept nogil
    cdef void set_ratio(self, Offer* offer, double branch_terms) noexcept nogil
