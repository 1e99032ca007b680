"""The growth of ID3 and C4.5 trees."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.gains cimport Offer
from sklin._kernels.tree.members cimport (
    Descent, Member, Visit, count_classes, largest_of, total_of,
)
from sklin._kernels.tree.offers cimport Offers
from sklin._kernels.tree.tolerance cimport at_most, exceeds

import numpy as np

cdef enum:
    LEAF = -2

# A node that some row reaches. Empty leaves are added when the tree is finished.
cdef struct Record:
    Record* children
    double* counts
    double threshold
    int32_t feature, branch, size, n_branches, n_children

cdef struct Place:
    const Record* record
    Py_ssize_t slot  # in the array of children


@cython.final
cdef class Bud:
    """A node that any grower can take up: its own members, and a share of those in `missing`."""

    cdef Record* record
    cdef const unsigned char[::1] own, missing
    cdef double share
    cdef Py_ssize_t depth
    cdef readonly Py_ssize_t size


@cython.final
cdef class Grower:
    """One thread's part in a tree. Its records live as long as it does.

    A visit's `node` is the address of its record, and its `note` is its depth.
    """

    cdef Offers offers
    cdef Descent descent
    cdef Arena arena
    cdef bint by_ratio, all_are_many
    cdef double epsilon, many_levels
    cdef Py_ssize_t max_depth, n_classes
    cdef readonly Py_ssize_t n_branches

    def __init__(self, table, Py_ssize_t n_classes, rules):
        self.offers, self.arena = Offers(table, n_classes, rules), Arena()
        self.descent = Descent(table.n_rows, max(table.n_levels.max(), 2))
        self.by_ratio, self.epsilon = rules.by_ratio, rules.epsilon
        self.max_depth, self.n_classes = rules.max_depth, n_classes
        self.many_levels = 0.3 * table.n_rows
        self.all_are_many = at_most(self.many_levels, table.n_levels.min())

    def root(self, members):
        cdef Bud bud = Bud()
        bud.record = <Record*>self.arena.take(sizeof(Record))
        bud.own, bud.missing, bud.size = members, b"", len(members) // sizeof(Member)
        return bud

    def grow(self, Bud bud):
        """Grow a whole subtree."""
        cdef Visit visit
        with nogil:
            self.take_up(bud)
            while self.descent.n_visits:
                self.descent.pop(&visit)
                if self.may_split(&visit):
                    self.collect(&visit, 0, self.offers.n_features)
                self.settle(&visit)

    def search(self, Bud bud, Py_ssize_t first, Py_ssize_t last):
        """The offers of a range of features to one node, as bytes."""
        cdef Visit visit
        with nogil:
            self.take_up(bud)
            self.descent.pop(&visit)
            if self.may_split(&visit):
                self.collect(&visit, first, last)
        return (<char*>self.offers.offers)[:self.offers.count * sizeof(Offer)]

    def split(self, Bud bud, const unsigned char[::1] offers):
        """Settle one node, given all that `search` found. Return its children."""
        cdef Visit visit
        with nogil:
            self.take_up(bud)
            self.descent.pop(&visit)
            self.may_split(&visit)
            self.offers.count = offers.shape[0] // sizeof(Offer)
            memcpy(self.offers.offers, &offers[0], offers.shape[0])
            self.settle(&visit)
        cdef Bud child
        children, missing = [], b""
        for visit in self.descent.visits[:self.descent.n_visits]:
            if visit.n_missing and not missing:
                missing = self.copy_members(visit.missing_start, visit.n_missing)
            child = Bud()
            child.record, child.depth, child.share = <Record*>visit.node, visit.note, visit.share
            child.own = self.copy_members(visit.start, visit.size)
            child.missing = missing if visit.n_missing else b""
            child.size = visit.size + visit.n_missing
            children.append(child)
        return children

    cdef bytes copy_members(self, Py_ssize_t start, Py_ssize_t size):
        return (<char*>(self.descent.members + start))[:size * sizeof(Member)]

    cdef int take_up(self, Bud bud) except -1 nogil:
        cdef Py_ssize_t size = bud.own.shape[0] // sizeof(Member)
        self.descent.top = self.descent.n_visits = 0
        cdef Member* members = self.descent.claim(bud.size)
        memcpy(members, &bud.own[0], bud.own.shape[0])
        memcpy(members + size, &bud.missing[0], bud.missing.shape[0])
        self.offers.forget_constants()
        return self.descent.push(
            Visit(<Py_ssize_t>bud.record, bud.depth, 0, size, size, bud.size - size, bud.share, 0)
        )

    cdef bint may_split(self, const Visit* visit) noexcept nogil:
        """Count the node's classes, and drop the offers made to the last."""
        cdef double* counts = self.offers.gains.counts
        cdef Py_ssize_t label, n_present = 0
        memset(counts, 0, self.n_classes * sizeof(double))
        cdef double weight = count_classes(
            self.descent.members + visit.start, visit.size, counts, self.n_classes
        )
        self.offers.gains.weight, self.offers.count = weight, 0
        if visit.note >= self.max_depth:
            return False
        if self.by_ratio:
            return not (
                exceeds(2 * self.offers.least_weight, weight)
                or at_most(weight, largest_of(counts, self.n_classes))
            )
        for label in range(self.n_classes):
            n_present += counts[label] > 0
        return n_present > 1

    cdef int collect(self, const Visit* visit, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
        cdef const Member* members = self.descent.members + visit.start
        return self.offers.collect(members, visit.size, visit.note, first, last)

    cdef const Offer* highest_gain(self) noexcept nogil:
        """ID3's choice. Gains that differ only by rounding tie, and the first wins."""
        cdef const Offer* best = NULL
        cdef Py_ssize_t i
        for i in range(self.offers.count):
            if not best or self.offers.offers[i].gain > best.gain + 1e-12:
                best = self.offers.offers + i
        return best if best and best.gain + 1e-12 >= self.epsilon else NULL

    cdef const Offer* highest_ratio(self) noexcept nogil:
        """C4.5's choice, among the offers of at least average gain.

        Features with nearly as many levels as there are rows would inflate that average. As in J48,
        the margin of 0.001 below it has no tolerance on top.
        """
        cdef const Offer* offers = self.offers.offers
        cdef const Offer* best = NULL
        cdef Py_ssize_t i, n_levels, n_averaged = 0
        cdef double total = 0, ratio = 0
        for i in range(self.offers.count):
            n_levels = self.offers.n_levels[offers[i].feature]
            if self.all_are_many or exceeds(self.many_levels, n_levels):
                total, n_averaged = total + offers[i].gain, n_averaged + 1
        for i in range(self.offers.count if n_averaged else 0):
            if offers[i].gain >= total / n_averaged - 1e-3 and exceeds(offers[i].ratio, ratio):
                best, ratio = offers + i, offers[i].ratio
        return NULL if exceeds(self.epsilon, ratio) else best

    cdef int settle(self, const Visit* visit) except -1 nogil:
        """Record a node. If one of the offers is good enough, take it and queue the children."""
        cdef Record* record = <Record*>visit.node
        cdef const Offer* offer = self.highest_ratio() if self.by_ratio else self.highest_gain()
        record.counts = <double*>self.arena.take(self.n_classes * sizeof(double))
        memcpy(record.counts, self.offers.gains.counts, self.n_classes * sizeof(double))
        record.size, record.n_branches, record.n_children = visit.size, 0, 0
        record.feature, record.threshold = LEAF, LEAF
        if not offer:
            return 0
        record.feature, record.n_branches = offer.feature, self.offers.n_levels[offer.feature]
        if not record.n_branches:
            record.n_branches, record.threshold = 2, self.threshold(offer)
        self.n_branches += record.n_branches
        self.assign_branches(visit, offer)
        cdef double known_weight = 0
        if self.descent.divide(visit, record.n_branches):
            known_weight = total_of(self.descent.weights, record.n_branches)
        record.children = <Record*>self.arena.take(
            min(record.n_branches, record.size) * sizeof(Record)
        )
        cdef Visit child
        cdef Py_ssize_t branch
        for branch in range(record.n_branches):
            child = self.descent.branch_visit(branch, known_weight)
            if child.size:
                record.children[record.n_children].branch = branch
                child.node = <Py_ssize_t>(record.children + record.n_children)
                child.note = visit.note + 1
                record.n_children += 1
                self.descent.push(child)
        return 0

    cdef void assign_branches(self, const Visit* visit, const Offer* offer) noexcept nogil:
        cdef const Member* members = self.descent.members + visit.start
        cdef int32_t* branches = self.descent.branches
        cdef uint32_t rank, low = offer.low, missing = self.offers.n_ranks[offer.feature]
        cdef Py_ssize_t i
        for i in range(visit.size):
            branches[i] = self.offers.rank_at(members[i].row, offer.feature)
        if not self.offers.n_levels[offer.feature]:
            for i in range(visit.size):
                rank = branches[i]
                branches[i] = (rank > low) + (rank == missing)

    cdef double threshold(self, const Offer* offer) noexcept nogil:
        """The largest value in the whole table up to the middle of the cut, bar rounding."""
        cdef const double* values = (
            &self.offers.distinct[self.offers.distinct_starts[offer.feature]]
        )
        cdef Py_ssize_t middle, low = offer.low, high = offer.high
        cdef double limit = values[low] / 2 + values[high] / 2
        limit += 1e-12 * max(fabs(values[low]), fabs(values[high]))
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if values[middle] <= limit else (low, middle)
        return values[low]


def list_nodes(Bud root, Py_ssize_t n_nodes, Py_ssize_t n_classes):
    """The arrays of a grown tree, with its nodes in depth-first order."""
    arrays = {
        "child_offsets": np.zeros(n_nodes + 1, np.int32),
        "children": np.empty(n_nodes - 1, np.int32),
        "feature": np.full(n_nodes, LEAF, np.intp),
        "threshold": np.full(n_nodes, LEAF, float),
        "n_node_samples": np.zeros(n_nodes, np.intp),
        "counts": np.zeros((n_nodes, n_classes)),
    }
    cdef int32_t[::1] offsets = arrays["child_offsets"], children = arrays["children"]
    cdef Py_ssize_t[::1] feature = arrays["feature"], sizes = arrays["n_node_samples"]
    cdef double[::1] threshold = arrays["threshold"]
    cdef double[:, ::1] counts = arrays["counts"]
    cdef Arena scratch = Arena()
    cdef Place* stack = <Place*>scratch.take(n_nodes * sizeof(Place))
    cdef Py_ssize_t node, k, height = 1
    cdef const Record* record
    stack[0].record = root.record
    with nogil:
        for node in range(n_nodes):
            height -= 1
            record, offsets[node + 1] = stack[height].record, offsets[node]
            if node:
                children[stack[height].slot] = node
            if not record:
                continue
            feature[node], threshold[node] = record.feature, record.threshold
            memcpy(&counts[node, 0], record.counts, n_classes * sizeof(double))
            sizes[node] = record.size
            offsets[node + 1] += record.n_branches
            height += record.n_branches
            for k in range(record.n_branches):
                stack[height - 1 - k] = Place(NULL, offsets[node] + k)
            for k in range(record.n_children):
                stack[height - 1 - record.children[k].branch].record = record.children + k
    return arrays
