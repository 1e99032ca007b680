"""The pinball loss, whose best prediction is a quantile and which no tally can give.

For each output a node ranks its rows by target: `rows.channel` holds the ranks, and
`rows.amount` and `rows.ranked_share` hold the scaled targets z and the shares by rank. If rows
of weight W and weighted sum S have the q-quantile z, and those before it have W' and S', their
loss is q (S − z W) + z W' − S'. The terms q S of two children add up to their parent's, so they
are left out.
"""

from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.tree.scoring cimport consider, is_monotonic, least_share
from sklin._kernels.tree.sorting cimport sort_values
from sklin._kernels.tree.structures cimport (
    Entry, Groups, Node, Problem, Record, Workspace, position_of, rank_of, rounded,
)

cdef enum:
    RANKS_A_MARK = 32

# A set of rows as a list linked in the order of their targets, with a finger on the quantile.
# The links are indexed by rank, from -1 to the number of rows.
cdef struct Ladder:
    const double* targets
    const double* shares
    int32_t* previous
    int32_t* following
    Py_ssize_t size, finger
    double weight, weight_before, sum_before


cdef double rank_targets(Workspace* w, const Record* record, Py_ssize_t output) noexcept nogil:
    """Rank a node's rows, and return the quantile: the midpoint, where an interval is optimal."""
    cdef const Problem* p = w.problem
    cdef Py_ssize_t i, rank, outputs = p.n_outputs, first = record.start * outputs + output
    for i in range(record.size):
        w.values[i] = p.rows.y[first + i * outputs]
    sort_values(w.values, record.size, w.sorted, w.spare)
    for rank in range(record.size):
        p.rows.channel[first + position_of(w.sorted[rank]) * outputs] = rank
    cdef double goal = p.quantile * record.weight, slack = 1e-12 * record.weight
    cdef double value = 0, reached = 0
    for rank in range(record.size):
        i = position_of(w.sorted[rank])
        value = w.values[i]
        reached += p.rows.weight[record.start + i] if p.rows.weight else 1
        if reached >= goal - slack:
            if reached <= goal + slack and rank + 1 < record.size:
                return value + (w.values[position_of(w.sorted[rank + 1])] - value) / 2
            break
    return value


cdef inline Ladder _ladder(Workspace* w, const Node* node, Py_ssize_t output) noexcept nogil:
    """All the node's rows, not yet linked."""
    cdef const Problem* p = w.problem
    cdef Py_ssize_t first = node.start * p.n_outputs + output * node.size
    return Ladder(
        p.rows.amount + first, p.rows.ranked_share + first, w.links + 1, w.links + node.size + 3,
        node.size, 0, node.total[p.weight_slot], 0, 0,
    )


cdef inline void _count_before(Ladder* ladder, Py_ssize_t rank, double sign) noexcept nogil:
    ladder.weight_before += sign * ladder.shares[rank]
    ladder.sum_before += sign * rounded(ladder.shares[rank] * ladder.targets[rank])


cdef inline double _loss(const Ladder* ladder, double quantile) noexcept nogil:
    cdef double target = ladder.targets[ladder.finger]
    return (target * ladder.weight_before - ladder.sum_before) - target * (quantile * ladder.weight)


cdef inline double _gain(double whole, double parts) noexcept nogil:
    """The terms z q W are the only ones that are rounded, each by less than a unit."""
    return whole - parts if whole - parts > 4 else 0


cdef inline void _find_quantile(Ladder* ladder, double quantile) noexcept nogil:
    cdef double goal = quantile * ladder.weight
    while ladder.finger == ladder.size or ladder.weight_before >= goal:
        ladder.finger = ladder.previous[ladder.finger]
        _count_before(ladder, ladder.finger, -1)
    while ladder.weight_before + ladder.shares[ladder.finger] < goal:
        _count_before(ladder, ladder.finger, 1)
        ladder.finger = ladder.following[ladder.finger]


