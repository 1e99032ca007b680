"""The one split that an extremely randomised tree tries on a feature (Geurts et al., 2006)."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t

from sklin._kernels.common.random cimport random_bits, random_uniform
from sklin._kernels.tree.reading cimport read_feature
from sklin._kernels.tree.scoring cimport feature_seed, offer_tally
from sklin._kernels.tree.segments cimport segment_of, tally_entries, value_of
from sklin._kernels.tree.structures cimport (
    ABOVE, DIRECT, Column, Entry, Node, Segment, Workspace, make_entry, position_of, rank_of,
)


cdef Cut draw_cut(Workspace* w, const Node* node, int32_t feature) noexcept nogil:
    """A threshold uniform between the node's extremes, and a side for NaN by a coin.

    The same node and feature always draw the same cut.
    """
    cdef const Column* column = &w.problem.table.columns[feature]
    cdef uint64_t state = feature_seed(node, feature)
    cdef Segment listed
    cdef double* values = w.values
    cdef Py_ssize_t i, count, length = 0
    cdef Cut cut = Cut(INFINITY, 1, False, 0, Segment(w.sorted, 0, feature), 0)
    if column.layout == DIRECT:
        count = read_feature(w, node, feature)
    else:
        listed = segment_of(w, node, feature)
        count = listed.length
        for i in range(count):
            values[i] = value_of(w.problem, feature, listed.entries[i])
            w.places[i] = position_of(listed.entries[i])
    cdef bint has_gap = count < node.size
    cdef const uint32_t* places = w.places if has_gap or column.layout != DIRECT else NULL
    if count == 0:
        return cut
    values[count], cut.n_values = column.usual, count + has_gap
    cut.shuffle = random_bits(&state) | 1 if column.nominal else 0
    if cut.shuffle:
        for i in range(cut.n_values):
            values[i] = _place(cut.shuffle, values[i])

    cdef double low, high, fraction = random_uniform(&state)
    low, high, cut.has_missing = _extremes(values, cut.n_values)
    cut.threshold = low * (1 - fraction) + high * fraction
    cut.missing_side = random_bits(&state) >> 63
    if not low < high:
        cut.threshold, cut.missing_side = low, 1
    elif not low <= cut.threshold < high:
        cut.threshold = low

    cdef double threshold = cut.threshold
    cdef bint missing_side = cut.missing_side
    cdef bint side = not _side(values[count], threshold, missing_side) if has_gap else 1
    cdef Entry* entries = w.sorted
    for i in range(count):
        entries[length] = make_entry(ABOVE * side, places[i] if places else node.start + i)
        length += _side(values[i], threshold, missing_side) == side
    cut.segment.length = length
    return cut


cdef inline (double, double, bint) _extremes(const double* values, Py_ssize_t size) noexcept nogil:
    """The least and the greatest number, and whether there is a NaN."""
    cdef double low = INFINITY, high = -INFINITY
    cdef Py_ssize_t i, missing = 0
    for i in range(size):
        low = values[i] if values[i] < low else low
        high = values[i] if values[i] > high else high
    for i in range(size):
        missing += values[i] != values[i]
    return low, high, missing > 0


cdef void offer_cut(Workspace* w, const Node* node, const Segment* one_side) noexcept nogil:
    cdef Py_ssize_t j
    tally_entries(w.problem, node, one_side.entries, one_side.length, w.running)
    if rank_of(one_side.entries[0]) == ABOVE:
        for j in range(node.scale.tally_length):
            w.running[j] = node.total[j] - w.running[j]
    offer_tally(w, node, w.running, one_side.feature, 0)


cdef bint side_under(const Cut* cut, double value) noexcept nogil:
    if cut.shuffle:
        value = _place(cut.shuffle, value)
    return _side(value, cut.threshold, cut.missing_side)


cdef inline bint _side(double value, double threshold, bint missing_side) noexcept nogil:
    return not value <= threshold if missing_side else value > threshold


cdef inline double _place(uint64_t shuffle, double level) noexcept nogil:
    if level != level:
        return level
    shuffle += <uint64_t>level
    return random_uniform(&shuffle)
