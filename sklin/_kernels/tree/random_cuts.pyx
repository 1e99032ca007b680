"""The one split that an extremely randomised tree tries on a feature (Geurts et al., 2006)."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from sklin._kernels.common.random cimport random_bits, random_uniform
from sklin._kernels.tree.scoring cimport feature_seed
from sklin._kernels.tree.segments cimport read_feature, segment_of, value_of
from sklin._kernels.tree.structures cimport (
    ABOVE, DIRECT, Column, Entry, Node, Segment, Workspace, make_entry, position_of,
)


cdef Cut draw_cut(Workspace* w, const Node* node, int32_t feature) noexcept nogil:
    """A threshold uniform between the node's extremes, and a side for NaN by a coin.

    The same node and feature always draw the same cut.
    """
    cdef const Column* column = &w.problem.table.columns[feature]
    cdef uint64_t state = feature_seed(node, feature)
    cdef Segment listed = Segment(NULL, node.size, feature)
    cdef double* values = w.values
    cdef Py_ssize_t i, missing = 0, length = 0
    cdef Cut cut
    if column.layout == DIRECT:
        read_feature(w, node, feature)
    else:
        listed = segment_of(w, node, feature)
        for i in range(listed.length):
            values[i] = value_of(w.problem, feature, listed.entries[i])
    cdef bint has_gap = listed.length < node.size
    values[listed.length] = column.usual
    cut.shuffle = random_bits(&state) | 1 if column.nominal else 0
    if cut.shuffle:
        for i in range(listed.length + has_gap):
            values[i] = _place(cut.shuffle, values[i])

    cdef double low = INFINITY, high = -INFINITY, fraction = random_uniform(&state)
    for i in range(listed.length + has_gap):
        low = values[i] if values[i] < low else low
        high = values[i] if values[i] > high else high
        missing += values[i] != values[i]
    cut.threshold = low * (1 - fraction) + high * fraction
    cut.missing_side, cut.has_missing = random_bits(&state) >> 63, missing > 0
    if not low < high:
        cut.threshold, cut.missing_side = INFINITY, 1
    elif not low <= cut.threshold < high:
        cut.threshold = low

    cdef double threshold = cut.threshold
    cdef bint missing_side = cut.missing_side
    cdef bint side = not _side(values[listed.length], threshold, missing_side) if has_gap else 1
    cdef Entry* entries = w.sorted
    for i in range(listed.length):
        entries[length] = make_entry(
            ABOVE * side, position_of(listed.entries[i]) if listed.entries else node.start + i
        )
        length += _side(values[i], threshold, missing_side) == side
    cut.segment = Segment(entries, length, feature)
    return cut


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
