"""Splits of a nominal feature, which send a subset of its levels left. NaN is one more level.

With one channel the best subset is a cut in the levels ordered by their means (Fisher, 1958;
Breiman et al., 1984). Otherwise few levels are parted in every way, and the arrangement has a
bit set for each level on the left. Many levels are ordered by one channel or output after
another, and the arrangement is its number.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from sklin._kernels.tree.histograms cimport bins_of
from sklin._kernels.tree.quantiles cimport (
    MOST_GROUPS, group_quantiles, offer_all_quantile_subsets, offer_order,
)
from sklin._kernels.tree.scoring cimport offer_tally
from sklin._kernels.tree.segments cimport all_entries, tally_entries, value_of
from sklin._kernels.tree.sorting cimport sort_values
from sklin._kernels.tree.structures cimport (
    QUANTILE, Entry, Groups, Node, Problem, Segment, Workspace, make_entry, position_of, rank_of,
)

cdef enum:
    MOST_TALLIED_GROUPS = 13  # twelve levels and NaN
    MOST_ORDERS = 32


cdef void group_segment(Workspace* w, const Node* node, const Segment* segment) noexcept nogil:
    cdef Groups* groups = &w.groups
    cdef const Entry* entries = all_entries(w, node, segment)
    cdef Py_ssize_t start = 0, stop = 0, g = 0, length = node.scale.tally_length
    while start < node.size:
        while stop < node.size and rank_of(entries[stop]) == rank_of(entries[start]):
            stop += 1
        groups.level[g] = value_of(w.problem, segment.feature, entries[start])
        groups.first[g] = start
        tally_entries(
            w.problem, node, entries + start, stop - start, groups.tallies + g * length
        )
        start, g = stop, g + 1
    groups.count, groups.entries, groups.first[g] = g, entries, node.size


cdef void group_histogram(Workspace* w, const Node* node, int32_t feature) noexcept nogil:
    cdef Groups* groups = &w.groups
    cdef const double* bins
    cdef Py_ssize_t b, n_bins, g = 0, length = node.scale.tally_length
    bins, n_bins = bins_of(w.problem, node, feature)
    for b in range(n_bins + 1):
        if bins[b * length]:
            groups.level[g] = w.problem.table.columns[feature].values[b] if b < n_bins else NAN
            groups.first[g] = b
            memcpy(groups.tallies + g * length, bins + b * length, length * sizeof(double))
            g += 1
    groups.count, groups.entries = g, NULL


cdef bint _tries_all_subsets(const Workspace* w, const Node* node) noexcept nogil:
    cdef const Problem* p = w.problem
    if p.criterion == QUANTILE:
        return w.groups.count <= MOST_GROUPS
    # Where two of more classes remain, ordering is exact unless a limit forbids the best cut.
    cdef bint limited = p.n_classes > 2 and (p.min_samples_leaf > 1 or p.min_weight_leaf > 0)
    return (node.scale.channels > 1 or limited) and w.groups.count <= MOST_TALLIED_GROUPS


cdef int offer_subsets(Workspace* w, const Node* node, int32_t feature) except -1 nogil:
    """Queue or consider the splits of `w.groups`."""
    cdef bint tallied = w.problem.criterion != QUANTILE
    cdef Py_ssize_t i, keys = node.scale.channels if tallied else w.problem.n_outputs
    cdef Py_ssize_t orders = min(keys, MOST_ORDERS)
    if w.groups.count < 2:
        return 0
    if not _tries_all_subsets(w, node):
        for i in range(orders):
            _order_groups(w, node, i * keys // orders)
            if tallied:
                _offer_tallied_order(w, node, feature, i * keys // orders)
            else:
                _offer_listed_order(w, node, feature, i * keys // orders)
    elif tallied:
        _offer_all_tallied_subsets(w, node, feature)
    else:
        offer_all_quantile_subsets(w, node, feature)
    return 0


cdef void side_groups(Workspace* w, const Node* node) noexcept nogil:
    """Set the side of each group under the node's split."""
    cdef Groups* groups = &w.groups
    cdef Py_ssize_t i, g
    cdef double rows = 0
    if _tries_all_subsets(w, node):
        for g in range(groups.count):
            groups.side[g] = not node.split.arrangement >> g & 1
        return
    _order_groups(w, node, node.split.arrangement)
    for i in range(groups.count):
        g = position_of(groups.order[i])
        groups.side[g] = rows >= node.split.n_left
        rows += groups.tallies[g * node.scale.tally_length]


cdef void _order_groups(Workspace* w, const Node* node, Py_ssize_t key) noexcept nogil:
    cdef Groups* groups = &w.groups
    cdef const double* tally
    cdef Py_ssize_t g
    if w.problem.criterion == QUANTILE:
        group_quantiles(w, node, key)
    else:
        for g in range(groups.count):
            tally = groups.tallies + g * node.scale.tally_length + w.problem.weight_slot
            groups.key[g] = tally[1 + key] / tally[0]
    sort_values(groups.key, groups.count, groups.order, w.spare)


cdef inline void _add_group(
    Workspace* w, const Node* node, Py_ssize_t g, double sign
) noexcept nogil:
    cdef Py_ssize_t j, length = node.scale.tally_length
    for j in range(length):
        w.running[j] += sign * w.groups.tallies[g * length + j]


cdef void _offer_tallied_order(
    Workspace* w, const Node* node, int32_t feature, int32_t arrangement
) noexcept nogil:
    cdef Py_ssize_t i
    memset(w.running, 0, node.scale.tally_length * sizeof(double))
    for i in range(w.groups.count - 1):
        _add_group(w, node, position_of(w.groups.order[i]), 1)
        offer_tally(w, node, w.running, feature, arrangement)


cdef int _offer_listed_order(
    Workspace* w, const Node* node, int32_t feature, int32_t arrangement
) except -1 nogil:
    cdef const Groups* groups = &w.groups
    cdef Py_ssize_t rank, g, i, filled = 0
    for rank in range(groups.count):
        g = position_of(groups.order[rank])
        for i in range(groups.first[g], groups.first[g + 1]):
            w.spare[filled] = make_entry(rank, position_of(groups.entries[i]))
            filled += 1
    return offer_order(w, node, w.spare, feature, arrangement)


cdef void _offer_all_tallied_subsets(
    Workspace* w, const Node* node, int32_t feature
) noexcept nogil:
    """In Gray code order, where one group moves at a time. The last stays on the right."""
    cdef int32_t step, g, subset = 0
    memset(w.running, 0, node.scale.tally_length * sizeof(double))
    for step in range(1, 1 << w.groups.count - 1):
        g = 0
        while not step >> g & 1:
            g += 1
        subset ^= 1 << g
        _add_group(w, node, g, 1 if subset >> g & 1 else -1)
        offer_tally(w, node, w.running, feature, subset)
