from libc.stdint cimport int32_t

from sklin._kernels.tree.structures cimport Node, Problem, Workspace


cdef int count_rows(Workspace* w, Node* node, Py_ssize_t first, Py_ssize_t last) except -1 nogil
cdef int count_children(
    Workspace* w, Node* left, Node* right, Py_ssize_t first, Py_ssize_t last
) except -1 nogil
cdef void offer_histogram(Workspace* w, const Node* node, int32_t feature) noexcept nogil
cdef int list_if_small(Workspace* w, Node* node) except -1 nogil


cdef inline (const double*, Py_ssize_t) bins_of(
    const Problem* p, const Node* node, int32_t feature
) noexcept nogil:
    """The tallies of a counted feature, and how many precede the one of its missing values."""
    cdef const Py_ssize_t* first = p.table.first_bin + p.table.columns[feature].slot
    return node.histogram + first[0] * node.scale.tally_length, first[1] - first[0] - 1
