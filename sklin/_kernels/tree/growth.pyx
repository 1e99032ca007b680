"""The steps of growing a binary tree, for `sklin._solvers.tree.growth` to schedule on threads."""

from libc.stdint cimport int8_t, int32_t, uint32_t, uint64_t
from libc.string cimport memset

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.assembly cimport assemble
from sklin._kernels.tree.histograms cimport count_rows, list_if_small
from sklin._kernels.tree.logarithm cimport log2
from sklin._kernels.tree.nodes cimport (
    drop_constants, hand_down, new_records, open_children, open_root, release,
)
from sklin._kernels.tree.scoring cimport impurity_decrease, is_better
from sklin._kernels.tree.search cimport even_share, search, search_further
from sklin._kernels.tree.structures cimport (
    ENTROPY, GINI, POISSON, QUANTILE, SQUARED, Entry, Node, Problem, Record, Segment, Span,
    Workspace,
)
from sklin._kernels.tree.table cimport TrainingTable

cdef enum:
    # The smaller child is grown first, so fewer than log₂(rows) siblings wait.
    MOST_WAITING = 34

CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "squared_error": SQUARED,
    "friedman_mse": SQUARED,  # Friedman's improvement is the decrease in the sum of squares
    "poisson": POISSON,
    "absolute_error": QUANTILE,
    "quantile": QUANTILE,
}


cdef class Growth:
    """A tree in the making. `y` and `weight` belong to the table's rows, and are overwritten."""

    cdef Problem problem
    cdef Record* root
    cdef TrainingTable table
    cdef Arena scratch
    cdef list kept  # what the finished records need
    cdef public bint regrouping  # asks the workers to return the nodes they have not begun

    def __init__(self, TrainingTable table, y, weight, Py_ssize_t n_classes, rules):
        cdef Problem* p = &self.problem
        cdef double[:, ::1] targets = y
        cdef const int8_t[::1] monotonic
        self.table, self.scratch, self.kept = table, Arena(), [y, weight, rules]
        p.table, p.n_outputs, p.n_classes = table.table, targets.shape[1], n_classes
        p.criterion, p.random_cuts = CRITERIA[rules.criterion], rules.random_cuts
        p.quantile, p.loss_factor = rules.quantile, 2 if rules.criterion == "absolute_error" else 1
        p.max_features, p.max_depth = rules.max_features, rules.max_depth
        p.min_samples_split, p.min_samples_leaf = rules.min_samples_split, rules.min_samples_leaf
        p.min_impurity_decrease = rules.min_impurity_decrease
        if rules.monotonic is not None:
            monotonic = rules.monotonic
            p.monotonic = &monotonic[0]
        p.rows.y, p.rows.source = &targets[0, 0], <int32_t*>table.source
        self.take_weights(weight)
        p.min_weight_leaf = rules.min_weight_fraction_leaf * p.total_weight
        p.min_weight_leaf *= 1 if p.whole_weights else 1 - 1e-12  # room for rounding
        p.longest_tally = p.weight_slot + 1 + p.n_outputs * max(n_classes, 1)
        self.allocate_rows()

    cdef int take_weights(self, weight) except -1:
        cdef Problem* p = &self.problem
        cdef double[::1] weights
        cdef Py_ssize_t i, n = p.table.n_rows
        p.total_weight, p.whole_weights = n, True
        if weight is not None:
            weights = weight
            p.rows.weight, p.weight_slot, p.total_weight = &weights[0], 1, weight.sum()
            # Whole weights are used as they are, unless that leaves too few bits for the targets.
            p.whole_weights = (
                p.total_weight <= max(1 << 24, 16 * n) and (weight == weight.round()).all()
            )
        cdef double* terms
        if p.criterion == ENTROPY and p.whole_weights and p.total_weight <= min(2 * n, 1 << 30):
            terms = <double*>self.scratch.take((<Py_ssize_t>p.total_weight + 1) * sizeof(double))
            for i in range(<Py_ssize_t>p.total_weight + 1):
                terms[i] = i * log2(i)
            p.entropy_terms = terms
        return 0

    cdef int allocate_rows(self) except -1:
        cdef Problem* p = &self.problem
        cdef Py_ssize_t i, n = p.table.n_rows, cells = n * p.n_outputs
        p.rows.move = <uint32_t*>self.scratch.take(n * sizeof(uint32_t))
        p.rows.amount = <double*>self.scratch.take(cells * sizeof(double))
        if p.table.column_starts:
            p.rows.position = <uint32_t*>self.scratch.take(n * sizeof(uint32_t))
            for i in range(n):
                p.rows.position[i] = i
        if p.weight_slot:
            p.rows.share = <double*>self.scratch.take(n * sizeof(double))
        if p.n_outputs > 1 or p.n_classes > 2 or p.criterion == QUANTILE:
            p.rows.channel = <int32_t*>self.scratch.take(cells * sizeof(int32_t))
        if p.criterion == QUANTILE:
            p.rows.ranked_share = <double*>self.scratch.take(cells * sizeof(double))
        return 0

    def finish(self, Py_ssize_t n_nodes, list split_order=None):
        """The arrays of a `Tree`. Nodes are numbered depth first, or as `split_order` made them."""
        cdef Bud bud
        cdef Record** order = NULL
        cdef Py_ssize_t i
        self.table, self.scratch = None, Arena()
        if split_order is not None:
            order = <Record**>self.scratch.take(len(split_order) * sizeof(Record*))
            for i, bud in enumerate(split_order):
                order[i] = bud.record
        return assemble(&self.problem, self.root, n_nodes, order)


