"""The life of a node: it is opened if it may be split, gets its parent's features, and is freed."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from sklin._kernels.common.random cimport random_bits
from sklin._kernels.tree.arena cimport Arena, allocate
from sklin._kernels.tree.histograms cimport count_children
from sklin._kernels.tree.search cimport even_share
from sklin._kernels.tree.segments cimport partition_segments
from sklin._kernels.tree.splitting cimport UNDECIDED, apply_split
from sklin._kernels.tree.structures cimport (
    Node, Problem, Record, Segment, Workspace, is_constant, share_of,
)
from sklin._kernels.tree.targets cimport Summary, describe, encode


cdef Record* new_records(const Problem* p, Py_ssize_t count, Arena arena) except NULL nogil:
    cdef Record* records = <Record*>arena.take(count * sizeof(Record))
    cdef Py_ssize_t i
    for i in range(count):
        records[i] = Record(NULL, -2, 0, 0, 0, NULL, NULL, -2, 0, 0, 0, UNDECIDED, False, 0)
        if p.n_outputs > 1 and not p.n_classes:
            records[i].values = <double*>arena.take(p.n_outputs * sizeof(double))
    return records


cdef int open_root(
    Workspace* w, Record* record, const Segment* segments, uint64_t seed, Node** root
) except -1 nogil:
    """`root` stays NULL if the tree is one leaf. Its histogram is left to be counted."""
    cdef const Problem* p = w.problem
    record.size = p.table.n_rows
    _open(w, record, NULL, seed, p.table.n_features, root)
    if root[0]:
        memcpy(root[0].segments, segments, p.table.n_features * sizeof(Segment))
        drop_constants(root[0])
        if p.table.n_counted:
            _allocate_histogram(p, root[0])
    return 0


cdef int open_children(Workspace* w, Node* node, Node** children, Arena arena) except -1 nogil:
    """Split the node's rows. A child stays NULL if it is a leaf; the others await `hand_down`."""
    cdef const Problem* p = w.problem
    cdef Record* record = node.record
    cdef Record* pair = new_records(p, 2, arena)
    cdef uint64_t state = ~node.seed
    cdef int side
    apply_split(w, node, arena)
    record.children = pair
    pair[0].start, pair[0].size = node.start, node.split.n_left
    pair[1].start, pair[1].size = node.start + node.split.n_left, node.size - node.split.n_left
    for side in range(2):
        _open(w, &pair[side], node, random_bits(&state), node.n_segments, &children[side])
    record.saw_missing = record.missing_side != UNDECIDED
    if not record.saw_missing:
        record.missing_side = pair[1].weight >= pair[0].weight
    if p.monotonic:
        _bound_children(node, children, p.monotonic[record.feature])
    if node.histogram:
        _allot_histograms(p, node, children)
    return 0


cdef int _open(
    Workspace* w, Record* record, const Node* parent, uint64_t seed, Py_ssize_t n_segments,
    Node** opened,
) except -1 nogil:
    cdef const Problem* p = w.problem
    cdef Summary summary = describe(w, record)
    cdef Py_ssize_t depth = parent.depth + 1 if parent else 0
    if (
        summary.pure
        or depth >= p.max_depth
        or record.size < max(p.min_samples_split, 2 * p.min_samples_leaf)
        or record.weight < 2 * p.min_weight_leaf
    ):
        return 0
    cdef Node* node = <Node*>allocate(
        sizeof(Node) + (p.weight_slot + 1 + summary.channels) * sizeof(double)
    )
    node.start, node.size, node.depth, node.seed = record.start, record.size, depth, seed
    node.lower, node.upper = -INFINITY, INFINITY
    node.record, node.total = record, <double*>(node + 1)
    node.segments, node.n_segments, node.histogram = NULL, n_segments, NULL
    node.block, node.has_parents_histogram = parent.block if parent else NULL, False
    if node.block:
        node.block.users += 1
    opened[0] = node
    node.segments = <Segment*>allocate(n_segments * sizeof(Segment))
    encode(w, node, summary, &parent.scale if parent else NULL)
    return 0


cdef void _bound_children(const Node* node, Node** children, int direction) noexcept nogil:
    """Below a constrained split, the middle of the children's values parts their subtrees'."""
    cdef Record* pair = node.record.children
    cdef int side
    for side in range(2):
        pair[side].value = min(max(pair[side].value, node.lower), node.upper)
    if direction * (pair[1].value - pair[0].value) < 0:  # by rounding alone
        pair[1].value = pair[0].value
    cdef double middle = pair[0].value / 2 + pair[1].value / 2
    for side in range(2):
        if children[side]:
            children[side].lower = middle if direction == 2 * side - 1 else node.lower
            children[side].upper = middle if direction == 1 - 2 * side else node.upper


cdef inline int _allocate_histogram(const Problem* p, Node* node) except -1 nogil:
    node.histogram = <double*>allocate(
        p.table.first_bin[p.table.n_counted] * node.scale.tally_length * sizeof(double)
    )
    return 0


cdef inline bint _has_parents_scale(const Node* child) noexcept nogil:
    return child != NULL and child.has_parents_scale


cdef int _allot_histograms(const Problem* p, Node* node, Node** children) except -1 nogil:
    """The larger child takes over the node's histogram, if its sibling's can be subtracted."""
    cdef int side
    if _has_parents_scale(children[0]) and _has_parents_scale(children[1]):
        side = children[1].size > children[0].size
        children[side].histogram, children[side].has_parents_histogram = node.histogram, True
        node.histogram = NULL
    for side in range(2):
        if children[side] and not children[side].histogram:
            _allocate_histogram(p, children[side])
    return 0


cdef int hand_down(
    Workspace* w, const Node* node, Node** children, Py_ssize_t part, Py_ssize_t parts
) except -1 nogil:
    """Give the children one of `parts` shares of the node's features."""
    cdef Py_ssize_t first, last
    cdef const Node* child = children[0] if children[0] else children[1]
    if not child:
        return 0
    first, last = share_of(node.segments, node.n_segments, part, parts, 8)
    partition_segments(w, node, children[0], children[1], first, last)
    if child.histogram:
        first, last = even_share(w.problem.table.n_counted, part, parts)
        count_children(w, children[0], children[1], first, last)
    return 0


cdef void drop_constants(Node* node) noexcept nogil:
    cdef Py_ssize_t i, kept = 0, size = node.size
    cdef Segment segment
    cdef Segment* segments = node.segments
    for i in range(node.n_segments):
        segment = segments[kept] = segments[i]
        kept += not is_constant(&segment, size)
    if node.n_segments > 2 * kept + 256:
        segments = <Segment*>realloc(segments, (kept + 1) * sizeof(Segment))
        node.segments = segments if segments else node.segments
    node.n_segments = kept


cdef void release(Node* node) noexcept nogil:
    if not node:
        return
    if node.block:
        node.block.users -= 1
        if node.block.users == 0:
            free(node.block)
    free(node.segments)
    free(node.histogram)
    free(node)
