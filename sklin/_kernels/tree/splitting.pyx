"""Carrying out a node's split: its rule goes into the record, and its rows move to their sides."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint16_t, uint32_t
from libc.string cimport memcpy

from sklin._kernels.common.hints cimport prefetch
from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.histograms cimport bins_of
from sklin._kernels.tree.random_cuts cimport Cut, draw_cut, side_under
from sklin._kernels.tree.segments cimport segment_of, value_of
from sklin._kernels.tree.structures cimport (
    ABOVE, COUNTED, MISSING, Entry, Groups, Node, Problem, Record, Rows, Segment, Workspace,
    count_below, halfway, position_of, rank_of,
)
from sklin._kernels.tree.subsets cimport group_histogram, group_segment, side_groups


cdef int apply_split(Workspace* w, const Node* node, Arena arena) except -1 nogil:
    """Afterwards `rows.move` tells each former position's new one."""
    cdef const Problem* p = w.problem
    cdef int32_t feature = node.split.feature
    cdef bint counted = p.table.columns[feature].layout == COUNTED and node.histogram
    node.record.feature, node.record.missing_side, node.record.tie_branch = feature, UNDECIDED, 0
    if p.table.columns[feature].nominal:
        _split_levels(w, node, counted, arena)
    elif p.random_cuts:
        _split_at_random(w, node)
    elif counted:
        _split_bins(w, node)
    else:
        _split_segment(w, node)
    _move_rows(p, node)
    return 0


cdef inline void _set_threshold(
    Record* record, double low, double threshold, double high
) noexcept nogil:
    """Record a threshold between the node's nearest values, and `Tree.tie_branch`."""
    cdef float single = <float>threshold
    record.threshold = threshold
    if <float>low == low and <float>high == high:
        record.tie_branch = single > threshold
    else:
        record.tie_branch = (<float>high == single) * (1 + (<float>low == single))


