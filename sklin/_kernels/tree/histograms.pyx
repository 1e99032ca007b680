"""Features as histograms: a tally for each bin, or for each value of a few-valued feature."""

from libc.stdint cimport int32_t, uint16_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from sklin._kernels.common.hints cimport prefetch
from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.tree.arena cimport allocate
from sklin._kernels.tree.scoring cimport close_span, make_room
from sklin._kernels.tree.structures cimport (
    MISSING, Block, Entry, Node, Problem, Segment, Table, Workspace, bits_of, is_constant,
    make_entry, position_of,
)

cdef enum:
    CACHED_DOUBLES = 32768  # how much of a histogram one pass over the rows fills
    ROWS_A_STRETCH = 16384
    AHEAD = 12


cdef int count_rows(Workspace* w, Node* node, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    """Fill the node's histogram for a range of the counted features."""
    cdef const Py_ssize_t* first_bin = w.problem.table.first_bin
    cdef Py_ssize_t stop, start, size, length = node.scale.tally_length
    while first < last:
        stop = first + 1
        while stop < last and (first_bin[stop + 1] - first_bin[first]) * length <= CACHED_DOUBLES:
            stop += 1
        memset(
            node.histogram + first_bin[first] * length, 0,
            (first_bin[stop] - first_bin[first]) * length * sizeof(double),
        )
        start = node.start
        while start < node.start + node.size:
            size = min(ROWS_A_STRETCH, node.start + node.size - start)
            _add_rows(w.problem, node, start, size, first, stop)
            count_work(&w.work, size * (stop - first))
            start += size
        first = stop
    return 0


cdef void _add_rows(
    const Problem* p, const Node* node, Py_ssize_t start, Py_ssize_t size,
    Py_ssize_t first, Py_ssize_t last,
) noexcept nogil:
    cdef const Py_ssize_t* first_bin = p.table.first_bin
    cdef const int32_t* source = p.rows.source
    cdef Py_ssize_t i, j, k, slot, width = p.table.n_counted, length = node.scale.tally_length
    cdef Py_ssize_t weight_slot = p.weight_slot, outputs = p.n_outputs
    cdef const uint16_t* codes
    cdef double* histogram = node.histogram
    cdef double* tally
    cdef double amount, share
    for i in range(start, start + size):
        if i + AHEAD < start + size:
            codes = p.table.codes + source[i + AHEAD] * width
            prefetch(codes + first)
            prefetch(codes + last - 1)
        codes = p.table.codes + source[i] * width
        if length == 2:
            amount = p.rows.amount[i]
            for j in range(first, last):
                tally = histogram + 2 * (first_bin[j] + codes[j])
                tally[0] += 1
                tally[1] += amount
            continue
        share = p.rows.share[i] if weight_slot else 0
        for k in range(i * outputs, (i + 1) * outputs):
            amount = p.rows.amount[k]
            slot = weight_slot + 1 + (p.rows.channel[k] if node.scale.channels > 1 else 0)
            for j in range(first, last):
                tally = histogram + length * (first_bin[j] + codes[j])
                if k == i * outputs:
                    tally[0] += 1
                    if weight_slot:
                        tally[1] += share
                tally[slot] += amount


cdef int count_children(
    Workspace* w, Node* left, Node* right, Py_ssize_t first, Py_ssize_t last
) except -1 nogil:
    """Fill the children's histograms. One that took over its parent's subtracts its sibling's."""
    cdef Py_ssize_t i, length
    cdef const Py_ssize_t* first_bin = w.problem.table.first_bin
    if left and left.has_parents_histogram:
        left, right = right, left
    if left:
        count_rows(w, left, first, last)
    if right and not right.has_parents_histogram:
        count_rows(w, right, first, last)
    elif right:
        length = right.scale.tally_length
        for i in range(first_bin[first] * length, first_bin[last] * length):
            right.histogram[i] -= left.histogram[i]
    return 0


cdef void offer_histogram(Workspace* w, const Node* node, int32_t feature) noexcept nogil:
    """Queue a cut after each bin that holds rows, with the missing rows on either side."""
    cdef const double* bins
    cdef Py_ssize_t n_bins, length = node.scale.tally_length
    bins, n_bins = bins_of(w.problem, node, feature)
    cdef const double* missing = bins + n_bins * length
    while n_bins and bins[(n_bins - 1) * length] == 0:
        n_bins -= 1
    if n_bins == 0:
        return
    memset(w.running, 0, length * sizeof(double))
    _walk(w, node, bins, n_bins - (missing[0] == 0), feature, 0)
    if missing[0]:
        memcpy(w.running, missing, length * sizeof(double))
        _walk(w, node, bins, n_bins - 1, feature, 1)


cdef void _walk(
    Workspace* w, const Node* node, const double* bins, Py_ssize_t count, int32_t feature,
    int32_t arrangement,
) noexcept nogil:
    """Add bins to `w.running`, two slots of the tally at a time."""
    cdef Py_ssize_t b, j, other, take, k = 0, length = node.scale.tally_length
    cdef double first, second
    cdef double* firsts
    cdef double* seconds
    while count:
        take = make_room(w, node, count)
        for j in range(0, length, 2):
            other, k = min(j + 1, length - 1), w.candidates.count
            first, second = w.running[j], w.running[other]
            firsts = w.candidates.tallies + j * w.candidates.pitch
            seconds = w.candidates.tallies + other * w.candidates.pitch
            for b in range(take):
                first += bins[b * length + j]
                second += bins[b * length + other]
                firsts[k], seconds[k] = first, second
                k += bits_of(bins[b * length]) != 0
            w.running[j], w.running[other] = first, second
        close_span(&w.candidates, k, feature, arrangement)
        bins, count = bins + take * length, count - take


cdef int list_if_small(Workspace* w, Node* node) except -1 nogil:
    """Turn a histogram into sorted lists once visiting its bins costs more than its rows would.

    The whole subtree must then stay with one thread, which counts the users of their memory.
    """
    cdef const Table* table = &w.problem.table
    if (
        not node.histogram
        or node.depth + 2 >= w.problem.max_depth
        or node.size * table.n_counted > table.first_bin[table.n_counted] * node.scale.tally_length
    ):
        return 0
    node.block = <Block*>allocate(sizeof(Block) + node.size * table.n_counted * sizeof(Entry))
    node.block.users = 1
    cdef Entry* entries = <Entry*>(node.block + 1)
    _counting_sort(w, node, entries)

    cdef Segment* merged = <Segment*>allocate((node.n_segments + table.n_counted) * sizeof(Segment))
    cdef Py_ssize_t slot, feature, taken = 0, count = 0
    for slot in range(table.n_counted):
        feature = table.counted_features[slot]
        while taken < node.n_segments and node.segments[taken].feature < feature:
            merged[count] = node.segments[taken]
            count, taken = count + 1, taken + 1
        merged[count] = Segment(entries + slot * node.size, node.size, feature)
        count += not is_constant(&merged[count], node.size)
    memcpy(merged + count, node.segments + taken, (node.n_segments - taken) * sizeof(Segment))
    free(node.segments)
    free(node.histogram)
    node.segments, node.n_segments, node.histogram = merged, count + node.n_segments - taken, NULL
    return 0


cdef void _counting_sort(Workspace* w, const Node* node, Entry* entries) noexcept nogil:
    cdef const Table* table = &w.problem.table
    cdef const Py_ssize_t* first_bin = table.first_bin
    cdef Py_ssize_t* next_place = w.by_bin
    cdef Py_ssize_t b, i, j, place = 0, width = table.n_counted, length = node.scale.tally_length
    cdef const int32_t* source = w.problem.rows.source
    cdef const uint16_t* codes
    for b in range(first_bin[width]):
        next_place[b] = place
        place += <Py_ssize_t>node.histogram[b * length]
    for i in range(node.start, node.start + node.size):
        codes = table.codes + source[i] * width
        for j in range(width):
            b = first_bin[j] + codes[j]
            place = next_place[b]
            next_place[b] = place + 1
            entries[place] = make_entry(codes[j], i)
    for j in range(width):
        b = first_bin[j + 1] - 1
        for place in range(next_place[b] - <Py_ssize_t>node.histogram[b * length], next_place[b]):
            entries[place] = make_entry(MISSING, position_of(entries[place]))
