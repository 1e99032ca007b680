from libc.stdint cimport int32_t

from sklin._kernels.tree.structures cimport Node, Segment, Workspace


cdef void group_segment(Workspace* w, const Node* node, const Segment* segment) noexcept nogil
cdef void group_histogram(Workspace* w, const Node* node, int32_t feature) noexcept nogil
cdef int offer_subsets(Workspace* w, const Node* node, int32_t feature) except -1 nogil
cdef void side_groups(Workspace* w, const Node* node) noexcept nogil
