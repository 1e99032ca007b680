"""The way of rows down a tree. Users can edit or damage its arrays, so no index is trusted."""

cimport cython
from cython cimport floating
from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int32_t, int64_t

from sklin._kernels.common.interrupt cimport count_work

import numpy as np

ctypedef fused index_t:
    int32_t
    int64_t

cdef enum:
    LEAF = -2
    BLOCK = 128
    LANES = 8  # rows whose places fit in registers
    STEPS = 7  # between looks for the rows that have arrived

# A binary split on a number, in one piece of memory. Any other node is its own child, with a
# threshold of infinity if it is a leaf, and of NaN if not.
cdef struct Fork:
    double threshold
    Py_ssize_t offset  # in bytes, within a row
    const Fork* child[2]

# The rows of a block that have not reached a leaf.
cdef struct Travellers:
    const Fork* forks[BLOCK]
    const char* rows[BLOCK]
    Py_ssize_t indices[BLOCK]

DAMAGE = "This tree_ is corrupt: its arrays do not describe a tree over the model's features."


@cython.final
cdef class Router:
    """A view of a `Tree`'s splits, whose arrays must have their documented types and lengths."""

    def __init__(self, tree):
        self.offsets, self.children = tree.child_offsets, tree.children
        self.feature, self.threshold = tree.feature, tree.threshold
        self.missing_branch, self.level_offsets = tree.missing_branch, tree.level_offsets
        self.level_codes, self.level_branches = tree.level_codes, tree.level_branches
        self.n_nodes, self.n_features = self.feature.shape[0], tree.n_features

    cdef Py_ssize_t tested(self, Py_ssize_t node) noexcept nogil:
        """A node's feature, or LEAF, or CORRUPT."""
        if self.offsets[node] == self.offsets[node + 1]:
            return LEAF
        return self.feature[node] if 0 <= self.feature[node] < self.n_features else CORRUPT

    cdef Py_ssize_t branch(self, Py_ssize_t node, double value) noexcept nogil:
        """Which child of an inner node takes a value: -1 if it is missing or no level there."""
        cdef Py_ssize_t middle, low = self.level_offsets[node], high = self.level_offsets[node + 1]
        if value != value:
            return -1
        if not 0 <= low < high <= self.level_codes.shape[0]:
            return value > self.threshold[node]
        if 0 <= value < high - low and self.level_codes[low + <Py_ssize_t>value] == value:
            return self.level_branches[low + <Py_ssize_t>value]  # as where every level is listed
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if self.level_codes[middle] <= value else (low, middle)
        return self.level_branches[low] if self.level_codes[low] == value else -1

    cdef Py_ssize_t child(self, Py_ssize_t node, double value) noexcept nogil:
        """The node that a value goes to next, or CORRUPT."""
        cdef Py_ssize_t k = self.branch(node, value)
        k = self.offsets[node] + (k if k >= 0 else self.missing_branch[node])
        if not 0 <= self.offsets[node] <= k < self.offsets[node + 1] <= self.children.shape[0]:
            return CORRUPT
        return self.children[k] if node < self.children[k] < self.n_nodes else CORRUPT

    def ancestry(self):
        """Each node's parent (-1 for the root) and depth, once the whole structure is checked."""
        parents, depths = np.full(self.n_nodes, -1, np.intp), np.zeros(self.n_nodes, np.intp)
        cdef Py_ssize_t[::1] parent = parents, depth = depths
        cdef Py_ssize_t node, k, child, first, last, low, high
        for node in range(self.n_nodes):
            first, last = self.offsets[node], self.offsets[node + 1]
            low, high = self.level_offsets[node], self.level_offsets[node + 1]
            _require(parent[node] >= 0 or node == 0)
            _require(0 <= first <= last <= self.children.shape[0])
            _require(0 <= low <= high <= self.level_codes.shape[0])
            for k in range(first, last):
                child = self.children[k]
                _require(node < child < self.n_nodes and parent[child] < 0)
                parent[child], depth[child] = node, depth[node] + 1
            for k in range(low, high):
                _require(0 <= self.level_branches[k] < last - first and self.level_codes[k] >= 0)
            if first < last:
                _require(self.tested(node) >= 0 and 0 <= self.missing_branch[node] < last - first)
                _require(last - first == 2 or low < high)
        _require(self.offsets[0] == 0 and self.offsets[self.n_nodes] == self.children.shape[0])
        return parents, depths

    def route_few(self, X):
        """The leaves of the rows of a dense float array, or None if it holds an infinity."""
        leaves = np.empty(len(X), np.intp)
        if X.itemsize == 8:
            finite = _route_few[double](self, X, leaves)
        else:
            finite = _route_few[float](self, X, leaves)
        return leaves if finite else None

    def pack(self, Py_ssize_t column_stride):
        """The tree in the form that `route_many` reads."""
        packed = np.empty(self.n_nodes * sizeof(Fork), np.uint8)
        cdef unsigned char[::1] memory = packed
        cdef Fork* forks = <Fork*>&memory[0]
        cdef Py_ssize_t node, side, child, feature
        cdef bint plain
        for node in range(self.n_nodes):
            feature = self.tested(node)
            _require(feature != CORRUPT)
            plain = feature != LEAF and self.level_offsets[node] == self.level_offsets[node + 1]
            plain = plain and fabs(self.threshold[node]) < INFINITY
            forks[node].threshold = self.threshold[node] if plain else NAN
            forks[node].offset = max(feature, 0) * column_stride
            for side in range(2):
                child = self.child(node, INFINITY if side else -INFINITY) if plain else node
                _require(child != CORRUPT)
                forks[node].child[side] = forks + child
            if feature == LEAF:
                forks[node].threshold = INFINITY
        return packed

    def route_many(
        self, const unsigned char[::1] packed, const floating[:, :] X, Py_ssize_t[::1] leaves
    ):
        """Write the leaves of dense rows, and return whether no value is infinite.

        A block of rows goes down together. They do not wait for each other, and take no branch
        that depends on the data.
        """
        cdef const Fork* forks = <const Fork*>&packed[0]
        cdef Travellers t
        cdef const Fork* fork
        cdef Py_ssize_t i, size, hurried, left, start = 0, work = 0
        cdef bint is_finite, met_other_splits = False, has_infinity = False
        with nogil:
            while start < X.shape[0]:
                left = size = min(BLOCK, X.shape[0] - start)
                is_finite = not _holds(X, start, size, False)
                has_infinity |= not is_finite and _holds(X, start, size, True)
                for i in range(size):
                    t.forks[i], t.indices[i] = forks, start + i
                    t.rows[i] = <const char*>&X[start + i, 0]
                start += size
                while left:
                    hurried = left - left % LANES if is_finite and not met_other_splits else 0
                    _hurry(&t, hurried, &X[0, 0])
                    _advance(self, forks, &t, hurried, left, &X[0, 0])
                    size, left = left, 0
                    for i in range(size):
                        fork = t.forks[i]
                        leaves[t.indices[i]] = fork - forks
                        t.forks[left], t.indices[left] = fork, t.indices[i]
                        t.rows[left] = t.rows[i]
                        left += fork.threshold != INFINITY
                        met_other_splits |= fork.threshold != fork.threshold
                    count_work(&work, STEPS * size)
        return not has_infinity

    def route_sparse(
        self, const unsigned char[::1] packed, const int64_t[::1] starts,
        const index_t[::1] indices, const floating[::1] data, Py_ssize_t[::1] leaves,
    ):
        """Write the leaves of CSR rows, each of which is spread out over a vector of zeros.

        `packed` is for a stride of one double, or None if the rows are too few to repay it.
        """
        cdef double[::1] spread = np.zeros(self.n_features)
        cdef const Fork* forks = NULL
        cdef Py_ssize_t row, k, work = 0
        if packed is not None:
            forks = <const Fork*>&packed[0]
        with nogil:
            for row in range(leaves.shape[0]):
                for k in range(starts[row], starts[row + 1]):
                    spread[indices[k]] = data[k]
                if forks:
                    leaves[row] = _packed_leaf(self, forks, <const char*>&spread[0], &work)
                else:
                    leaves[row] = _leaf(self, &spread[0], sizeof(double), &work)
                for k in range(starts[row], starts[row + 1]):
                    spread[indices[k]] = 0


