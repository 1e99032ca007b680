"""X arranged for split search, with each feature in the layout that suits its values.

A dense X is prepared in four steps, of which threads can share all but the second: `survey`,
`reserve`, `encode` and `sort`. A sparse one needs `copy_sparse` and `sort`, or `use_sparse`.
"""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cython cimport floating
from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.sorting cimport sort_values
from sklin._kernels.tree.structures cimport (
    ABOVE, COUNTED, DIRECT, FLOAT64, LISTED, Column, Entry, Layout, Segment, Table, Vector,
    bits_of, cell, make_entry, position_of, rank_of, share_of,
)

import numpy as np

TYPES = tuple(map(np.dtype, (np.float64, np.float32, np.int64, np.int32)))  # as in `Type`

cdef enum:
    # X is read in tiles, so that neither C nor Fortran order wastes cache lines.
    TILE_COLUMNS = 8
    TILE_ROWS = 256
    STRIP_ROWS = 64
    PROBES = 32

# The distinct values of a column, found through a hash table of their labels.
cdef struct Census:
    Py_ssize_t count, limit
    int shift
    uint16_t* slots  # a label plus one, or zero
    double* seen  # by label


cdef class TrainingTable:
    """Some rising `rows` of X, which is an array or a list of columns of the `TYPES`.

    `n_levels` is positive for nominal features, which hold codes.

    A feature that mostly holds one value lists its other rows. The rest are read when a node
    needs them if `on_demand`; else they are counted if they have at most `most_distinct` values.
    """

    def __init__(
        self, X, rows, const Py_ssize_t[::1] n_levels, bint on_demand, Py_ssize_t most_distinct
    ):
        cdef const int32_t[::1] source = rows
        cdef Py_ssize_t j, n_features = n_levels.shape[0]
        self.X, self.rows, self.source, self.arena = X, rows, &source[0], Arena()
        self.table.n_rows, self.table.n_features = source.shape[0], n_features
        self.table.columns = <Column*>self.arena.take(n_features * sizeof(Column))
        self.segments = <Segment*>self.arena.take(n_features * sizeof(Segment))
        self.most_distinct = 0 if on_demand else most_distinct
        cdef Vector nowhere = Vector(NULL, 0, FLOAT64)
        cdef Layout layout = DIRECT if on_demand else LISTED
        for j in range(n_features):
            self.table.columns[j] = Column(layout, n_levels[j] > 0, 0, NAN, NULL, nowhere)
            self.segments[j] = Segment(NULL, 0, j)
            self.table.most_levels = max(self.table.most_levels, n_levels[j])
        if X is not None:
            _point_at(&self.table, X)
        if self.most_distinct:
            self.labels = np.empty((n_features, source.shape[0]), np.uint16)
            self.recodings = [None] * n_features

    def survey(self, Py_ssize_t first, Py_ssize_t last):
        """Choose the layout of a range of features, and the length of their lists."""
        cdef double tile[TILE_COLUMNS][TILE_ROWS]
        cdef Py_ssize_t features[TILE_COLUMNS]
        cdef Census census[TILE_COLUMNS]
        cdef Py_ssize_t c, j, start, size, width, work = 0, n = self.table.n_rows
        cdef Column* column
        cdef bint open_question
        cdef Arena scratch = Arena()
        for c in range(min(TILE_COLUMNS, last - first)):
            _allocate_census(&census[c], self.most_distinct, scratch)
        with nogil:
            while first < last:
                width = min(TILE_COLUMNS, last - first)
                open_question = self.most_distinct > 0
                for c in range(width):
                    j = features[c] = first + c
                    column = &self.table.columns[j]
                    self.guess_usual(j)
                    if column.usual == column.usual:
                        open_question = True
                    elif self.most_distinct:
                        column.layout, census[c].count = COUNTED, 0
                        memset(census[c].slots, 0, sizeof(uint16_t) << (64 - census[c].shift))
                start = 0
                while start < n and open_question:
                    size, open_question = min(TILE_ROWS, n - start), False
                    _read_tile(&self.table, self.source + start, size, features, width, tile[0])
                    for c in range(width):
                        j, column = features[c], &self.table.columns[features[c]]
                        if column.usual == column.usual:
                            self.segments[j].length += _count_unusual(tile[c], size, column.usual)
                            open_question = True
                        elif column.layout == COUNTED:
                            if _take_census(&census[c], tile[c], size, &self.labels[j, start]):
                                open_question = True
                            else:
                                column.layout = LISTED
                    start += size
                    count_work(&work, size * width)
                for c in range(width):
                    j, column = features[c], &self.table.columns[features[c]]
                    if column.layout == COUNTED:
                        with gil:
                            self.keep_census(j, census[c].seen, census[c].count)
                    elif 2 * self.segments[j].length > n:
                        column.usual = NAN
                    elif column.usual == column.usual:
                        column.layout = LISTED
                    if column.layout != LISTED or column.usual != column.usual:
                        self.segments[j].length = n if column.layout == LISTED else 0
                first += width

    cdef void guess_usual(self, Py_ssize_t feature) noexcept nogil:
        """Look for a value that three in four of a few rows hold (Boyer and Moore's vote)."""
        cdef double probes[PROBES]
        cdef Vector vector = self.table.columns[feature].vector
        cdef double leader = 0
        cdef Py_ssize_t i, lead = 0
        for i in range(PROBES):
            probes[i] = cell(vector, self.source[i * self.table.n_rows // PROBES])
            leader = leader if lead else probes[i]
            lead += 1 if probes[i] == leader else -1
        if 4 * _count_unusual(probes, PROBES, leader) <= PROBES and fabs(leader) < INFINITY:
            self.table.columns[feature].usual = leader

    cdef int keep_census(self, Py_ssize_t feature, const double* seen, Py_ssize_t count) except -1:
        """Give each distinct value its place in the order as a code, and NaN the code after."""
        cdef Entry[::1] order = np.empty(2 * count, np.uint64)
        cdef uint16_t[::1] code_of = np.empty(count, np.uint16)
        cdef double* values = <double*>self.arena.take(count * sizeof(double))
        cdef Py_ssize_t code, known = sort_values(seen, count, &order[0], &order[count])
        for code in range(count):
            code_of[position_of(order[code])] = code
            values[code] = seen[position_of(order[code])]
            self.has_infinity |= fabs(values[code]) == INFINITY
        self.table.columns[feature].values = values
        self.recodings[feature] = code_of, known + 1
        return 0

    def reserve(self):
        """Allocate the lists and codes. Return the numbers of counted features and of entries."""
        cdef Py_ssize_t j, slot, n_entries = 0
        cdef Column* column
        cdef const uint16_t[::1] code_of
        counted = []
        for j in range(self.table.n_features):
            column = &self.table.columns[j]
            n_entries += self.segments[j].length
            self.table.n_direct += column.layout == DIRECT
            if column.layout == COUNTED:
                counted.append(j)
            elif column.usual == column.usual:
                column.values = <double*>self.arena.take(self.segments[j].length * sizeof(double))
        cdef Entry* entries = <Entry*>self.arena.take(n_entries * sizeof(Entry))
        for j in range(self.table.n_features):
            self.segments[j].entries = entries
            entries += self.segments[j].length
        if counted:
            self.index_counted(counted, [self.recodings[j][1] for j in counted])
            self.table.codes = <uint16_t*>self.arena.take(
                (self.source[self.table.n_rows - 1] + 1) * len(counted) * sizeof(uint16_t)
            )
            self.recoding = <const uint16_t**>self.arena.take(len(counted) * sizeof(void*))
            for slot, j in enumerate(counted):
                code_of = self.recodings[j][0]
                self.recoding[slot] = &code_of[0]
        return len(counted), n_entries

    cdef int index_counted(self, features, n_bins) except -1:
        cdef Py_ssize_t slot, count = len(features)
        cdef int32_t* counted = <int32_t*>self.arena.take(count * sizeof(int32_t))
        cdef Py_ssize_t* first_bin = <Py_ssize_t*>self.arena.take((count + 1) * sizeof(Py_ssize_t))
        first_bin[0] = 0
        for slot in range(count):
            counted[slot], first_bin[slot + 1] = features[slot], first_bin[slot] + n_bins[slot]
            self.table.columns[counted[slot]].slot = slot
        self.table.n_counted, self.table.counted_features = count, counted
        self.table.first_bin = first_bin
        return 0

    def encode(self, Py_ssize_t first, Py_ssize_t last):
        """Write the codes of a range of the rows."""
        cdef Py_ssize_t i, slot, stop, width = self.table.n_counted, work = 0
        cdef const uint16_t* labels
        cdef const uint16_t* code_of
        cdef uint16_t* codes
        with nogil:
            while first < last:
                stop = min(first + TILE_ROWS, last)
                for slot in range(width):
                    labels = &self.labels[self.table.counted_features[slot], 0]
                    code_of, codes = self.recoding[slot], <uint16_t*>self.table.codes + slot
                    for i in range(first, stop):
                        codes[self.source[i] * width] = code_of[labels[i]]
                count_work(&work, TILE_ROWS * width)
                first = stop

    def forget_survey(self):
        self.labels = self.recodings = None

    def use_bins(self, codes, n_bins):
        """Take bin numbers as the values of all features. A feature's last bin is for NaN."""
        cdef const uint16_t[:, ::1] view = codes
        cdef Py_ssize_t j, most = max(n_bins)
        cdef double* numbers = <double*>self.arena.take(most * sizeof(double))
        for j in range(most):
            numbers[j] = j
        for j in range(self.table.n_features):
            self.table.columns[j].layout, self.table.columns[j].values = COUNTED, numbers
        self.X, self.table.codes = codes, &view[0, 0]
        self.index_counted(range(self.table.n_features), n_bins)

    def use_sparse(self, starts, indices, data):
        """Let nodes read a CSC matrix whose rows are the table's."""
        cdef const int64_t[::1] column_starts = starts
        cdef const int32_t[::1] row_indices = indices
        cdef Py_ssize_t j
        self.X, self.has_infinity = (starts, indices, data), np.isinf(data).any()
        cdef Vector vector = _vector(data)
        self.table.column_starts, self.table.row_indices = &column_starts[0], &row_indices[0]
        self.table.n_direct = self.table.n_features
        for j in range(self.table.n_features):
            self.table.columns[j].layout, self.table.columns[j].usual = DIRECT, 0
            self.table.columns[j].vector = vector

    def copy_sparse(
        self, const int64_t[::1] starts, const int32_t[::1] indices, const floating[::1] data
    ):
        """List the non-zeros of a CSC matrix whose rows are the table's."""
        cdef Py_ssize_t j, k, length
        cdef Entry* entries = <Entry*>self.arena.take(data.shape[0] * sizeof(Entry))
        cdef double* values = <double*>self.arena.take(data.shape[0] * sizeof(double))
        with nogil:
            for j in range(self.table.n_features):
                length = 0
                for k in range(starts[j], starts[j + 1]):
                    entries[length], values[length] = indices[k], data[k]
                    length += data[k] != 0
                self.segments[j].entries, self.segments[j].length = entries, length
                self.table.columns[j].layout = LISTED
                self.table.columns[j].usual, self.table.columns[j].values = 0, values
                entries, values = entries + length, values + length

    def sort(self, Py_ssize_t part, Py_ssize_t parts):
        """Fill and sort one of `parts` shares of the lists."""
        cdef Py_ssize_t features[TILE_COLUMNS]
        cdef Py_ssize_t c, j, width, first, last, longest = 0, work = 0, n = self.table.n_rows
        cdef Py_ssize_t count = self.table.n_features
        cdef bint dense = self.table.columns[0].vector.data != NULL
        first, last = share_of(self.segments, count, part, parts, n // 8 if dense else 0)
        for j in range(first, last):
            longest = max(longest, self.segments[j].length)
        cdef Arena scratch = Arena()
        cdef double* values = <double*>scratch.take(longest * sizeof(double))
        cdef Entry* spare = <Entry*>scratch.take(longest * sizeof(Entry))
        with nogil:
            while first < last:
                width = 0
                while first < last and width < TILE_COLUMNS:
                    features[width] = first
                    width += self.segments[first].length > 0
                    first += 1
                if dense and width:
                    _copy_columns(&self.table, self.source, self.segments, features, width, &work)
                for c in range(width):
                    self.sort_column(features[c], values, spare)
                    count_work(&work, 8 * <Py_ssize_t>self.segments[features[c]].length)

    cdef void sort_column(self, Py_ssize_t feature, double* values, Entry* spare) noexcept nogil:
        """Sort what `_copy_columns` or `copy_sparse` left for a feature."""
        cdef const Column* column = &self.table.columns[feature]
        cdef Entry* entries = self.segments[feature].entries
        cdef Py_ssize_t i, known, length = self.segments[feature].length
        cdef double* by_rank = <double*>column.values
        cdef Entry* positions = <Entry*>by_rank
        memcpy(values, by_rank if by_rank else <double*>entries, length * sizeof(double))
        if by_rank:
            memcpy(positions, entries, length * sizeof(Entry))
        known = sort_values(values, length, entries, spare)
        if known and (
            values[position_of(entries[0])] == -INFINITY
            or values[position_of(entries[known - 1])] == INFINITY
        ):
            self.has_infinity = True
        if by_rank:
            memcpy(spare, positions, length * sizeof(Entry))
            for i in range(length):
                by_rank[i] = values[position_of(entries[i])]
                entries[i] = make_entry(
                    rank_of(entries[i]) | ABOVE * (by_rank[i] > column.usual),
                    spare[position_of(entries[i])],
                )


cdef Vector _vector(array) except *:
    """The first column of an array."""
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES)
    cdef Vector vector = Vector(<const char*>buffer.buf, 0, FLOAT64)
    PyBuffer_Release(&buffer)
    vector.stride, vector.type = array.strides[0], TYPES.index(array.dtype)
    return vector


cdef int _point_at(Table* table, X) except -1:
    cdef Py_ssize_t j, step
    cdef Vector vector
    if isinstance(X, list):
        for j, column in enumerate(X):
            table.columns[j].vector = _vector(column)
    else:
        vector, step = _vector(X), X.strides[1]
        for j in range(table.n_features):
            table.columns[j].vector = Vector(vector.data + j * step, vector.stride, vector.type)
    return 0


cdef void _read_tile(
    const Table* table, const int32_t* rows, Py_ssize_t size,
    const Py_ssize_t* features, Py_ssize_t width, double* tile,
) noexcept nogil:
    """A few rows at a time, whose cache lines then serve all the columns whatever the stride."""
    cdef Py_ssize_t i, c, stop, start = 0
    cdef Vector vector
    while start < size:
        stop = min(start + STRIP_ROWS, size)
        for c in range(width):
            vector = table.columns[features[c]].vector
            for i in range(start, stop):
                tile[c * TILE_ROWS + i] = cell(vector, rows[i])
        start = stop


cdef int _copy_columns(
    const Table* table, const int32_t* rows, const Segment* segments,
    const Py_ssize_t* features, Py_ssize_t width, Py_ssize_t* work,
) except -1 nogil:
    """Put each feature's values where its list will be, or its unusual ones with their rows."""
    cdef double tile[TILE_COLUMNS][TILE_ROWS]
    cdef Py_ssize_t filled[TILE_COLUMNS]
    cdef Py_ssize_t i, c, size, start = 0
    cdef const Column* column
    cdef Entry* entries
    memset(filled, 0, sizeof(filled))
    while start < table.n_rows:
        size = min(TILE_ROWS, table.n_rows - start)
        _read_tile(table, rows + start, size, features, width, tile[0])
        for c in range(width):
            column, entries = &table.columns[features[c]], segments[features[c]].entries
            if not column.values:
                memcpy(entries + start, tile[c], size * sizeof(double))
            elif _count_unusual(tile[c], size, column.usual):
                for i in range(size):
                    if tile[c][i] != column.usual:
                        entries[filled[c]] = start + i
                        (<double*>column.values)[filled[c]] = tile[c][i]
                        filled[c] += 1
        start += size
        count_work(work, size * width)
    return 0


cdef inline Py_ssize_t _count_unusual(
    const double* values, Py_ssize_t size, double usual
) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(size):
        count += values[i] != usual
    return count


cdef int _allocate_census(Census* census, Py_ssize_t limit, Arena arena) except -1:
    census.limit, census.shift = limit, 64 - int(4 * limit + 1).bit_length()
    census.slots = <uint16_t*>arena.take(sizeof(uint16_t) << (64 - census.shift))
    census.seen = <double*>arena.take(limit * sizeof(double))
    return 0


cdef bint _take_census(
    Census* census, const double* values, Py_ssize_t size, uint16_t* labels
) noexcept nogil:
    """Label values in order of appearance. Return false once there are too many."""
    cdef Py_ssize_t i
    cdef int shift = census.shift
    cdef uint64_t bits, slot, mask = (<uint64_t>1 << (64 - shift)) - 1
    cdef uint16_t* slots = census.slots
    cdef double* seen = census.seen
    cdef double value
    for i in range(size):
        value = values[i] + 0.0 if values[i] == values[i] else NAN  # one zero, and one NaN
        bits = bits_of(value)
        slot = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL >> shift
        while slots[slot] and bits_of(seen[slots[slot] - 1]) != bits:
            slot = (slot + 1) & mask
        if not slots[slot]:
            if census.count == census.limit:
                return False
            seen[census.count] = value
            census.count += 1
            slots[slot] = census.count
        labels[i] = slots[slot] - 1
    return True
