"""Features as sorted lists: how a node gets them, scans them and hands them to its children."""

from libc.math cimport NAN
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.tree.reading cimport read_cell, read_feature
from sklin._kernels.tree.scoring cimport close_span, make_room, offer_tally
from sklin._kernels.tree.sorting cimport sort_values
from sklin._kernels.tree.structures cimport (
    ABOVE, DIRECT, MISSING, Candidates, Column, Entry, Node, Problem, Segment, Workspace,
    count_below, is_constant, make_entry, position_of, rank_of,
)

cdef enum:
    USUAL = ABOVE - 1  # the rank that `all_entries` gives the usual value


cdef Py_ssize_t offer_plain_segments(
    Workspace* w, const Node* node, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """`offer_segment` for a run of short numeric lists without gaps or NaN. Return where it ends.

    Most nodes have a handful of rows, where a list's overhead costs more than its scan.
    """
    cdef const Problem* p = w.problem
    cdef Candidates* candidates = &w.candidates
    cdef Py_ssize_t end, size = node.size, pitch = candidates.pitch
    cdef const double* share = p.rows.share
    cdef const double* amount = p.rows.amount
    cdef const Entry* entries
    cdef double* tallies
    cdef double running[3]
    cdef uint32_t rank
    if node.scale.channels != 1 or 2 * size > candidates.capacity:
        return first
    while first < last:
        entries = node.segments[first].entries
        if node.segments[first].length < size or rank_of(entries[size - 1]) == MISSING:
            break
        if p.table.columns[node.segments[first].feature].nominal:
            break
        make_room(w, node, size)
        running[0] = running[1] = running[2] = 0
        tallies, rank = candidates.tallies + candidates.count, rank_of(entries[0])
        if share:
            end = _walk_sums(entries, size, 1, rank, share, amount, running, tallies, pitch)
        else:
            end = _walk_sums(entries, size, 1, rank, NULL, amount, running, tallies, pitch)
        close_span(candidates, candidates.count + end, node.segments[first].feature, 0)
        first += 1
    return first


cdef void offer_segment(Workspace* w, const Node* node, const Segment* segment) noexcept nogil:
    """Queue a cut between each two distinct values, with the missing rows on either side.

    The cuts below the usual value add rows to an empty left side, and those above it take rows
    from a full one, so the rows that hold it are never visited.
    """
    cdef const Entry* entries = segment.entries
    cdef Py_ssize_t j, length = node.scale.tally_length
    cdef Py_ssize_t known = count_below(entries, segment.length, MISSING), below = known
    cdef bint has_gap = segment.length < node.size, has_missing = known < segment.length
    cdef int32_t first
    if has_gap:
        below = count_below(entries, known, ABOVE)
    if has_missing:
        tally_entries(w.problem, node, entries + known, segment.length - known, w.missing)
    for first in range(1 + has_missing):
        if below:
            for j in range(length):
                w.running[j] = w.missing[j] if first else 0
            _walk(w, node, entries, below, 1, segment.feature, first)
            if has_gap or has_missing > first:
                offer_tally(w, node, w.running, segment.feature, first)
        if has_gap:
            for j in range(length):
                w.running[j] = node.total[j] - (w.missing[j] if has_missing > first else 0)
            if has_missing > first:
                offer_tally(w, node, w.running, segment.feature, first)
            if known > below:
                _walk(w, node, entries + known - 1, known - below, -1, segment.feature, first)
                offer_tally(w, node, w.running, segment.feature, first)


cdef inline void _walk(
    Workspace* w, const Node* node, const Entry* entries, Py_ssize_t count, Py_ssize_t step,
    int32_t feature, int32_t arrangement,
) noexcept nogil:
    """Add (step 1) or remove (step -1) rows in `w.running`, which is queued at each new rank."""
    cdef const Problem* p = w.problem
    cdef Py_ssize_t take, end, pitch = w.candidates.pitch
    cdef uint32_t rank = rank_of(entries[0])
    cdef const double* share = p.rows.share
    cdef const double* amount = p.rows.amount
    cdef double* tallies
    while count:
        take = make_room(w, node, count)
        tallies = w.candidates.tallies + w.candidates.count
        if node.scale.channels > 1:
            end = _walk_channels(p, node, entries, take, step, rank, w.running, tallies, pitch)
        elif share:
            end = _walk_sums(entries, take, step, rank, share, amount, w.running, tallies, pitch)
        else:
            end = _walk_sums(entries, take, step, rank, NULL, amount, w.running, tallies, pitch)
        close_span(&w.candidates, w.candidates.count + end, feature, arrangement)
        rank = rank_of(entries[(take - 1) * step])
        entries, count = entries + take * step, count - take


cdef inline Py_ssize_t _walk_sums(
    const Entry* entries, Py_ssize_t count, Py_ssize_t step, uint32_t rank, const double* first,
    const double* last, double* running, double* tallies, Py_ssize_t pitch,
) noexcept nogil:
    """Running sums of ones, `first` and `last`, of which either may be NULL.

    They are written before every row, and kept by moving on if the row has a new rank.
    """
    cdef Py_ssize_t k = 0, last_slot = 2 if first else 1
    cdef double sign = step, rows = running[0]
    cdef double first_sum = running[1] if first else 0, last_sum = running[last_slot] if last else 0
    cdef double* first_sums = tallies + pitch
    cdef double* last_sums = tallies + last_slot * pitch
    cdef Entry entry
    for _ in range(count):
        entry = entries[0]
        entries += step
        tallies[k] = rows
        rows += sign
        if first:
            first_sums[k] = first_sum
            first_sum += sign * first[position_of(entry)]
        if last:
            last_sums[k] = last_sum
            last_sum += sign * last[position_of(entry)]
        k += rank_of(entry) != rank
        rank = rank_of(entry)
    running[0] = rows
    if first:
        running[1] = first_sum
    if last:
        running[last_slot] = last_sum
    return k


cdef Py_ssize_t _walk_channels(
    const Problem* p, const Node* node, const Entry* entries, Py_ssize_t count, Py_ssize_t step,
    uint32_t rank, double* running, double* tallies, Py_ssize_t pitch,
) noexcept nogil:
    """Sum the rows between cuts, and then the sums, so that a row touches only its channels."""
    cdef Py_ssize_t i, c, o, k, place, outputs = p.n_outputs
    cdef Py_ssize_t end = _walk_sums(
        entries, count, step, rank, NULL, p.rows.share, running, tallies, pitch
    )
    cdef const int32_t* channel = p.rows.channel
    cdef const double* amount = p.rows.amount
    cdef uint32_t previous
    cdef Entry entry
    tallies += (p.weight_slot + 1) * pitch
    running += p.weight_slot + 1
    for c in range(node.scale.channels):
        memset(tallies + c * pitch, 0, (end + 1) * sizeof(double))
    for o in range(outputs):
        k, previous = 0, rank
        for i in range(count):
            entry = entries[i * step]
            k += rank_of(entry) != previous
            previous, place = rank_of(entry), position_of(entry) * outputs + o
            tallies[channel[place] * pitch + k] += amount[place]
    for c in range(0, node.scale.channels, 4):
        _accumulate(tallies + c * pitch, pitch, end + 1, running + c, node.scale.channels - c, step)
    return end


cdef inline void _accumulate(
    double* rows, Py_ssize_t pitch, Py_ssize_t size, double* running, Py_ssize_t n_rows, double sign
) noexcept nogil:
    """Running sums along four rows at once, as each waits on its last; the last row may repeat."""
    cdef double* row[4]
    cdef double totals[4]
    cdef Py_ssize_t k, lane
    for lane in range(4):
        row[lane] = rows + min(lane, n_rows - 1) * pitch
        totals[lane] = running[min(lane, n_rows - 1)]
    for k in range(size):
        for lane in range(4):
            totals[lane] += sign * row[lane][k]
        for lane in range(4):
            row[lane][k] = totals[lane]
    for lane in range(min(4, n_rows)):
        running[lane] = totals[lane]


cdef void tally_entries(
    const Problem* p, const Node* node, const Entry* entries, Py_ssize_t length, double* tally
) noexcept nogil:
    cdef Py_ssize_t i, k, position, outputs = p.n_outputs
    cdef double* sums = tally + p.weight_slot + 1
    cdef double share = 0, amount = 0
    memset(tally, 0, node.scale.tally_length * sizeof(double))
    for i in range(length):
        position = position_of(entries[i])
        if p.weight_slot:
            share += p.rows.share[position]
        if node.scale.channels == 1:
            amount += p.rows.amount[position]
        elif node.scale.channels:
            for k in range(position * outputs, (position + 1) * outputs):
                sums[p.rows.channel[k]] += p.rows.amount[k]
    tally[p.weight_slot] = share
    tally[0] = length
    if node.scale.channels == 1:
        sums[0] = amount


cdef Segment segment_of(Workspace* w, const Node* node, int32_t feature) noexcept nogil:
    """A feature's list in the node, which is empty if the feature is constant there."""
    cdef Py_ssize_t i, index, middle, low = 0, high = node.n_segments
    cdef Segment segment = Segment(w.sorted, 0, feature)
    cdef Entry* entries = w.sorted
    cdef uint32_t rank
    if w.problem.table.columns[feature].layout == DIRECT:
        segment.length = read_feature(w, node, feature)
        sort_values(w.values, segment.length, entries, w.spare)
        if segment.length == node.size:
            for i in range(node.size):
                entries[i] += node.start
        else:
            for i in range(segment.length):
                index = position_of(entries[i])
                rank = rank_of(entries[i]) | ABOVE * (w.values[index] > 0)
                entries[i] = make_entry(rank, w.places[index])
        return Segment(NULL, 0, feature) if is_constant(&segment, node.size) else segment
    while low < high:
        middle = (low + high) >> 1
        if node.segments[middle].feature < feature:
            low = middle + 1
        else:
            high = middle
    if low < node.n_segments and node.segments[low].feature == feature:
        return node.segments[low]
    return Segment(NULL, 0, feature)


cdef const Entry* all_entries(
    Workspace* w, const Node* node, const Segment* segment
) noexcept nogil:
    """A segment's entries with the rows of the usual value put in, which may be in `w.whole`."""
    if segment.length == node.size:
        return segment.entries
    cdef Py_ssize_t i, below = count_below(segment.entries, segment.length, ABOVE), end = below
    cdef char* listed = <char*>w.spare
    memset(listed, 0, node.size)
    for i in range(segment.length):
        listed[position_of(segment.entries[i]) - node.start] = 1
    memcpy(w.whole, segment.entries, below * sizeof(Entry))
    for i in range(node.size):
        w.whole[end] = make_entry(USUAL, node.start + i)
        end += not listed[i]
    memcpy(w.whole + end, segment.entries + below, (segment.length - below) * sizeof(Entry))
    return w.whole


cdef double value_of(const Problem* p, int32_t feature, Entry entry) noexcept nogil:
    cdef const Column* column = &p.table.columns[feature]
    if rank_of(entry) == MISSING:
        return NAN
    if rank_of(entry) == USUAL:
        return column.usual
    if column.values:
        return column.values[rank_of(entry) & (ABOVE - 1)]
    return read_cell(&p.table, p.rows.source[position_of(entry)], feature)


cdef int partition_segments(
    Workspace* w, const Node* node, Node* left, Node* right, Py_ssize_t first, Py_ssize_t last
) except -1 nogil:
    """Divide a range of the node's lists, in place and in order, once its rows have moved.

    A child that is a leaf is NULL. Each entry is written to both sides, and only its own side
    moves on, which needs no branch.
    """
    cdef const uint32_t* moves = w.problem.rows.move
    cdef Py_ssize_t s, i, n_left, n_right
    cdef uint32_t boundary = node.start + node.split.n_left
    cdef Segment segment
    cdef Entry* entries
    cdef Entry* spare = w.spare
    cdef Node* only = left if left else right
    cdef Entry entry
    for s in range(first, last):
        segment = node.segments[s]
        entries, n_left, n_right = segment.entries, 0, 0
        if left and right:
            for i in range(segment.length):
                entry = entries[i]
                entry ^= moves[position_of(entry)]
                entries[n_left] = spare[n_right] = entry
                n_left += position_of(entry) < boundary
                n_right += position_of(entry) >= boundary
            memcpy(entries + n_left, spare, n_right * sizeof(Entry))
            left.segments[s] = Segment(entries, n_left, segment.feature)
            right.segments[s] = Segment(entries + n_left, n_right, segment.feature)
        else:
            only.segments[s] = Segment(entries, _keep(segment, moves, only), segment.feature)
        count_work(&w.work, segment.length)
    return 0


cdef inline Py_ssize_t _keep(
    Segment segment, const uint32_t* moves, const Node* child
) noexcept nogil:
    cdef Entry* entries = segment.entries
    cdef Py_ssize_t i, kept = 0
    cdef uint32_t start = child.start, size = child.size
    cdef Entry entry
    for i in range(segment.length):
        entry = entries[i]
        entries[kept] = entry = entry ^ moves[position_of(entry)]
        kept += position_of(entry) - start < size
    return kept