cdef class Bud:
    """A node that may yet be split. `cost` is about the number of values in one pass over it."""

    cdef Node* node
    cdef Record* record
    cdef Node* children[2]
    cdef readonly Py_ssize_t cost
    cdef readonly double gain

    @property
    def is_counted(self):
        return self.node.histogram != NULL

    def __dealloc__(self):
        release(self.node)
        release(self.children[0])
        release(self.children[1])


cdef class Worker:
    """The memory of one thread. Methods that take `part` and `parts` do a share of the features."""

    cdef Workspace space
    cdef Growth growth
    cdef Arena scratch, records
    cdef Node* waiting[MOST_WAITING]
    cdef Py_ssize_t n_waiting
    cdef Bud current
    cdef readonly Py_ssize_t n_splits

    def __init__(self, Growth growth):
        self.growth, self.scratch, self.records, self.current = growth, Arena(), Arena(), Bud()
        growth.kept.append(self.records)
        _equip(&self.space, &growth.problem, self.scratch)

    def __dealloc__(self):
        for i in range(self.n_waiting):
            release(self.waiting[i])

    def open_root(self, uint64_t seed):
        """The root, to be given to `count`, or None if it is a leaf."""
        cdef Bud holder = Bud()
        cdef Segment* segments = self.growth.table.segments
        self.growth.root = new_records(self.space.problem, 1, self.records)
        with nogil:
            open_root(&self.space, self.growth.root, segments, seed, &holder.node)
        return self.wrap(&holder.node) if holder.node else None

    def count(self, Bud root, Py_ssize_t part, Py_ssize_t parts):
        cdef Py_ssize_t first, last
        first, last = even_share(self.space.problem.table.n_counted, part, parts)
        with nogil:
            count_rows(&self.space, root.node, first, last)

    def list_if_small(self, Bud bud):
        """For a node whose whole subtree one thread will split, one node at a time."""
        with nogil:
            list_if_small(&self.space, bud.node)

    def search(self, Bud bud, Py_ssize_t part, Py_ssize_t parts):
        with nogil:
            search(&self.space, bud.node, part, parts)

    def choose(self, Bud bud, list searchers):
        """Take the best of the splits that workers found. Return whether it is worth making."""
        cdef Worker searcher
        cdef bint worthwhile
        for searcher in searchers:
            if is_better(&searcher.space.best, &self.space.best):
                self.space.best = searcher.space.best
        with nogil:
            worthwhile = _accept_best(&self.space, bud.node)
        bud.gain = impurity_decrease(self.space.problem, bud.node)
        return worthwhile

    def split(self, Bud bud):
        with nogil:
            open_children(&self.space, bud.node, bud.children, self.records)
        self.n_splits += 1

    def hand_down(self, Bud bud, Py_ssize_t part, Py_ssize_t parts):
        with nogil:
            hand_down(&self.space, bud.node, bud.children, part, parts)

    def children(self, Bud bud):
        """After `split` and `hand_down`, free the node and return its open children."""
        _retire(bud)
        return [self.wrap(&bud.children[side]) for side in range(2) if bud.children[side]]

    def grow(self, Bud bud):
        """Grow a subtree to its leaves, or return what is left when the threads regroup."""
        self.waiting[0], self.n_waiting, bud.node = bud.node, 1, NULL
        with nogil:
            while self.n_waiting:
                self.step(self.current)
                if self.n_waiting and _is_set(&self.growth.regrouping):
                    if not self.waiting[self.n_waiting - 1].block:
                        break
        left_over = [self.wrap(&self.waiting[i]) for i in range(self.n_waiting)]
        self.n_waiting = 0
        return left_over

    cdef int step(self, Bud bud) except -1 nogil:
        """Split the next waiting node. `bud` holds it meanwhile, so a failure leaks nothing."""
        cdef Workspace* w = &self.space
        cdef int side, larger
        self.n_waiting -= 1
        bud.node = self.waiting[self.n_waiting]
        count_work(&w.work, 64 + 4 * bud.node.size)
        if bud.node.histogram:
            list_if_small(w, bud.node)
        search(w, bud.node, 0, 1)
        if not _accept_best(w, bud.node):
            _retire(bud)
            return 0
        open_children(w, bud.node, bud.children, self.records)
        hand_down(w, bud.node, bud.children, 0, 1)
        self.n_splits += 1
        larger = 2 * <Py_ssize_t>bud.node.split.n_left < bud.node.size
        _retire(bud)
        for side in range(2):
            if bud.children[larger ^ side]:
                self.waiting[self.n_waiting] = bud.children[larger ^ side]
                self.n_waiting, bud.children[larger ^ side] = self.n_waiting + 1, NULL
        return 0

    cdef Bud wrap(self, Node** owner):
        cdef const Problem* p = self.space.problem
        cdef Bud bud = Bud.__new__(Bud)
        cdef Node* node = owner[0]
        cdef Py_ssize_t i, read = 4 * min(p.table.n_direct, p.max_features)
        if p.table.column_starts:
            read *= p.table.column_starts[p.table.n_features] // p.table.n_features
            read //= p.table.n_rows
        bud.node, bud.record, owner[0] = node, node.record, NULL
        bud.cost = node.size * (1 + read + (p.table.n_counted if node.histogram else 0))
        for i in range(node.n_segments):
            bud.cost += 8 * node.size if p.criterion == QUANTILE else 8 + node.segments[i].length
        return bud