cdef inline void _remove(Ladder* ladder, Py_ssize_t rank) noexcept nogil:
    cdef int32_t previous = ladder.previous[rank], following = ladder.following[rank]
    ladder.following[previous], ladder.previous[following] = following, previous
    ladder.weight -= ladder.shares[rank]
    _count_before(ladder, rank, -<double>(rank < ladder.finger))
    ladder.finger = following if rank == ladder.finger else ladder.finger


cdef int _sweep(
    Workspace* w, const Node* node, const Entry* entries, Py_ssize_t output, Py_ssize_t step,
    double* quantiles,
) except -1 nogil:
    """Remove rows from one end, and add the loss of the rest to `w.values` at each cut.

    A removal moves the quantile by a row or so, where an insertion would need a search.
    The loss of the whole node goes to `w.values[0]`, in the sweep from the far end.
    """
    cdef const Problem* p = w.problem
    cdef Ladder ladder = _ladder(w, node, output)
    cdef Py_ssize_t i, cut
    cdef double target, quantile = p.quantile
    for i in range(-1, node.size + 1):
        ladder.previous[i], ladder.following[i] = i - 1, i + 1
    _find_quantile(&ladder, quantile)
    if step < 0:
        w.values[0] += _loss(&ladder, quantile)
    i = 0 if step > 0 else node.size - 1
    for _ in range(node.size - 1):
        _remove(&ladder, p.rows.channel[position_of(entries[i]) * p.n_outputs + output])
        if rank_of(entries[i]) != rank_of(entries[i + step]):
            cut = i + (step > 0)
            _find_quantile(&ladder, quantile)
            w.values[cut] += _loss(&ladder, quantile)
            if quantiles:
                target = quantiles[cut] = ladder.targets[ladder.finger]
                if ladder.weight_before + ladder.shares[ladder.finger] == quantile * ladder.weight:
                    quantiles[cut] = (target + ladder.targets[ladder.following[ladder.finger]]) / 2
        i += step
        count_work(&w.work, 8)
    return 0


cdef int offer_order(
    Workspace* w, const Node* node, const Entry* entries, int32_t feature, int32_t arrangement
) except -1 nogil:
    """Consider every cut between two ranks in a list of all the node's rows."""
    cdef const Problem* p = w.problem
    cdef Py_ssize_t output, cut, size = node.size
    cdef int direction = p.monotonic[feature] if p.monotonic else 0
    cdef double* lefts = w.quantiles if direction else NULL
    cdef double* rights = w.quantiles + size if direction else NULL
    cdef double gain, share = 0
    for cut in range(size):
        w.values[cut] = 0
    for output in range(p.n_outputs):
        _sweep(w, node, entries, output, -1, lefts)
        _sweep(w, node, entries, output, 1, rights)
    for cut in range(1, size):
        share += p.rows.share[position_of(entries[cut - 1])] if p.weight_slot else 1
        gain = _gain(w.values[0], w.values[cut])
        if (
            gain * (1 + 1e-9) >= w.best.score
            and rank_of(entries[cut - 1]) != rank_of(entries[cut])
            and _is_large_enough(p, node, cut, share)
            and (not direction or is_monotonic(node, direction, lefts[cut], rights[cut]))
        ):
            consider(w, node, gain, feature, arrangement, cut)
    return 0


cdef inline void _label_ranks(Workspace* w, const Node* node, Py_ssize_t output) noexcept nogil:
    """Put the group of each rank in `w.links`."""
    cdef const Groups* groups = &w.groups
    cdef Py_ssize_t g, i, outputs = w.problem.n_outputs
    for g in range(groups.count):
        for i in range(groups.first[g], groups.first[g + 1]):
            w.links[w.problem.rows.channel[position_of(groups.entries[i]) * outputs + output]] = g


cdef void group_quantiles(Workspace* w, const Node* node, Py_ssize_t output) noexcept nogil:
    """Make each group's quantile its key."""
    cdef const Problem* p = w.problem
    cdef Ladder ladder = _ladder(w, node, output)
    cdef Py_ssize_t g, rank
    cdef double* lacking = w.values
    _label_ranks(w, node, output)
    for g in range(w.groups.count):
        lacking[g] = p.quantile * w.groups.tallies[g * node.scale.tally_length + p.weight_slot]
    for rank in range(node.size):
        g = w.links[rank]
        if lacking[g] > 0:
            w.groups.key[g] = ladder.targets[rank]
        lacking[g] -= ladder.shares[rank]


