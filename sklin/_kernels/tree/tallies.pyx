"""The table of a feature's values against the classes in a node, as a list of its filled cells.

A member's key is its rank followed by the bits of its label. Keys are counted in bins, or sorted
where bins would be too many. Either way a cell adds up its members in their order.
"""

cimport cython
from libc.stdint cimport uint32_t, uint64_t

from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.members cimport Member
from sklin._kernels.tree.sorting cimport sort_values
from sklin._kernels.tree.structures cimport Entry, bits_of, from_bits, position_of

import numpy as np

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define sklin_lowest_bit(word) __builtin_ctzll(word)
    #else
    #include <intrin.h>
    static int sklin_lowest_bit(unsigned long long word) {
        unsigned long bit;
        _BitScanForward64(&bit, word);
        return (int)bit;
    }
    #endif
    """
    int lowest_bit "sklin_lowest_bit"(uint64_t word) noexcept nogil

cdef enum:
    MOST_BINS = 1 << 20  # more would leave the cache
    MOST_BINS_A_MEMBER = 512


@cython.final
cdef class Tally:
    """Scratch memory for nodes of up to `most_members`. Bins are empty between calls."""

    def __init__(self, Py_ssize_t most_members, Py_ssize_t most_ranks, Py_ssize_t n_classes):
        self.label_bits = int(n_classes - 1).bit_length()
        cdef Py_ssize_t n_bins = min(most_ranks << self.label_bits, MOST_BINS)
        cdef double[::1] zeros = np.zeros(n_bins + n_bins // 64 + 1)
        self.zeros, self.bins, self.marks = zeros, &zeros[0], <uint64_t*>&zeros[n_bins]
        self.arena = Arena()
        self.cells = <Cell*>self.arena.take((most_members + 1) * sizeof(Cell))
        self.keys = <double*>self.arena.take(most_members * sizeof(double))
        self.order = <Entry*>self.arena.take(2 * most_members * sizeof(Entry))

    cdef void take(
        self, const uint32_t* ranks, Py_ssize_t missing_rank, const Member* members, Py_ssize_t size
    ) noexcept nogil:
        """Fill `cells`, given the feature's rank in each row."""
        cdef Py_ssize_t n_bins = (missing_rank + 1) << self.label_bits
        if n_bins > min(MOST_BINS, MOST_BINS_A_MEMBER * size):
            self.n_cells = _by_sorting(self, ranks, members, size)
        elif n_bins > size:
            self.n_cells = _by_marked_bins(self, ranks, members, size, n_bins)
        else:
            self.n_cells = _by_all_bins(self, ranks, members, size, n_bins)


cdef inline uint64_t _key(const uint32_t* ranks, const Member* member, int bits) noexcept nogil:
    return <uint64_t>ranks[member.row] << bits | <uint32_t>member.label


cdef inline Cell _cell(uint64_t key, int bits, double weight) noexcept nogil:
    return Cell(key >> bits, key & ((<uint64_t>1 << bits) - 1), weight)


cdef Py_ssize_t _by_all_bins(
    Tally tally, const uint32_t* ranks, const Member* members, Py_ssize_t size, Py_ssize_t n_bins
) noexcept nogil:
    cdef double* bins = tally.bins
    cdef Cell* cells = tally.cells
    cdef int bits = tally.label_bits
    cdef Py_ssize_t i, count = 0
    for i in range(size):
        bins[_key(ranks, members + i, bits)] += members[i].weight
    for i in range(n_bins):
        cells[count] = _cell(i, bits, bins[i])
        count += bits_of(bins[i]) != 0
        bins[i] = 0
    return count


cdef Py_ssize_t _by_marked_bins(
    Tally tally, const uint32_t* ranks, const Member* members, Py_ssize_t size, Py_ssize_t n_bins
) noexcept nogil:
    """A bit marks each bin that is used, so that empty ones are passed 64 at a time."""
    cdef double* bins = tally.bins
    cdef uint64_t* marks = tally.marks
    cdef Cell* cells = tally.cells
    cdef int bits = tally.label_bits
    cdef Py_ssize_t i, count = 0
    cdef uint64_t key, word
    for i in range(size):
        key = _key(ranks, members + i, bits)
        bins[key] += members[i].weight
        marks[key >> 6] |= <uint64_t>1 << (key & 63)
    for i in range((n_bins + 63) >> 6):
        word, marks[i] = marks[i], 0
        while word:
            key = 64 * i + lowest_bit(word)
            cells[count] = _cell(key, bits, bins[key])
            bins[key], count = 0, count + 1
            word &= word - 1
    return count


cdef Py_ssize_t _by_sorting(
    Tally tally, const uint32_t* ranks, const Member* members, Py_ssize_t size
) noexcept nogil:
    """A key goes in the last bits of the number one, where the radix sort finds it compact."""
    cdef uint64_t key, one = bits_of(1), previous = one
    cdef double* keys = tally.keys
    cdef Cell* cells = tally.cells
    cdef int bits = tally.label_bits
    cdef Py_ssize_t i, position, last = -1
    cdef double weight = 0
    for i in range(size):
        keys[i] = from_bits(one | _key(ranks, members + i, bits))
    sort_values(keys, size, tally.order, tally.order + size)
    for i in range(size):
        position = position_of(tally.order[i])
        key = bits_of(keys[position]) ^ one
        weight = members[position].weight + (key == previous) * weight
        last += key != previous
        cells[last], previous = _cell(key, bits, weight), key
    return last + 1
