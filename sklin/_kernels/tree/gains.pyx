"""The information gain and gain ratio of a feature in a node (Quinlan, 1993).

With f(w) = w log₂ w, rows of weight W whose classes weigh wₖ hold the information
f(W) − Σ f(wₖ). The gain is the information of the rows whose value is known, less that of the
branches, over the weight of the whole node.
"""

cimport cython
from libc.stdint cimport int32_t, uint32_t

from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.logarithm cimport log2
from sklin._kernels.tree.members cimport total_of
from sklin._kernels.tree.tallies cimport Cell
from sklin._kernels.tree.tolerance cimport at_most, exceeds


@cython.final
cdef class Gains:
    """Set `counts` and `weight` for a node. Then `read` each feature's cells, and score it."""

    def __init__(self, Py_ssize_t most_cells, Py_ssize_t n_classes):
        self.n_classes, self.arena = n_classes, Arena()
        self.counts = <double*>self.arena.take(n_classes * sizeof(double))
        self.known = <double*>self.arena.take(n_classes * sizeof(double))
        self.left = <double*>self.arena.take(n_classes * sizeof(double))
        self.class_terms = <double*>self.arena.take(n_classes * sizeof(double))
        self.first = <double*>self.arena.take(most_cells * sizeof(double))
        self.second = <double*>self.arena.take(most_cells * sizeof(double))
        self.cut_weights = <double*>self.arena.take(most_cells * sizeof(double))
        self.cuts = <int32_t*>self.arena.take(most_cells * sizeof(int32_t))

    cdef bint read(self, const Cell* cells, Py_ssize_t n_cells, uint32_t missing) noexcept nogil:
        """Set aside the cells of the `missing` rank. Return whether the others' values differ."""
        cdef Py_ssize_t k
        for k in range(self.n_classes):
            self.known[k] = self.counts[k]
        while n_cells and cells[n_cells - 1].rank == missing:
            n_cells -= 1
            self.known[cells[n_cells].label] -= cells[n_cells].weight
        if n_cells < 2 or cells[0].rank == cells[n_cells - 1].rank:
            return False
        self.cells, self.n_cells = cells, n_cells
        self.known_weight = total_of(self.known, self.n_classes)
        for k in range(self.n_classes):
            self.class_terms[k] = _f(self.known[k])
        self.known_information = _f(self.known_weight) - total_of(self.class_terms, self.n_classes)
        return True

    cdef bint by_levels(self, double least_weight, Offer* offer) noexcept nogil:
        """Score a branch for each value. Return whether two of them have `least_weight`."""
        cdef const Cell* cells = self.cells
        cdef double* branches = self.second
        cdef Py_ssize_t i, last = -1, n_heavy = 0
        cdef double weight = 0
        cdef bint is_new
        for i in range(self.n_cells):
            is_new = i == 0 or cells[i].rank != cells[i - 1].rank
            self.first[i] = cells[i].weight
            weight = cells[i].weight + (not is_new) * weight
            last += is_new
            branches[last] = weight
        for i in range(last + 1):
            n_heavy += at_most(least_weight, branches[i])
        if n_heavy < 2:
            return False
        cdef double branch_terms = _sum_of_terms(branches, last + 1)
        cdef double information = branch_terms - _sum_of_terms(self.first, self.n_cells)
        offer.gain = max(self.known_information - information, 0.0) / self.weight
        self.set_ratio(offer, branch_terms)
        return True

    cdef bint by_threshold(self, double least_weight, Offer* offer) noexcept nogil:
        """Find the best cut that leaves `least_weight` on each side. Return whether it pays.

        Moving a cell to the left changes the terms of its class alone, so a cut costs the same
        however many classes there are. The logarithms have loops to themselves, to vectorise.
        """
        cdef const Cell* cells = self.cells
        cdef double* left = self.left
        cdef double* class_terms = self.class_terms
        cdef double* terms = self.first
        cdef double* others = self.second
        cdef double* cut_weights = self.cut_weights
        cdef int32_t* cuts = self.cuts
        cdef const double* known = self.known
        cdef double own, weight = 0, total = self.known_weight
        cdef Py_ssize_t i, k, n_cuts = 0
        for k in range(self.n_classes):
            left[k] = 0
        for i in range(self.n_cells - 1):
            k = cells[i].label
            own = left[k] + cells[i].weight
            left[k], terms[i], others[i] = own, own, known[k] - own
            weight += cells[i].weight
            cut_weights[n_cuts], cuts[n_cuts] = weight, i
            n_cuts += cells[i].rank != cells[i + 1].rank
        while n_cuts and not at_most(least_weight, total - cut_weights[n_cuts - 1]):
            n_cuts -= 1
        while n_cuts and not at_most(least_weight, cut_weights[0]):
            cuts, cut_weights, n_cuts = cuts + 1, cut_weights + 1, n_cuts - 1
        if n_cuts == 0:
            return False

        cdef Py_ssize_t n_moved = cuts[n_cuts - 1] + 1
        cdef double change = _f(total)
        for i in range(n_moved):
            terms[i] = _f(terms[i]) + _f(others[i])
        for i in range(n_moved):
            k = cells[i].label
            change += terms[i] - class_terms[k]
            class_terms[k], terms[i] = terms[i], change
        for i in range(n_cuts):
            others[i] = _f(cut_weights[i]) + _f(total - cut_weights[i])

        cdef Py_ssize_t best = -1
        cdef double gain, best_gain = 0, scale = 1 / self.weight
        for i in range(n_cuts):
            gain = (terms[cuts[i]] - others[i]) * scale
            if exceeds(gain, best_gain):
                best, best_gain = i, gain
        # Saying which of the cuts was taken costs log₂ of their number (Quinlan, 1996).
        offer.gain = best_gain - log2(n_cuts) * scale
        if at_most(offer.gain, 0):
            return False
        offer.low, offer.high = cells[cuts[best]].rank, cells[cuts[best] + 1].rank
        self.set_ratio(offer, others[best])
        return True

    cdef void set_ratio(self, Offer* offer, double branch_terms) noexcept nogil:
        """In the split information, the rows that lack the value count as one more branch."""
        cdef double split = _f(self.weight) - branch_terms - _f(self.weight - self.known_weight)
        offer.ratio = offer.gain * self.weight / split if split > 0 else 0


cdef inline double _f(double weight) noexcept nogil:
    return weight * log2(weight)


cdef inline double _sum_of_terms(double* weights, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        weights[i] = _f(weights[i])
    return total_of(weights, size)
