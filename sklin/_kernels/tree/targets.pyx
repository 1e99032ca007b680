"""A node's targets: their value and impurity, and their encoding as exact tallies."""

from libc.math cimport fabs, frexp, ldexp, log
from libc.stdint cimport int32_t
from libc.string cimport memset

from sklin._kernels.tree.logarithm cimport log2
from sklin._kernels.tree.quantiles cimport rank_targets
from sklin._kernels.tree.structures cimport (
    GINI, POISSON, QUANTILE, Node, Problem, Record, Scale, Workspace, rounded,
)

cdef enum:
    FULL_BITS = 50  # of the largest sum in a fresh scale
    SPARE_BITS = 8  # a child keeps its parent's scale until it has lost this many


cdef Summary describe(Workspace* w, Record* record) noexcept nogil:
    """Fill in the weight, value and impurity of a record's range of positions."""
    cdef const Problem* p = w.problem
    cdef const double* y = p.rows.y + record.start * p.n_outputs
    cdef const double* weight = p.rows.weight + record.start if p.rows.weight else NULL
    cdef Py_ssize_t i
    cdef double total = 0
    if weight:
        for i in range(record.size):
            total += weight[i]
    record.weight = total if weight else record.size
    if p.n_classes:
        return _describe_classes(w, record, y, weight)
    return _describe_numbers(w, record, y, weight)


cdef void weigh_classes(
    const double* y, const double* weight, Py_ssize_t size, Py_ssize_t n_outputs, double* totals
) noexcept nogil:
    """Add the weight of each row to the totals of its classes."""
    cdef Py_ssize_t i, o
    for o in range(n_outputs):
        for i in range(size):
            totals[<Py_ssize_t>y[i * n_outputs + o]] += weight[i] if weight else 1


cdef Summary _describe_classes(
    Workspace* w, Record* record, const double* y, const double* weight
) noexcept nogil:
    cdef const Problem* p = w.problem
    cdef Py_ssize_t i, present = 0, width = p.n_outputs * p.n_classes
    cdef double* totals = w.summary
    cdef double fraction, impurity = 0
    memset(totals, 0, width * sizeof(double))
    if p.n_classes == 2 and p.n_outputs == 1 and not weight:
        totals[1] = _exact_sum(y, record.size)
        totals[0] = record.size - totals[1]
    else:
        weigh_classes(y, weight, record.size, p.n_outputs, totals)
    for i in range(width):
        w.channel_of[i] = present
        if totals[i] > 0:
            present += 1
            fraction = totals[i] / record.weight
            impurity += fraction * (1 - fraction if p.criterion == GINI else -log2(fraction))
    cdef bint pure = present == p.n_outputs
    record.impurity = 0 if pure else impurity / p.n_outputs
    record.value = totals[width - 1] / record.weight
    # Of two classes, the second one's tally says all.
    return Summary(pure, 1 if present == 2 else present, 1)


cdef Summary _describe_numbers(
    Workspace* w, Record* record, const double* y, const double* weight
) noexcept nogil:
    cdef const Problem* p = w.problem
    cdef Py_ssize_t i, o, size = record.size, outputs = p.n_outputs
    cdef double target, first, low, high, total, offset, value, loss = 0, spread = 0
    cdef bint pure = True
    for o in range(outputs):
        low = high = first = y[o]
        total = offset = 0
        for i in range(size):
            target = y[i * outputs + o]
            low, high = min(low, target), max(high, target)
            total += target * weight[i] if weight else target
            offset += (target - first) * weight[i] if weight else target - first
        if p.criterion == QUANTILE:
            value = rank_targets(w, record, o)
        elif high - low < fabs(first) / 16:  # far from zero, a plain sum would lose the differences
            value = first + offset / record.weight
        else:
            value = total / record.weight
        value = max(low, min(high, value))
        if low < high:
            pure = False
            loss += _loss(p, y + o, weight, size, value)
        if outputs > 1:
            record.values[o] = value
        record.value = value
        w.summary[o] = 0 if p.criterion == POISSON else low / 2 + high / 2
        spread = max(spread, high - w.summary[o], w.summary[o] - low)
    record.impurity = max(loss, 0) / (record.weight * outputs)
    return Summary(pure, 0 if p.criterion == QUANTILE else outputs, spread)


cdef inline double _loss(
    const Problem* p, const double* y, const double* weight, Py_ssize_t size, double value
) noexcept nogil:
    """The weighted sum of one output's losses if `value` is predicted."""
    cdef Py_ssize_t i
    cdef double target, error, loss, total = 0
    for i in range(size):
        target = y[i * p.n_outputs]
        error = target - value
        if p.criterion == POISSON:
            loss = target * log2(target / value) * log(2) - error
        elif p.criterion == QUANTILE:
            loss = p.loss_factor * max(p.quantile * error, (p.quantile - 1) * error)
        else:
            loss = error * error
        total += loss * weight[i] if weight else loss
    return total


