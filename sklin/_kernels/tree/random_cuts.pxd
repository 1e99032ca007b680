from libc.stdint cimport int32_t, uint64_t

from sklin._kernels.tree.structures cimport Node, Segment, Workspace

cdef struct Cut:
    double threshold
    bint missing_side, has_missing
    uint64_t shuffle  # zero, or what gives each level of a nominal feature a random place
    Segment segment  # the rows on one side; it is constant if they are none or all
    Py_ssize_t n_values  # how many of the node's values were left in `w.values`


cdef Cut draw_cut(Workspace* w, const Node* node, int32_t feature) noexcept nogil
cdef void offer_cut(Workspace* w, const Node* node, const Segment* one_side) noexcept nogil
cdef bint side_under(const Cut* cut, double value) noexcept nogil
