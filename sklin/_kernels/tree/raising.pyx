"""Error-based pruning with subtree raising (Quinlan, 1993), which needs the training rows."""

cimport cython
from libc.math cimport pow, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.tree.cells cimport Cells, value_at, view_cells
from sklin._kernels.tree.members cimport (
    Descent, Member, Visit, count_classes, largest_of, total_of,
)
from sklin._kernels.tree.routing cimport Router
from sklin._kernels.tree.tolerance cimport at_most

import numpy as np
from scipy.special import ndtri

# A node is visited before its children and after them.
cdef enum:
    BEFORE
    AFTER


def estimated_errors(const double[::1] weights, const double[::1] errors, double confidence):
    """For each leaf, the upper confidence limit of its errors."""
    estimates = np.empty(weights.shape[0])
    cdef double[::1] estimate = estimates
    cdef double z = ndtri(1 - confidence)
    cdef Py_ssize_t node
    for node in range(weights.shape[0]):
        estimate[node] = _upper_limit(weights[node], errors[node], confidence, z)
    return estimates


cdef double _upper_limit(double n, double errors, double confidence, double z) noexcept nogil:
    """Wilson's limit with a continuity correction; exact at no errors, and linear up to one."""
    cdef double at_none, rate = (errors + 0.5) / n
    if at_most(n, 0):
        return 0
    if errors < 1:
        at_none = n * (1 - pow(confidence, 1 / n))
        return errors + at_none + errors * (_upper_limit(n, 1, confidence, z) - 1 - at_none)
    if errors + 0.5 >= n:
        return max(n, errors)
    cdef double spread = z * sqrt(rate * (1 - rate) / n + z * z / (4 * n * n))
    return n * (rate + z * z / (2 * n) + spread) / (1 + z * z / n)