cdef void encode(Workspace* w, Node* node, Summary summary, const Scale* parents) noexcept nogil:
    """Set the scale, shares, amounts and total of the node that was described last."""
    cdef const Problem* p = w.problem
    cdef Py_ssize_t i
    cdef double* share = p.rows.share + node.start if p.rows.weight else NULL
    _choose_scale(w, node, summary, parents)
    cdef double factor = node.scale.weight_factor
    memset(node.total, 0, node.scale.tally_length * sizeof(double))
    node.total[0] = node.size
    if share:
        for i in range(node.size):
            share[i] = max(rounded(p.rows.weight[node.start + i] * factor), 1.0)
        node.total[1] = _exact_sum(share, node.size)
    if p.n_classes:
        _encode_classes(w, node, share)
    else:
        _encode_numbers(w, node, share)


cdef void _choose_scale(
    Workspace* w, Node* node, Summary summary, const Scale* parents
) noexcept nogil:
    """Keep the parent's scale while it is fine enough, so that their tallies can be subtracted."""
    cdef const Problem* p = w.problem
    cdef double shares, least = <Py_ssize_t>1 << (FULL_BITS - SPARE_BITS)
    node.has_parents_scale = False
    if parents and p.n_outputs == 1 and parents.channels == summary.channels:
        shares = node.record.weight * parents.weight_factor
        if (p.whole_weights or shares >= least) and (
            p.n_classes or shares * (summary.spread * parents.factor) >= least
        ):
            node.scale, node.has_parents_scale = parents[0], True
            return
    cdef int weight_bits, spread_bits, shift = 0
    frexp(node.record.weight, &weight_bits)
    frexp(summary.spread, &spread_bits)
    if not p.whole_weights:
        shift = min(FULL_BITS - weight_bits, 1023)
    cdef Py_ssize_t tally_length = p.weight_slot + 1 + summary.channels
    node.scale = Scale(ldexp(1, shift), 0, 1, summary.channels, tally_length)
    if not p.n_classes:
        node.scale.centre = w.summary[0]
        node.scale.factor = ldexp(1, min(FULL_BITS - weight_bits - shift - spread_bits, 1023))


cdef void _encode_classes(Workspace* w, Node* node, const double* share) noexcept nogil:
    cdef const Problem* p = w.problem
    cdef Py_ssize_t i, o, k, outputs = p.n_outputs, first = node.start * outputs
    cdef const double* y = p.rows.y + first
    cdef double* amount = p.rows.amount + first
    cdef double* sums = node.total + p.weight_slot + 1
    cdef double second = p.n_classes - 1
    if node.scale.channels == 1:
        while w.summary[<Py_ssize_t>second] == 0:
            second -= 1
        for i in range(node.size):
            amount[i] = y[i] == second
        if share:
            for i in range(node.size):
                amount[i] *= share[i]
        sums[0] = _exact_sum(amount, node.size)
        return
    cdef int32_t* channel = p.rows.channel + first
    for o in range(outputs):
        for i in range(node.size):
            k = i * outputs + o
            channel[k] = w.channel_of[<Py_ssize_t>y[k]]
            amount[k] = share[i] if share else 1
            sums[channel[k]] += amount[k]


cdef void _encode_numbers(Workspace* w, Node* node, const double* share) noexcept nogil:
    cdef const Problem* p = w.problem
    cdef Py_ssize_t i, o, k, size = node.size, outputs = p.n_outputs, first = node.start * outputs
    cdef const double* y = p.rows.y + first
    cdef double* amount = p.rows.amount + first
    cdef double* sums = node.total + p.weight_slot + 1
    cdef double centre, scaled, total, factor = node.scale.factor
    cdef bint whole = p.whole_weights, poisson = p.criterion == POISSON
    if outputs == 1 and p.criterion != QUANTILE:
        centre = node.scale.centre
        for i in range(size):
            amount[i] = _amount((y[i] - centre) * factor, share[i] if share else 1, whole, poisson)
        sums[0] = _exact_sum(amount, size)
        return
    cdef int32_t* channel = p.rows.channel + first
    for o in range(outputs):
        centre, total = w.summary[o] if outputs > 1 else node.scale.centre, 0
        if p.criterion == QUANTILE:
            for i in range(size):
                scaled = (y[i * outputs + o] - centre) * factor
                k = o * size + channel[i * outputs + o]
                amount[k] = rounded(scaled) if whole else scaled
                p.rows.ranked_share[first + k] = share[i] if share else 1
        else:
            for i in range(size):
                k = i * outputs + o
                scaled = _amount((y[k] - centre) * factor, share[i] if share else 1, whole, poisson)
                channel[k], amount[k], total = o, scaled, total + scaled
            sums[o] = total


cdef inline double _amount(double scaled, double share, bint whole, bint poisson) noexcept nogil:
    """A whole weight multiplies after the rounding, which makes it exactly a repetition.

    A positive count stays positive, since a Poisson split may not leave a side with none.
    """
    cdef double amount = rounded(scaled if whole else scaled * share)
    amount = max(amount, 1.0) if poisson & (scaled > 0) else amount
    return amount * share if whole else amount


cdef inline double _exact_sum(const double* whole_numbers, Py_ssize_t size) noexcept nogil:
    cdef double lanes[8]
    cdef double total = 0
    cdef Py_ssize_t i, lane, blocks = size // 8
    if blocks:
        memset(lanes, 0, sizeof(lanes))
        for i in range(blocks):
            for lane in range(8):
                lanes[lane] += whole_numbers[8 * i + lane]
        for lane in range(8):
            total += lanes[lane]
    for i in range(8 * blocks, size):
        total += whole_numbers[i]
    return total
