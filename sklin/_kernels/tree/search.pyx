"""The search for a node's best split: which features it tries, and by which method."""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.common.random cimport random_below
from sklin._kernels.tree.histograms cimport offer_histogram
from sklin._kernels.tree.quantiles cimport offer_order
from sklin._kernels.tree.random_cuts cimport draw_cut
from sklin._kernels.tree.scoring cimport feature_seed, score_candidates
from sklin._kernels.tree.segments cimport all_entries, offer_segment, segment_of
from sklin._kernels.tree.structures cimport (
    COUNTED, DIRECT, MISSING, QUANTILE, Entry, Node, Problem, Segment, Split, Table, Workspace,
    count_below, is_constant, share_of,
)
from sklin._kernels.tree.subsets cimport group_histogram, group_segment, offer_subsets


cdef int search(Workspace* w, const Node* node, Py_ssize_t part, Py_ssize_t parts) except -1 nogil:
    """Leave in `w.best` the best split on one of `parts` shares of the features to try."""
    cdef const Table* table = &w.problem.table
    cdef Py_ssize_t i, first, last
    w.best = Split(-1, 0, 0, 0, 0)
    if w.problem.max_features < table.n_features:
        _search_drawn(w, node, part, parts)
    else:
        first, last = share_of(node.segments, node.n_segments, part, parts, 8)
        for i in range(first, last):
            if w.problem.random_cuts:
                _try_feature(w, node, node.segments[i].feature)
            else:
                _try_segment(w, node, &node.segments[i])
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


cdef int _search_drawn(
    Workspace* w, const Node* node, Py_ssize_t part, Py_ssize_t parts
) except -1 nogil:
    """Draw features by a partial shuffle, which is undone so that the next node starts afresh."""
    cdef Py_ssize_t i, first, last, count = w.problem.max_features
    cdef uint64_t state = node.seed
    cdef int32_t* deck = w.deck
    first, last = even_share(count, part, parts)
    for i in range(last):
        w.draws[i] = i + random_below(&state, w.problem.table.n_features - i)
        deck[i], deck[w.draws[i]] = deck[w.draws[i]], deck[i]
        if i >= first:
            _try_feature(w, node, deck[i])
    for i in range(last):
        deck[i], deck[w.draws[i]] = i, w.draws[i]
    return 0


cdef int search_further(Workspace* w, const Node* node) except -1 nogil:
    """If no drawn feature can split the node, take the first that can in a random order of all."""
    cdef const Table* table = &w.problem.table
    cdef Split found = w.best
    cdef bint listed_only = not (table.n_direct or node.histogram)
    cdef Py_ssize_t i
    cdef int32_t feature
    if found.score >= 0 or w.problem.max_features >= table.n_features:
        return 0
    for i in range(node.n_segments if listed_only else table.n_features):
        feature = node.segments[i].feature if listed_only else i
        if found.score < 0 or feature_seed(node, feature) < found.priority:
            w.best.score = -1
            _try_feature(w, node, feature)
            score_candidates(w, node)
            if w.best.score >= 0:
                found = w.best
    w.best = found
    return 0


cdef int _try_feature(Workspace* w, const Node* node, int32_t feature) except -1 nogil:
    cdef const Problem* p = w.problem
    cdef Segment segment
    if p.random_cuts:
        segment = draw_cut(w, node, feature).segment
        if not is_constant(&segment, node.size):
            _offer_cuts(w, node, &segment)
    elif not (p.table.columns[feature].layout == COUNTED and node.histogram):
        segment = segment_of(w, node, feature)
        if segment.length:
            _try_segment(w, node, &segment)
    elif p.table.columns[feature].nominal:
        group_histogram(w, node, feature)
        offer_subsets(w, node, feature)
    else:
        offer_histogram(w, node, feature)
    if p.table.n_direct or node.histogram:
        return count_work(&w.work, node.size * node.scale.tally_length)
    return count_work(&w.work, node.size if p.criterion == QUANTILE else 16)


cdef inline int _try_segment(
    Workspace* w, const Node* node, const Segment* segment
) except -1 nogil:
    if w.problem.table.most_levels and w.problem.table.columns[segment.feature].nominal:
        group_segment(w, node, segment)
        offer_subsets(w, node, segment.feature)
        return count_work(&w.work, 8 * node.size * node.scale.tally_length)
    _offer_cuts(w, node, segment)
    if w.problem.criterion == QUANTILE:
        return count_work(&w.work, 8 * node.size * w.problem.n_outputs)
    return count_work(&w.work, segment.length * (node.scale.channels))


cdef inline void _offer_cuts(Workspace* w, const Node* node, const Segment* segment) noexcept nogil:
    if w.problem.criterion != QUANTILE:
        offer_segment(w, node, segment)
        return
    cdef const Entry* entries = all_entries(w, node, segment)
    cdef Py_ssize_t known = count_below(entries, node.size, MISSING), missing = node.size - known
    offer_order(w, node, entries, segment.feature, 0)
    if missing:
        memcpy(w.spare, entries + known, missing * sizeof(Entry))
        memcpy(w.spare + missing, entries, known * sizeof(Entry))
        offer_order(w, node, w.spare, segment.feature, 1)
