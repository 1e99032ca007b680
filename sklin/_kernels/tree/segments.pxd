from libc.stdint cimport int32_t

from sklin._kernels.tree.structures cimport Entry, Node, Problem, Segment, Workspace


cdef Py_ssize_t offer_plain_segments(
    Workspace* w, const Node* node, Py_ssize_t first, Py_ssize_t last
) noexcept nogil
cdef void offer_segment(Workspace* w, const Node* node, const Segment* segment) noexcept nogil
cdef void tally_entries(
    const Problem* p, const Node* node, const Entry* entries, Py_ssize_t length, double* tally
) noexcept nogil
cdef Segment segment_of(Workspace* w, const Node* node, int32_t feature) noexcept nogil
cdef const Entry* all_entries(Workspace* w, const Node* node, const Segment* segment) noexcept nogil
cdef double value_of(const Problem* p, int32_t feature, Entry entry) noexcept nogil
cdef int partition_segments(
    Workspace* w, const Node* node, Node* left, Node* right, Py_ssize_t first, Py_ssize_t last
) except -1 nogil