cdef extern from "<math.h>":
    bint _unordered "isunordered"(double, double) noexcept nogil


cdef inline int _require(bint sound) except -1 nogil:
    if not sound:
        _refuse()
    return 0


cdef int _refuse() except -1 with gil:
    raise ValueError(DAMAGE)


cdef const Fork* _step_slowly(
    Router router, const Fork* forks, Py_ssize_t node, double value
) except NULL nogil:
    if forks[node].threshold != INFINITY:
        node = router.child(node, value)
        _require(node != CORRUPT)
    return forks + node


cdef inline void _hurry(Travellers* t, Py_ssize_t count, const floating* X) noexcept nogil:
    """Take rows without NaN some steps down, but not past a split on levels. `X` gives the type."""
    cdef const Fork* forks[LANES]
    cdef Py_ssize_t group, lane
    cdef double value
    for group in range(count // LANES):
        for lane in range(LANES):
            forks[lane] = t.forks[group * LANES + lane]
        for _ in range(STEPS):
            for lane in range(LANES):
                value = (<const floating*>(t.rows[group * LANES + lane] + forks[lane].offset))[0]
                forks[lane] = forks[lane].child[value > forks[lane].threshold]
        for lane in range(LANES):
            t.forks[group * LANES + lane] = forks[lane]


cdef inline int _advance(
    Router router, const Fork* forks, Travellers* t, Py_ssize_t first, Py_ssize_t last,
    const floating* X,
) except -1 nogil:
    """Like `_hurry`, for any rows and any splits."""
    cdef const Fork* fork
    cdef double value
    cdef Py_ssize_t i
    for _ in range(STEPS):
        for i in range(first, last):
            fork = t.forks[i]
            value = (<const floating*>(t.rows[i] + fork.offset))[0]
            if _unordered(value, fork.threshold):
                t.forks[i] = _step_slowly(router, forks, fork - forks, value)
            else:
                t.forks[i] = fork.child[value > fork.threshold]
    return 0


cdef inline Py_ssize_t _packed_leaf(
    Router router, const Fork* forks, const char* row, Py_ssize_t* work
) except -1 nogil:
    """Sparse rows mostly go the way of zero, so here a predicted branch beats waiting for it."""
    cdef const Fork* fork = forks
    cdef Py_ssize_t steps = 1
    cdef double value
    while fork.threshold != INFINITY:
        value, steps = (<const double*>(row + fork.offset))[0], steps + 1
        if value <= fork.threshold:
            fork = fork.child[0]
        elif value > fork.threshold:
            fork = fork.child[1]
        else:
            fork = _step_slowly(router, forks, fork - forks, value)
    count_work(work, steps)
    return fork - forks


cdef inline Py_ssize_t _leaf(
    Router router, const floating* row, Py_ssize_t stride, Py_ssize_t* work
) except -1 nogil:
    cdef Py_ssize_t node = 0, feature = router.tested(0)
    while feature >= 0:
        node = router.child(node, (<const floating*>(<const char*>row + feature * stride))[0])
        feature = CORRUPT if node == CORRUPT else router.tested(node)
        work[0] += 4
    _require(feature == LEAF)
    count_work(work, 1)
    return node


cdef bint _route_few(Router router, const floating[:, :] X, Py_ssize_t[::1] leaves) except -1:
    cdef Py_ssize_t row, work = 0
    for row in range(X.shape[0]):
        leaves[row] = _leaf(router, &X[row, 0], X.strides[1], &work)
    return not _holds(X, 0, X.shape[0], True)


cdef inline bint _holds(
    const floating[:, :] X, Py_ssize_t start, Py_ssize_t size, bint infinity_alone
) noexcept nogil:
    """Whether some rows hold an infinity or, unless `infinity_alone`, a NaN."""
    cdef Py_ssize_t i, j, found = 0, width = X.shape[1]
    if X.strides[1] == sizeof(floating) and X.strides[0] == width * sizeof(floating):
        found = _count(&X[start, 0], size * width, infinity_alone)
    elif X.strides[0] == sizeof(floating):
        for j in range(width):
            found += _count(&X[start, j], size, infinity_alone)
    else:
        for i in range(start, start + size):
            for j in range(width):
                found += _count(&X[i, j], 1, infinity_alone)
    return found > 0


cdef inline Py_ssize_t _count(
    const floating* values, Py_ssize_t size, bint infinity_alone
) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(size):
        count += fabs(values[i]) == INFINITY if infinity_alone else not fabs(values[i]) < INFINITY
    return count


def list_paths(
    const Py_ssize_t[::1] parents, const Py_ssize_t[::1] leaves, const index_t[::1] starts,
    index_t[::1] nodes,
):
    """Write the nodes from the root to each leaf into its slice of `nodes`."""
    cdef Py_ssize_t row, k, node, work = 0
    with nogil:
        for row in range(leaves.shape[0]):
            node = leaves[row]
            for k in range(starts[row + 1] - 1, starts[row] - 1, -1):
                nodes[k], node = node, parents[node]
            count_work(&work, starts[row + 1] - starts[row])