cdef inline void _mark(
    const Problem* p, const Entry* entries, Py_ssize_t first, Py_ssize_t last, uint32_t side
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(first, last):
        p.rows.move[position_of(entries[i])] = side


cdef inline void _mark_all(const Problem* p, const Node* node, uint32_t side) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(node.start, node.start + node.size):
        p.rows.move[i] = side


cdef void _mark_by_bin(Workspace* w, const Node* node) noexcept nogil:
    """Give each row the side that `w.by_bin` has for its code."""
    cdef const Problem* p = w.problem
    cdef const uint16_t* codes = p.table.codes + p.table.columns[node.split.feature].slot
    cdef const int32_t* source = p.rows.source
    cdef Py_ssize_t i, width = p.table.n_counted, last = node.start + node.size - 1
    for i in range(node.start, last + 1):
        prefetch(codes + source[min(i + 32, last)] * width)
        p.rows.move[i] = w.by_bin[codes[source[i] * width]]


cdef void _split_segment(Workspace* w, const Node* node) noexcept nogil:
    cdef const Problem* p = w.problem
    cdef Segment segment = segment_of(w, node, node.split.feature)
    cdef const Entry* entries = segment.entries
    cdef Py_ssize_t known = count_below(entries, segment.length, MISSING)
    cdef Py_ssize_t gap = node.size - segment.length
    cdef Py_ssize_t below = count_below(entries, known, ABOVE) if gap else known
    cdef Py_ssize_t cut = node.split.n_left - node.split.arrangement * (segment.length - known)
    cdef double low = p.table.columns[segment.feature].usual, high = low
    cdef bint gap_goes_left = cut > below
    cut -= gap * gap_goes_left
    if not (gap_goes_left and cut == below):
        low = value_of(p, segment.feature, entries[cut - 1])
    if not gap or gap_goes_left or cut < below:
        high = value_of(p, segment.feature, entries[cut]) if cut < known else INFINITY
    _set_threshold(node.record, low, halfway(low, high), high)
    if gap_goes_left or (not gap and 2 * cut > known):
        _mark_all(p, node, 0)
        _mark(p, entries, cut, known, 1)
    else:
        _mark_all(p, node, 1)
        _mark(p, entries, 0, cut, 0)
    if known < segment.length:
        node.record.missing_side = not node.split.arrangement
        _mark(p, entries, known, segment.length, node.record.missing_side)


cdef void _split_bins(Workspace* w, const Node* node) noexcept nogil:
    cdef const double* values = w.problem.table.columns[node.split.feature].values
    cdef const double* bins
    cdef Py_ssize_t b, n_bins, length = node.scale.tally_length
    bins, n_bins = bins_of(w.problem, node, node.split.feature)
    cdef double low = 0, high = INFINITY, rows = node.split.arrangement * bins[n_bins * length]
    for b in range(n_bins):
        w.by_bin[b] = rows >= node.split.n_left
        if bins[b * length] and w.by_bin[b]:
            high = min(high, values[b])
        elif bins[b * length]:
            low = values[b]
        rows += bins[b * length]
    _set_threshold(node.record, low, halfway(low, high), high)
    if bins[n_bins * length]:
        w.by_bin[n_bins] = node.record.missing_side = not node.split.arrangement
    _mark_by_bin(w, node)


cdef void _split_at_random(Workspace* w, const Node* node) noexcept nogil:
    cdef Cut cut = draw_cut(w, node, node.split.feature)
    cdef bint side = rank_of(cut.segment.entries[0]) == ABOVE
    cdef double value, low = -INFINITY, high = INFINITY
    cdef Py_ssize_t i
    for i in range(cut.n_values):
        value = w.values[i]
        low = max(low, value if value <= cut.threshold else -INFINITY)
        high = min(high, value if value > cut.threshold else INFINITY)
    _set_threshold(node.record, low, cut.threshold, high)
    if cut.has_missing:
        node.record.missing_side = cut.missing_side
    _mark_all(w.problem, node, not side)
    _mark(w.problem, cut.segment.entries, 0, cut.segment.length, side)


cdef int _split_levels(Workspace* w, const Node* node, bint counted, Arena arena) except -1 nogil:
    cdef const Problem* p = w.problem
    cdef Groups* groups = &w.groups
    cdef Record* record = node.record
    cdef Py_ssize_t g
    cdef Segment segment
    cdef Cut cut
    if p.random_cuts:
        cut = draw_cut(w, node, record.feature)
    if counted:
        group_histogram(w, node, record.feature)
    else:
        segment = segment_of(w, node, record.feature)
        group_segment(w, node, &segment)
    if p.random_cuts:
        for g in range(groups.count):
            groups.side[g] = side_under(&cut, groups.level[g])
    else:
        side_groups(w, node)

    record.levels = <int32_t*>arena.take((1 + 2 * groups.count) * sizeof(int32_t))
    record.levels[0] = 0
    for g in range(groups.count):
        if groups.level[g] == groups.level[g]:
            record.levels[0] += 1
            record.levels[1 + 2 * g] = <int32_t>groups.level[g]
            record.levels[2 + 2 * g] = groups.side[g]
        else:
            record.missing_side = groups.side[g]
        if counted:
            w.by_bin[groups.first[g]] = groups.side[g]
        else:
            _mark(p, groups.entries, groups.first[g], groups.first[g + 1], groups.side[g])
    if counted:
        _mark_by_bin(w, node)
    return 0


cdef void _move_rows(const Problem* p, const Node* node) noexcept nogil:
    """Rows keep their order on each side. The node's amounts are spent, and serve as scratch."""
    cdef Rows rows = p.rows
    cdef Py_ssize_t i, o, start = node.start, stop = start + node.size, outputs = p.n_outputs
    cdef uint32_t side, position, left = start, right = start + node.split.n_left
    cdef int32_t* moved = <int32_t*>(rows.amount + start * outputs) - start
    for i in range(start, stop):
        side = rows.move[i]
        position = left + ((right - left) & -side)
        moved[position], rows.move[i] = rows.source[i], position ^ i
        left, right = left + 1 - side, right + side
    memcpy(rows.source + start, moved + start, node.size * sizeof(int32_t))
    if rows.position:
        for i in range(start, stop):
            rows.position[rows.source[i]] = i
    for o in range(outputs):
        for i in range(start, stop):
            rows.amount[(rows.move[i] ^ i) * outputs + o] = rows.y[i * outputs + o]
    i = start * outputs
    memcpy(rows.y + i, rows.amount + i, node.size * outputs * sizeof(double))
    if rows.weight:
        for i in range(start, stop):
            rows.share[rows.move[i] ^ i] = rows.weight[i]
        memcpy(rows.weight + start, rows.share + start, node.size * sizeof(double))
