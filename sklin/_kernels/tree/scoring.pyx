"""The criteria, applied to a batch of candidate splits at a time.

A score is proportional to the decrease in impurity, and is negative for a forbidden split.
Below, W is a weight and S a channel's sum, in the node or in its left (l) or right (r) child.
"""

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint64_t

from sklin._kernels.tree.logarithm cimport log2
from sklin._kernels.tree.structures cimport (
    ENTROPY, GINI, POISSON, QUANTILE, Candidates, Criterion, Node, Problem, Span, Split, Workspace,
    bits_of, from_bits,
)

cdef enum:
    # Scores are rounded to 11 digits, so that chance, not rounding, decides between equal splits.
    NOISE_BITS = 14

# A batch of candidates as the criteria see it.
cdef struct Batch:
    Py_ssize_t count, pitch, channels
    const double* left_weights
    const double* left_sums
    double weight
    const double* sums
    double* scores


cdef void score_candidates(Workspace* w, const Node* node) noexcept nogil:
    """Empty the queue of candidates, and keep the best in `w.best`."""
    cdef const Problem* p = w.problem
    cdef Candidates* candidates = &w.candidates
    if candidates.count == 0:
        return
    cdef Batch batch = Batch(
        candidates.count, candidates.pitch, node.scale.channels,
        candidates.tallies + p.weight_slot * candidates.pitch,
        candidates.tallies + (p.weight_slot + 1) * candidates.pitch,
        node.total[p.weight_slot], node.total + p.weight_slot + 1, candidates.scores,
    )
    if not _falls_short(batch, p.criterion, w.best.score):
        _score(w, node, batch)
        _keep_best(w, node)
    w.work += candidates.count * batch.channels
    candidates.count = candidates.n_spans = 0


cdef inline bint _falls_short(Batch b, Criterion criterion, double best) noexcept nogil:
    """Whether one channel's scores stay below `best`, found without divisions or logarithms.

    Entropy and Poisson scores are Kullback-Leibler divergences. They are at most the χ²
    divergence, which is a multiple of the score of `_squares`.
    """
    cdef Py_ssize_t k, rivals = 0
    cdef double left, right, contrast, total = b.sums[0], bar = best * (1 - 1e-9)
    if b.channels > 1 or best <= 0:
        return False
    if criterion == ENTROPY or criterion == POISSON:
        if best < 1e-9 * (b.weight if criterion == ENTROPY else total):
            return False  # rounding could break the bound
        bar *= log(2) * (total * (b.weight - total) / b.weight if criterion == ENTROPY else total)
    for k in range(b.count):
        left, right = b.left_weights[k], b.weight - b.left_weights[k]
        contrast = b.left_sums[k] * right - (total - b.left_sums[k]) * left
        rivals += contrast * contrast >= bar * (left * right)
    return rivals == 0


cdef inline void _score(Workspace* w, const Node* node, Batch batch) noexcept nogil:
    cdef const Problem* p = w.problem
    if p.criterion == ENTROPY:
        _entropy(batch, p.n_outputs, p.entropy_terms)
    elif p.criterion == POISSON:
        _poisson(batch)
    else:
        _squares(batch)
    if p.min_samples_leaf > 1:
        _forbid_small(batch, w.candidates.tallies, node.size, p.min_samples_leaf)
    if p.min_weight_leaf > 0:
        _forbid_small(batch, batch.left_weights, batch.weight, least_share(p, node))
    if p.monotonic:
        _forbid_disorder(w, node, batch)


cdef inline void _squares(Batch b) noexcept nogil:
    """Σ (Sl Wr − Sr Wl)² / (Wl Wr), which is W times the decrease in the sum of squares.

    Gini impurity is the sum of squares of the classes' indicators.
    """
    cdef Py_ssize_t c, k, last = b.channels - 1
    cdef const double* sums
    cdef double left, right, contrast, total
    for c in range(b.channels):
        sums, total = b.left_sums + c * b.pitch, b.sums[c]
        for k in range(b.count):
            left, right = b.left_weights[k], b.weight - b.left_weights[k]
            contrast = sums[k] * right - (total - sums[k]) * left
            contrast = contrast * contrast + b.scores[k] if c else contrast * contrast
            b.scores[k] = contrast / (left * right) if c == last else contrast


cdef inline double _term(double weight, const double* terms) noexcept nogil:
    return terms[<int32_t>weight] if terms else weight * log2(weight)