@cython.final
cdef class Raising:
    """The state of a tree while it is pruned. Nodes keep their numbers.

    `links` is the tree's array of children followed by its root, and raising redirects a link.
    `counts` and `sizes` describe the rows that reach each node, and `lacking` says whether some of
    them lack its value. Those enter every branch if the tree `divides_rows`.
    """

    cdef Router router
    cdef Cells cells
    cdef object X
    cdef bint divides_rows
    cdef double confidence, z
    cdef Py_ssize_t n_classes, most_branches
    cdef readonly int32_t[::1] links
    cdef readonly double[:, ::1] counts
    cdef readonly Py_ssize_t[::1] sizes
    cdef readonly uint8_t[::1] is_leaf, lacking
    cdef uint8_t[::1] divided  # whether a row is divided anywhere in the subtree
    cdef double[::1] weights, estimates  # the latter summed over the subtree's leaves

    def __init__(self, tree, X, bint divides_rows, double confidence):
        self.router, self.divides_rows = tree._router, divides_rows
        self.X = view_cells(&self.cells, X, tree)
        self.confidence, self.z = confidence, ndtri(1 - confidence)
        self.n_classes, self.most_branches = tree.max_n_classes, max(tree.n_children.max(), 2)
        self.links = np.append(tree.children, np.int32(0))
        self.counts = np.zeros((tree.node_count, self.n_classes))
        self.sizes = np.zeros(tree.node_count, np.intp)
        self.is_leaf = (tree.n_children == 0).view(np.uint8)
        self.lacking, self.divided = np.zeros((2, tree.node_count), np.uint8)
        self.weights, self.estimates = np.zeros((2, tree.node_count))

    def prune(self, const unsigned char[::1] members):
        """Prune from the leaves up. A visit's `node` is the link that leads to it."""
        cdef Py_ssize_t size = members.shape[0] // sizeof(Member), work = 0
        cdef Descent descent = Descent(size, self.most_branches)
        cdef double[::1] scratch = np.empty(self.n_classes)
        cdef Visit visit
        memcpy(descent.claim(size), &members[0], members.shape[0])
        descent.push(Visit(self.links.shape[0] - 1, BEFORE, 0, size, 0, 0, 0, 0))
        with nogil:
            while descent.n_visits:
                descent.pop(&visit)
                count_work(&work, 8 * visit.size + self.n_classes)
                if visit.note == BEFORE:
                    self.enter(descent, visit)
                else:
                    self.decide(descent, visit, &scratch[0], &work)

    def survivors(self):
        """Which nodes the links still lead to."""
        mask = np.zeros(self.sizes.shape[0], np.uint8)
        cdef uint8_t[::1] kept = mask
        cdef Py_ssize_t node, link
        kept[self.links[self.links.shape[0] - 1]] = True
        for node in range(kept.shape[0]):
            if kept[node] and not self.is_leaf[node]:
                for link in range(self.router.offsets[node], self.router.offsets[node + 1]):
                    kept[self.links[link]] = True
        return mask.view(bool)

    cdef double as_leaf(self, const double* counts) noexcept nogil:
        cdef double weight = total_of(counts, self.n_classes)
        cdef double errors = weight - largest_of(counts, self.n_classes)
        return _upper_limit(weight, errors, self.confidence, self.z)

    cdef int enter(self, Descent descent, Visit visit) except -1 nogil:
        cdef Py_ssize_t node = self.links[visit.node]
        cdef double* counts = &self.counts[node, 0]
        memset(counts, 0, self.n_classes * sizeof(double))
        self.weights[node] = count_classes(
            descent.members + visit.start, visit.size, counts, self.n_classes
        )
        self.sizes[node] = visit.size
        if self.is_leaf[node]:
            self.estimates[node] = self.as_leaf(counts)
            return 0
        visit.note = AFTER
        descent.push(visit)
        self.lacking[node] = self.send_down(descent, &visit, False)
        return 0

    cdef int decide(
        self, Descent descent, Visit visit, double* scratch, Py_ssize_t* work
    ) except -1 nogil:
        """Make a node a leaf, put its heaviest child in its place, or keep it."""
        cdef Py_ssize_t link, child, heaviest = 0, node = self.links[visit.node]
        cdef double most = 0, kept = 0, cut = self.as_leaf(&self.counts[node, 0])
        self.divided[node] = self.divides_rows and self.lacking[node]
        for link in range(self.router.offsets[node], self.router.offsets[node + 1]):
            child = self.links[link]
            kept += self.estimates[child]
            self.divided[node] |= self.divided[child]
            if at_most(most, self.weights[child]):
                heaviest, most = link, self.weights[child]
        cdef double raised = cut
        if not self.is_leaf[self.links[heaviest]]:
            raised = self.if_raised(descent, visit, heaviest, kept + 0.101, scratch, work)
        self.estimates[node] = kept
        if at_most(cut, kept + 0.1) and at_most(cut, raised + 0.1):
            self.is_leaf[node], self.divided[node], self.estimates[node] = True, False, cut
        elif at_most(raised, kept + 0.1):
            self.links[visit.node], visit.note = self.links[heaviest], BEFORE
            descent.push(visit)
        return 0

    cdef double if_raised(
        self, Descent descent, Visit visit, Py_ssize_t link, double hopeless, double* counts,
        Py_ssize_t* work,
    ) except? -1 nogil:
        """The estimate of the subtree at `link`, if it got all the rows of its parent's visit.

        Unless it divides some of its own rows, those stay where they are, and the others are added.
        More rows never lower an estimate, so the walk ends once the sum is `hopeless`.
        """
        cdef Py_ssize_t node, top = descent.top, floor = descent.n_visits
        cdef bint adding = not self.divided[self.links[link]]
        cdef double estimate = self.estimates[self.links[link]] if adding else 0
        if adding:
            self.copy_others(descent, &visit, link)
        visit.node = link
        descent.push(visit)
        while descent.n_visits > floor and estimate < hopeless:
            descent.pop(&visit)
            count_work(work, 8 * visit.size + self.n_classes)
            node = self.links[visit.node]
            if visit.size == 0:
                continue
            if self.is_leaf[node]:
                memset(counts, 0, self.n_classes * sizeof(double))
                if adding:
                    memcpy(counts, &self.counts[node, 0], self.n_classes * sizeof(double))
                    estimate -= self.estimates[node]
                count_classes(descent.members + visit.start, visit.size, counts, self.n_classes)
                estimate += self.as_leaf(counts)
            else:
                self.send_down(descent, &visit, adding)
        descent.top, descent.n_visits = top, floor
        return estimate

    cdef int copy_others(self, Descent descent, Visit* visit, Py_ssize_t link) except -1 nogil:
        """Narrow a visit to the members, and parts of members, that did not take a link."""
        cdef Py_ssize_t i, count = 0, node = self.links[visit.node]
        cdef Py_ssize_t first = self.router.offsets[node], last = self.router.offsets[node + 1]
        cdef double rest = 1 - self.weights[self.links[link]] / self.weights[node]
        cdef Member* others = descent.claim(visit.size)
        self.assign_branches(descent, visit)
        for i in range(visit.size):
            others[count] = descent.members[visit.start + i]
            others[count].weight *= rest if first + descent.branches[i] == last else 1
            count += first + descent.branches[i] != link
        visit.start, visit.size = others - descent.members, count
        return 0

    cdef bint send_down(self, Descent descent, const Visit* visit, bint adding) except -1 nogil:
        """Queue a node's children, and return whether a member lacks its value.

        Such a member is shared out by the branches' weights, with their present ones if `adding`.
        """
        cdef Py_ssize_t branch, node = self.links[visit.node], first = self.router.offsets[node]
        cdef Py_ssize_t n_branches = self.router.offsets[node + 1] - first
        cdef bint lacking = self.assign_branches(descent, visit)
        cdef double known_weight = 0
        cdef Visit child
        if descent.divide(visit, n_branches):
            for branch in range(n_branches if adding else 0):
                descent.weights[branch] += self.weights[self.links[first + branch]]
            known_weight = total_of(descent.weights, n_branches)
        for branch in range(n_branches):
            child = descent.branch_visit(branch, known_weight)
            child.node, child.note = first + branch, BEFORE
            descent.push(child)
        return lacking

    cdef bint assign_branches(self, Descent descent, const Visit* visit) noexcept nogil:
        cdef Py_ssize_t i, node = self.links[visit.node], feature = self.router.feature[node]
        cdef const Member* members = descent.members + visit.start
        cdef int32_t* branches = descent.branches
        cdef int32_t lacking = 0, missing = self.router.missing_branch[node]
        cdef double value, threshold = self.router.threshold[node]
        cdef Cells cells = self.cells
        if self.divides_rows:
            missing = self.router.offsets[node + 1] - self.router.offsets[node]
        if self.router.level_offsets[node] < self.router.level_offsets[node + 1]:
            for i in range(visit.size):
                branches[i] = self.router.branch(node, value_at(&cells, members[i].row, feature))
        else:
            for i in range(visit.size):
                value = value_at(&cells, members[i].row, feature)
                branches[i] = (value > threshold) - (value != value)
        for i in range(visit.size):
            lacking |= branches[i]
            branches[i] = missing if branches[i] < 0 else branches[i]
        return lacking < 0
