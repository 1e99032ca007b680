"""The splits that the features of a `RankedTable` offer to a node of ID3 or C4.5."""

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.cells cimport find_index
from sklin._kernels.tree.gains cimport Gains, Offer
from sklin._kernels.tree.members cimport Member, count_classes
from sklin._kernels.tree.sorting cimport sort_values
from sklin._kernels.tree.structures cimport Entry, position_of
from sklin._kernels.tree.tallies cimport Tally
from sklin._kernels.tree.tolerance cimport at_most, exceeds


@cython.final
cdef class Offers:
    """One thread's scratch memory. `gains` must hold the node's counts before `collect`."""

    def __init__(self, table, Py_ssize_t n_classes, rules):
        self.ranks, self.starts, self.n_ranks = table.ranks, table.starts, table.n_ranks
        self.distinct, self.distinct_starts = table.distinct, table.distinct_starts
        self.n_levels, self.n_features = table.n_levels, len(table.n_levels)
        self.n_classes, self.declared_classes = n_classes, rules.declared_classes
        self.least_weight, self.is_sparse = rules.least_weight, table.by_row is not None
        cdef Py_ssize_t width = self.n_features, most_members = table.n_rows + n_classes
        self.tally = Tally(most_members, table.n_ranks.max() + 1, n_classes)
        self.gains, self.arena = Gains(most_members, n_classes), Arena()
        self.offers = <Offer*>self.arena.take(width * sizeof(Offer))
        self.constant_from = <Py_ssize_t*>self.arena.take(width * sizeof(Py_ssize_t))
        if self.is_sparse:
            self.row_starts, self.row_features, self.row_entries = table.by_row
            self.ends = <Py_ssize_t*>self.arena.take(width * sizeof(Py_ssize_t))
            self.present = <double*>self.arena.take((width + 1) * sizeof(double))
            self.order = <Entry*>self.arena.take(2 * width * sizeof(Entry))
            self.by_feature = <Member*>self.arena.take(len(table.ranks) * sizeof(Member))
            self.completed = <Member*>self.arena.take(most_members * sizeof(Member))
            memset(self.ends, 0, width * sizeof(Py_ssize_t))

    cdef void forget_constants(self) noexcept nogil:
        """Needed unless the next node follows the last in a depth-first walk."""
        cdef Py_ssize_t feature
        for feature in range(self.n_features):
            self.constant_from[feature] = PY_SSIZE_T_MAX

    cdef int collect(
        self, const Member* members, Py_ssize_t size, Py_ssize_t depth, Py_ssize_t first,
        Py_ssize_t last,
    ) except -1 nogil:
        """List the valid offers of a range of the features, or of all in a sparse table."""
        cdef Py_ssize_t feature
        self.count = 0
        if self.is_sparse:
            return _collect_sparse(self, members, size, depth)
        for feature in range(first, last):
            if self.constant_from[feature] >= depth:
                _offer(self, feature, &self.ranks[self.starts[feature]], members, size, size, depth)
        return 0

    cdef uint32_t rank_at(self, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
        if not self.is_sparse:
            return self.ranks[self.starts[feature] + row]
        cdef Py_ssize_t k = find_index(
            &self.row_features[0], self.row_starts[row], self.row_starts[row + 1], feature
        )
        return self.ranks[self.row_entries[k] if k >= 0 else self.starts[feature + 1] - 1]


cdef int _offer(
    Offers self, Py_ssize_t feature, const uint32_t* ranks, const Member* members, Py_ssize_t size,
    Py_ssize_t n_rows, Py_ssize_t depth,
) except -1 nogil:
    """`size` members stand for `n_rows` rows, with one member for each row that lacks the value."""
    cdef Offer* offer = self.offers + self.count
    cdef uint32_t missing = self.n_ranks[feature]
    cdef double least = self.least_weight
    count_work(&self.work, 4 * size + self.n_classes)
    self.tally.take(ranks, missing, members, size)
    if not self.gains.read(self.tally.cells, self.tally.n_cells, missing):
        self.constant_from[feature] = depth
        return 0
    self.constant_from[feature], offer.feature = PY_SSIZE_T_MAX, feature
    if self.n_levels[feature]:
        self.count += self.gains.by_levels(least, offer)
        return 0
    # A side needs a tenth of the weight of an average class, and the rows must be enough for two.
    cdef double tenth = 0.1 * self.gains.known_weight / self.declared_classes
    if not at_most(tenth, least):
        least = 25 if exceeds(tenth, 25) else tenth
    cdef Py_ssize_t i = 0
    if self.gains.n_cells < min(self.tally.n_cells, 2 * least):
        for i in range(size):
            n_rows -= ranks[members[i].row] == missing
    if not exceeds(2 * least, n_rows):
        self.count += self.gains.by_threshold(least, offer)
    return 0


cdef int _collect_sparse(
    Offers self, const Member* members, Py_ssize_t size, Py_ssize_t depth
) except -1 nogil:
    """Sort the node's entries by feature. An entry's place in `ranks` serves as its row."""
    cdef Py_ssize_t i, k, feature, start, length, n_present = 0, filled = 0
    cdef Py_ssize_t* ends = self.ends
    for i in range(size):
        for k in range(self.row_starts[members[i].row], self.row_starts[members[i].row + 1]):
            feature = self.row_features[k]
            self.present[n_present] = feature
            n_present += ends[feature] == 0
            ends[feature] += 1
    sort_values(self.present, n_present, self.order, self.order + n_present)
    for i in range(n_present):
        feature = <Py_ssize_t>self.present[position_of(self.order[i])]
        ends[feature], filled = filled, filled + ends[feature]
    for i in range(size):
        for k in range(self.row_starts[members[i].row], self.row_starts[members[i].row + 1]):
            feature = self.row_features[k]
            self.by_feature[ends[feature]] = Member(
                self.row_entries[k], members[i].label, members[i].weight
            )
            ends[feature] += 1
    start = 0
    for i in range(n_present):
        feature = <Py_ssize_t>self.present[position_of(self.order[i])]
        length, ends[feature] = ends[feature] - start, 0
        memcpy(self.completed, self.by_feature + start, length * sizeof(Member))
        start += length
        if length < size:
            length = _add_zeros(self, self.starts[feature + 1] - 1, length)
        _offer(self, feature, &self.ranks[0], self.completed, length, size, depth)
    return 0


cdef Py_ssize_t _add_zeros(Offers self, Py_ssize_t zero, Py_ssize_t length) noexcept nogil:
    """Give each class one member with the entry `zero`, for the weight that its entries leave."""
    cdef double* listed = self.gains.left
    cdef const double* counts = self.gains.counts
    cdef Py_ssize_t label
    memset(listed, 0, self.n_classes * sizeof(double))
    count_classes(self.completed, length, listed, self.n_classes)
    for label in range(self.n_classes):
        if counts[label] > listed[label]:
            self.completed[length] = Member(zero, label, counts[label] - listed[label])
            length += 1
    return length