cdef void _entropy(Batch b, Py_ssize_t outputs, const double* terms) noexcept nogil:
    """The weighted entropy of a node is W log W − Σ S log S."""
    cdef Py_ssize_t c, k
    cdef const double* sums
    cdef double left, total, parent = outputs * _term(b.weight, terms)
    for k in range(b.count):
        left = b.left_weights[k]
        b.scores[k] = -outputs * (_term(left, terms) + _term(b.weight - left, terms))
    for c in range(b.channels):
        sums, total = b.left_sums + c * b.pitch, b.sums[c]
        parent -= _term(total, terms)
        for k in range(b.count):
            b.scores[k] += _term(sums[k], terms) + _term(total - sums[k], terms)
    if b.channels == 1:
        total = b.weight - b.sums[0]
        parent -= _term(total, terms)
        for k in range(b.count):
            left = b.left_weights[k] - b.left_sums[k]
            b.scores[k] += _term(left, terms) + _term(total - left, terms)
    for k in range(b.count):
        b.scores[k] = max(b.scores[k] + parent, 0.0)


cdef void _poisson(Batch b) noexcept nogil:
    """Σ Sl log(mean l / mean) + Sr log(mean r / mean). A child may not predict zero."""
    cdef Py_ssize_t c, k
    cdef const double* sums
    cdef double left, right, total, mean, gain
    for k in range(b.count):
        b.scores[k] = 0
    for c in range(b.channels):
        sums, total = b.left_sums + c * b.pitch, b.sums[c]
        if total == 0:
            continue
        mean = total / b.weight
        for k in range(b.count):
            left, right = sums[k], total - sums[k]
            gain = left * log2(left / (mean * b.left_weights[k]))
            gain += right * log2(right / (mean * (b.weight - b.left_weights[k])))
            b.scores[k] += max(gain, 0.0) if min(left, right) > 0 else -1e300


cdef inline void _forbid_small(
    Batch b, const double* left, double total, double least
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double score
    for k in range(b.count):
        score = b.scores[k]
        b.scores[k] = score if min(left[k], total - left[k]) >= least else -1.0


cdef void _forbid_disorder(Workspace* w, const Node* node, Batch b) noexcept nogil:
    cdef Py_ssize_t s, k, first = 0
    cdef Span span
    cdef double left, right
    for s in range(w.candidates.n_spans):
        span = w.candidates.spans[s]
        if w.problem.monotonic[span.feature]:
            for k in range(first, span.end):
                left = b.left_sums[k] / b.left_weights[k]
                right = (b.sums[0] - b.left_sums[k]) / (b.weight - b.left_weights[k])
                if not is_monotonic(node, w.problem.monotonic[span.feature], left, right):
                    b.scores[k] = -1
        first = span.end


cdef inline int64_t _without_noise(int64_t bits) noexcept nogil:
    return (bits + (1 << NOISE_BITS - 1)) & -(1 << NOISE_BITS)


cdef inline void _keep_best(Workspace* w, const Node* node) noexcept nogil:
    """Scores are compared as integers, whose maximum vectorises and whose order is the same."""
    cdef const Candidates* candidates = &w.candidates
    cdef const double* scores = candidates.scores
    cdef const Span* span = candidates.spans
    cdef Py_ssize_t k
    cdef int64_t top = -1
    for k in range(candidates.count):
        top = max(top, <int64_t>bits_of(scores[k]))
    if top < 0 or from_bits(_without_noise(top)) < w.best.score:
        return
    top = _without_noise(top) - (1 << NOISE_BITS - 1)
    for k in range(candidates.count):
        if <int64_t>bits_of(scores[k]) >= top:
            while span.end <= k:
                span += 1
            consider(
                w, node, scores[k], span.feature, span.arrangement, <int32_t>candidates.tallies[k]
            )


cdef void consider(
    Workspace* w, const Node* node, double score, int32_t feature, int32_t arrangement,
    int32_t n_left,
) noexcept nogil:
    """Keep a split in `w.best` if it is better. Its score must not be negative."""
    cdef Split split = Split(
        from_bits(<uint64_t>_without_noise(<int64_t>bits_of(score))),
        feature_seed(node, feature), feature, arrangement, n_left,
    )
    if is_better(&split, &w.best):
        w.best = split


cdef double impurity_decrease(const Problem* p, const Node* node) noexcept nogil:
    """What the node's split takes off the impurity of the whole tree."""
    cdef double shares = node.total[p.weight_slot]
    cdef double decrease = node.split.score / shares / node.scale.factor
    if p.criterion == POISSON:
        decrease *= log(2)
    elif p.criterion == QUANTILE:
        decrease *= p.loss_factor
    elif p.criterion != ENTROPY:
        decrease = decrease / shares / node.scale.factor
        decrease *= 2 if p.criterion == GINI and node.scale.channels == 1 else 1
    return decrease / p.n_outputs * (node.record.weight / p.total_weight)