cdef void offer_all_quantile_subsets(
    Workspace* w, const Node* node, int32_t feature
) noexcept nogil:
    """Consider every way to part the groups. The arrangement has a bit set for each on the left."""
    cdef const Problem* p = w.problem
    cdef double losses[1 << MOST_GROUPS]
    cdef Py_ssize_t output, g, subset, everything = (1 << w.groups.count) - 1
    cdef const double* tally
    cdef double rows, share, gain
    memset(losses, 0, (everything + 1) * sizeof(double))
    for output in range(p.n_outputs):
        _add_subset_losses(w, node, output, losses)
    for subset in range(1, everything // 2 + 1):
        rows = share = 0
        for g in range(w.groups.count):
            tally = w.groups.tallies + g * node.scale.tally_length
            rows += (subset >> g & 1) * tally[0]
            share += (subset >> g & 1) * tally[p.weight_slot]
        if _is_large_enough(p, node, <Py_ssize_t>rows, share):
            gain = _gain(losses[everything], losses[subset] + losses[everything - subset])
            consider(w, node, gain, feature, subset, <int32_t>rows)


cdef void _add_subset_losses(
    Workspace* w, const Node* node, Py_ssize_t output, double* losses
) noexcept nogil:
    """Mark each group's W' and S' at every so many ranks, and bisect the marks for each subset."""
    cdef Ladder ladder = _ladder(w, node, output)
    cdef Py_ssize_t mark, rank, subset, low, high, count = w.groups.count
    cdef Py_ssize_t last_mark = (node.size - 1) // RANKS_A_MARK + 1
    cdef double* marks = w.values
    cdef double* totals
    cdef double goal
    w.work += RANKS_A_MARK << count
    _label_ranks(w, node, output)
    memset(marks, 0, 2 * count * sizeof(double))
    for mark in range(last_mark):
        totals = marks + 2 * count * (mark + 1)
        memcpy(totals, totals - 2 * count, 2 * count * sizeof(double))
        for rank in range(mark * RANKS_A_MARK, min((mark + 1) * RANKS_A_MARK, node.size)):
            totals[w.links[rank]] += ladder.shares[rank]
            totals[count + w.links[rank]] += rounded(ladder.shares[rank] * ladder.targets[rank])
    for subset in range(1, 1 << count):
        ladder.weight = _sum_over(subset, marks + 2 * count * last_mark, count)
        goal, low, high = w.problem.quantile * ladder.weight, 0, last_mark
        while high - low > 1:
            mark = (low + high) // 2
            if _sum_over(subset, marks + 2 * count * mark, count) < goal:
                low = mark
            else:
                high = mark
        ladder.weight_before = _sum_over(subset, marks + 2 * count * low, count)
        ladder.sum_before = _sum_over(subset, marks + 2 * count * low + count, count)
        rank = low * RANKS_A_MARK
        while ladder.weight_before + (subset >> w.links[rank] & 1) * ladder.shares[rank] < goal:
            _count_before(&ladder, rank, subset >> w.links[rank] & 1)
            rank += 1
        ladder.finger = rank
        losses[subset] += _loss(&ladder, w.problem.quantile)


cdef inline double _sum_over(
    Py_ssize_t subset, const double* by_group, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t g
    cdef double total = 0
    for g in range(count):
        total += (subset >> g & 1) * by_group[g]
    return total


cdef inline bint _is_large_enough(
    const Problem* p, const Node* node, Py_ssize_t left_rows, double left_share
) noexcept nogil:
    return (
        min(left_rows, node.size - left_rows) >= p.min_samples_leaf
        and min(left_share, node.total[p.weight_slot] - left_share) >= least_share(p, node)
    )
