from libc.stdint cimport int32_t

from sklin._kernels.tree.structures cimport Entry, Node, Record, Workspace

cdef enum:
    MOST_GROUPS = 11  # for `offer_all_quantile_subsets`


cdef double rank_targets(Workspace* w, const Record* record, Py_ssize_t output) noexcept nogil
cdef int offer_order(
    Workspace* w, const Node* node, const Entry* entries, int32_t feature, int32_t arrangement
) except -1 nogil
cdef void group_quantiles(Workspace* w, const Node* node, Py_ssize_t output) noexcept nogil
cdef void offer_all_quantile_subsets(Workspace* w, const Node* node, int32_t feature) noexcept nogil
