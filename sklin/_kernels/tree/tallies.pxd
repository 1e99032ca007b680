cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.members cimport Member
from sklin._kernels.tree.structures cimport Entry

# The weight of a node's members that share a value and a class.
cdef struct Cell:
    uint32_t rank
    int32_t label
    double weight


@cython.final
cdef class Tally:
    cdef Cell* cells  # by rising rank, so those of NaN come last
    cdef Py_ssize_t n_cells
    cdef int label_bits
    cdef double* bins
    cdef uint64_t* marks
    cdef double* keys
    cdef Entry* order
    cdef Arena arena
    cdef object zeros

    cdef void take(
        self, const uint32_t* ranks, Py_ssize_t missing_rank, const Member* members, Py_ssize_t size
    ) noexcept nogil