cdef inline bint _is_set(const volatile bint* flag) noexcept nogil:
    return flag[0]


cdef inline void _retire(Bud bud) noexcept nogil:
    cdef int side
    for side in range(2):
        if bud.children[side]:
            drop_constants(bud.children[side])
    release(bud.node)
    bud.node = NULL


cdef inline bint _accept_best(Workspace* w, Node* node) except -1 nogil:
    cdef double least = w.problem.min_impurity_decrease
    if w.best.score < 0:
        search_further(w, node)
    node.split = w.best
    if w.best.score < 0:
        return False
    return least == 0 or impurity_decrease(w.problem, node) >= least * (1 - 1e-10)


cdef int _equip(Workspace* w, const Problem* p, Arena arena) except -1:
    """Allocate only the scratch memory that this kind of fit uses."""
    cdef Py_ssize_t j, bins, n = p.table.n_rows, groups = min(p.table.most_levels, n) + 2
    memset(w, 0, sizeof(Workspace))
    w.problem = p
    w.candidates.capacity = max(16, min(512, 8192 // p.longest_tally))
    w.candidates.pitch = w.candidates.capacity + 8
    w.candidates.tallies = _doubles(arena, w.candidates.pitch * p.longest_tally)
    w.candidates.scores = _doubles(arena, w.candidates.pitch)
    w.candidates.spans = <Span*>arena.take(w.candidates.pitch * sizeof(Span))
    w.running, w.missing = _doubles(arena, p.longest_tally), _doubles(arena, p.longest_tally)
    w.summary, w.channel_of = _doubles(arena, p.longest_tally), _integers(arena, p.longest_tally)
    w.spare = _entries(arena, n)
    if p.max_features < p.table.n_features:
        w.deck = _integers(arena, p.table.n_features)
        w.draws = _integers(arena, p.table.n_features)
        for j in range(p.table.n_features):
            w.deck[j] = j
    if p.table.n_counted:
        bins = p.table.first_bin[p.table.n_counted]
        w.by_bin = <Py_ssize_t*>arena.take(bins * sizeof(Py_ssize_t))
    if p.table.n_direct or p.random_cuts or p.criterion == QUANTILE:
        w.values, w.sorted = _doubles(arena, n + 64), _entries(arena, n + 1)
    if p.table.column_starts or p.random_cuts:
        w.places = <uint32_t*>_integers(arena, n + 1)
    if p.table.most_levels or p.criterion == QUANTILE:
        w.whole = _entries(arena, n + 1)
    if p.criterion == QUANTILE:
        w.links = _integers(arena, 2 * n + 4)
        w.quantiles = _doubles(arena, 2 * n if p.monotonic else 0)
    if p.table.most_levels:
        w.groups.level, w.groups.key = _doubles(arena, groups), _doubles(arena, groups)
        w.groups.tallies = _doubles(arena, groups * p.longest_tally)
        w.groups.first = <Py_ssize_t*>arena.take(groups * sizeof(Py_ssize_t))
        w.groups.order, w.groups.side = _entries(arena, groups), <uint32_t*>_integers(arena, groups)
    return 0


cdef inline double* _doubles(Arena arena, Py_ssize_t count) except NULL:
    return <double*>arena.take(count * sizeof(double))


cdef inline int32_t* _integers(Arena arena, Py_ssize_t count) except NULL:
    return <int32_t*>arena.take(count * sizeof(int32_t))


cdef inline Entry* _entries(Arena arena, Py_ssize_t count) except NULL:
    return <Entry*>arena.take(count * sizeof(Entry))
