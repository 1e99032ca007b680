from libc.stdint cimport int32_t, uint64_t

from sklin._kernels.common.random cimport random_bits
from sklin._kernels.tree.structures cimport Candidates, Node, Problem, Span, Split, Workspace


cdef void score_candidates(Workspace* w, const Node* node) noexcept nogil
cdef void consider(
    Workspace* w, const Node* node, double score, int32_t feature, int32_t arrangement,
    int32_t n_left,
) noexcept nogil
cdef double impurity_decrease(const Problem* p, const Node* node) noexcept nogil


cdef inline uint64_t feature_seed(const Node* node, int32_t feature) noexcept nogil:
    """Random bits that depend on the node and the feature alone, not on the order of the search."""
    cdef uint64_t state = node.seed + (<uint64_t>feature + 1) * 0xD1342543DE82EF95ULL
    return random_bits(&state)


cdef inline bint is_better(const Split* split, const Split* other) noexcept nogil:
    if split.score != other.score:
        return split.score > other.score
    if split.priority != other.priority:
        return split.priority < other.priority
    if split.arrangement != other.arrangement:
        return split.arrangement < other.arrangement
    return split.n_left < other.n_left


cdef inline double least_share(const Problem* p, const Node* node) noexcept nogil:
    """The lightest child allowed."""
    return p.min_weight_leaf * node.scale.weight_factor


cdef inline bint is_monotonic(
    const Node* node, int direction, double left, double right
) noexcept nogil:
    """Whether two children's scaled values obey a constraint and the node's bounds."""
    left = node.scale.centre + left / node.scale.factor
    right = node.scale.centre + right / node.scale.factor
    if direction < 0:
        left, right = right, left
    return node.lower <= left <= right <= node.upper


cdef inline Py_ssize_t make_room(Workspace* w, const Node* node, Py_ssize_t wanted) noexcept nogil:
    """How many of `wanted` candidates fit now. Those that wait are scored if few would."""
    if w.candidates.capacity - w.candidates.count < min(wanted, w.candidates.capacity // 2):
        score_candidates(w, node)
    return min(wanted, w.candidates.capacity - w.candidates.count)


cdef inline void close_span(
    Candidates* candidates, Py_ssize_t end, int32_t feature, int32_t arrangement
) noexcept nogil:
    """Accept the candidates that were written up to `end`."""
    candidates.spans[candidates.n_spans] = Span(end, feature, arrangement)
    candidates.n_spans += end > candidates.count
    candidates.count = end


cdef inline void offer_tally(
    Workspace* w, const Node* node, const double* left, int32_t feature, int32_t arrangement
) noexcept nogil:
    cdef Py_ssize_t j
    make_room(w, node, 1)
    for j in range(node.scale.tally_length):
        w.candidates.tallies[j * w.candidates.pitch + w.candidates.count] = left[j]
    close_span(&w.candidates, w.candidates.count + 1, feature, arrangement)
