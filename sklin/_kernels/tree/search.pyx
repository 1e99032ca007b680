"""The search for a node's best split: which features it tries, and by which method."""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.common.random cimport random_below
from sklin._kernels.tree.histograms cimport offer_histogram
from sklin._kernels.tree.quantiles cimport offer_order
from sklin._kernels.tree.random_cuts cimport draw_cut, offer_cut
from sklin._kernels.tree.scoring cimport score_candidates
from sklin._kernels.tree.segments cimport (
    all_entries, offer_plain_segments, offer_segment, segment_of,
)
from sklin._kernels.tree.structures cimport (
    COUNTED, DIRECT, MISSING, QUANTILE, Entry, Node, Problem, Segment, Split, Table, Workspace,
    count_below, is_constant, make_entry, position_of, rank_of, share_of,
)
from sklin._kernels.tree.subsets cimport group_histogram, group_segment, offer_subsets


cdef int search(Workspace* w, const Node* node, Py_ssize_t part, Py_ssize_t parts) except -1 nogil:
    """Leave in `w.best` the best split on one of `parts` shares of the features to try."""
    cdef const Table* table = &w.problem.table
    cdef Py_ssize_t i, first, last
    w.best = Split(-1, 0, 0, 0, 0)
    if w.problem.max_features < table.n_features:
        first, last = even_share(w.problem.max_features, part, parts)
        _search_drawn(w, node, first, last, False)
    else:
        first, last = share_of(node.segments, node.n_segments, part, parts, 8)
        while first < last:
            if w.problem.random_cuts:
                _try_feature(w, node, node.segments[first].feature)
            else:
                if node.segments[first].length == node.size:
                    first = offer_plain_segments(w, node, first, last)
                if first < last:
                    _try_segment(w, node, &node.segments[first])
            first += 1
        if node.histogram:
            first, last = even_share(table.n_counted, part, parts)
            for i in range(first, last):
                _try_feature(w, node, table.counted_features[i])
        if table.n_direct:
            first, last = even_share(table.n_features, part, parts)
            for i in range(first, last):
                if table.columns[i].layout == DIRECT:
                    _try_feature(w, node, i)
    score_candidates(w, node)
    return 0


cdef int search_further(Workspace* w, const Node* node) except -1 nogil:
    """When no drawn feature can split the node, go on drawing until one can."""
    cdef const Problem* p = w.problem
    if p.max_features < p.table.n_features:
        _search_drawn(w, node, p.max_features, p.table.n_features, True)
    return 0


cdef int _search_drawn(
    Workspace* w, const Node* node, Py_ssize_t first, Py_ssize_t last, bint until_found
) except -1 nogil:
    """Try a range of the node's shuffle of the features, which is then undone for the next node."""
    cdef Py_ssize_t i, drawn = 0
    cdef uint64_t state = node.seed
    cdef int32_t* deck = w.deck
    while drawn < last and not (until_found and w.best.score >= 0):
        i = w.draws[drawn] = drawn + random_below(&state, w.problem.table.n_features - drawn)
        deck[drawn], deck[i] = deck[i], deck[drawn]
        if drawn >= first:
            _try_feature(w, node, deck[drawn])
        if until_found:
            score_candidates(w, node)
        drawn += 1
    for i in range(drawn):
        deck[i], deck[w.draws[i]] = i, w.draws[i]
    return 0


cdef int _try_feature(Workspace* w, const Node* node, int32_t feature) except -1 nogil:
    cdef const Problem* p = w.problem
    cdef Segment segment
    if p.random_cuts:
        segment = draw_cut(w, node, feature).segment
        if is_constant(&segment, node.size):
            pass
        elif p.criterion == QUANTILE:
            _offer_cuts(w, node, &segment)
        else:
            offer_cut(w, node, &segment)
    elif not (p.table.columns[feature].layout == COUNTED and node.histogram):
        segment = segment_of(w, node, feature)
        if segment.length:
            _try_segment(w, node, &segment)
    elif p.table.columns[feature].nominal:
        group_histogram(w, node, feature)
        offer_subsets(w, node, feature)
    else:
        offer_histogram(w, node, feature)
    return count_work(&w.work, 16 + node.size)


cdef inline int _try_segment(
    Workspace* w, const Node* node, const Segment* segment
) except -1 nogil:
    if w.problem.table.most_levels and w.problem.table.columns[segment.feature].nominal:
        group_segment(w, node, segment)
        offer_subsets(w, node, segment.feature)
        return count_work(&w.work, 8 * node.size * node.scale.tally_length)
    _offer_cuts(w, node, segment)
    return count_work(&w.work, segment.length * node.scale.channels)


cdef inline int _offer_cuts(Workspace* w, const Node* node, const Segment* segment) except -1 nogil:
    if w.problem.criterion != QUANTILE:
        offer_segment(w, node, segment)
        return 0
    cdef const Entry* entries = all_entries(w, node, segment)
    cdef Py_ssize_t i, known = count_below(entries, node.size, MISSING), missing = node.size - known
    offer_order(w, node, entries, segment.feature, 0)
    if missing:
        # They take the lowest value's rank, since no threshold sends them left on their own.
        for i in range(missing):
            w.spare[i] = make_entry(rank_of(entries[0]), position_of(entries[known + i]))
        memcpy(w.spare + missing, entries, known * sizeof(Entry))
        offer_order(w, node, w.spare, segment.feature, 1)
    return 0
