cimport cython
from libc.stdint cimport int32_t, uint32_t

from sklin._kernels.tree.arena cimport Arena

# A row in a node, with as much of its weight as gets there.
cdef struct Member:
    uint32_t row
    int32_t label
    double weight

# A node that waits its turn. Its members are a range of `Descent.members`, and a share of each of
# those that lacked the value which its parent tests.
cdef struct Visit:
    Py_ssize_t node, note  # these two mean what the caller likes
    Py_ssize_t start, size, missing_start, n_missing
    double share
    Py_ssize_t top


@cython.final
cdef class Descent:
    cdef Member* members
    cdef Visit* visits
    cdef Py_ssize_t top, n_visits, member_room, visit_room
    cdef int32_t* branches  # for each member of the node being divided
    cdef Member* spare
    cdef Py_ssize_t* bounds  # branch b has the members from bounds[b] to bounds[b + 1]
    cdef double* weights  # of each branch's own members
    cdef Py_ssize_t n_branches
    cdef Arena arena

    cdef Member* claim(self, Py_ssize_t size) except NULL nogil
    cdef int push(self, Visit visit) except -1 nogil
    cdef int pop(self, Visit* visit) except -1 nogil
    cdef Py_ssize_t divide(self, const Visit* visit, Py_ssize_t n_branches) noexcept nogil
    cdef void weigh_branches(self) noexcept nogil
    cdef Visit branch_visit(self, Py_ssize_t branch, double known_weight) noexcept nogil


cdef inline double count_classes(
    const Member* members, Py_ssize_t size, double* counts, Py_ssize_t n_classes
) noexcept nogil:
    """Add the members' weights to their classes' counts, and return the sum of those."""
    cdef Py_ssize_t i
    for i in range(size):
        counts[members[i].label] += members[i].weight
    return total_of(counts, n_classes)


cdef inline double total_of(const double* values, Py_ssize_t size) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(size):
        total += values[i]
    return total


cdef inline double largest_of(const double* values, Py_ssize_t size) noexcept nogil:
    cdef double largest = 0
    cdef Py_ssize_t i
    for i in range(size):
        largest = max(largest, values[i])
    return largest
