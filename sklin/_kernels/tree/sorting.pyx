"""A stable radix sort of doubles, which also ranks them."""

from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from sklin._kernels.tree.structures cimport (
    MISSING, Entry, bits_of, make_entry, position_of, rank_of,
)

cdef enum:
    FEW = 40  # up to here, comparing all pairs beats clearing the counters
    MANY = 1024  # from here, wide digits repay their counters
    NARROW = 8
    WIDE = 11
    PASSES = 3


cdef Py_ssize_t sort_values(
    const double* values, Py_ssize_t size, Entry* entries, Entry* spare
) noexcept nogil:
    """List the indices of `values` in rising order with NaN last, and return how many are not NaN.

    A value's rank is the number of smaller ones.
    """
    cdef Py_ssize_t i, known = 0, missing = 0
    for i in range(size):
        entries[known] = i
        known += values[i] == values[i]
    if known < size:
        for i in range(size):
            if values[i] != values[i]:
                entries[known + missing] = make_entry(MISSING, i)
                missing += 1
    _sort(values, entries, known, spare, 0)
    return known


cdef inline int64_t _key(double value) noexcept nogil:
    """An integer in the same order as the value, with the same trailing zeros."""
    cdef int64_t bits = <int64_t>bits_of(value), sign = bits >> 63
    return ((bits & INT64_MAX) ^ sign) - sign


cdef inline int _bit_length(uint64_t bits) noexcept nogil:
    cdef int step = 32, length = 0
    while step:
        if bits >> step:
            bits >>= step
            length += step
        step >>= 1
    return length + <int>bits


cdef void _sort(
    const double* values, Entry* entries, Py_ssize_t size, Entry* spare, uint32_t first_rank
) noexcept nogil:
    """Sort by the leading bits that differ, and then again each run that agrees in those."""
    if size <= FEW:
        _sort_few(values, entries, size, first_rank)
        return
    cdef Py_ssize_t i, start
    cdef int64_t key, low = INT64_MAX, high = INT64_MIN
    cdef uint64_t used = 0
    for i in range(size):
        key = _key(values[position_of(entries[i])])
        low, high = min(low, key), max(high, key)
        used |= <uint64_t>key
    cdef int digit = WIDE if size >= MANY else NARROW
    cdef int length = _bit_length(<uint64_t>high - <uint64_t>low)
    cdef int zeros = min(_bit_length(~used & (used - 1)), length, 63)
    cdef int shift = max(zeros, length - min(PASSES * digit, 32))
    for i in range(size):
        key = _key(values[position_of(entries[i])])
        entries[i] = make_entry((<uint64_t>key - <uint64_t>low) >> shift, position_of(entries[i]))
    cdef const Entry* ordered = _radix_passes(entries, spare, size, digit, length - shift)

    cdef uint32_t prefix = rank_of(ordered[0]), rank = first_rank
    if shift == zeros:
        for i in range(size):
            rank = rank if rank_of(ordered[i]) == prefix else first_rank + <uint32_t>i
            prefix = rank_of(ordered[i])
            entries[i] = make_entry(rank, position_of(ordered[i]))
        return
    i = 0
    while i < size:
        start, prefix = i, rank_of(ordered[i])
        while i < size and rank_of(ordered[i]) == prefix:
            entries[i] = make_entry(first_rank + start, position_of(ordered[i]))
            i += 1
        if i - start > 1 and not _are_equal(values, entries + start, i - start):
            _sort(values, entries + start, i - start, spare + start, first_rank + start)


cdef inline bint _are_equal(
    const double* values, const Entry* entries, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(1, size):
        if values[position_of(entries[i])] != values[position_of(entries[0])]:
            return False
    return True


cdef const Entry* _radix_passes(
    Entry* source, Entry* target, Py_ssize_t size, int digit, int length
) noexcept nogil:
    """Sort by ranks of `length` bits, lowest digit first. Return the buffer with the result."""
    cdef uint32_t counts[PASSES][1 << WIDE]
    cdef uint32_t* next_place
    cdef uint32_t rank, total, mask = (1 << digit) - 1
    cdef Py_ssize_t i
    cdef int d, shift, passes = (length + digit - 1) // digit
    cdef Entry entry
    if passes == 0:
        return source
    for d in range(PASSES):
        memset(counts[d], 0, sizeof(uint32_t) << digit)
    for i in range(size):
        rank = rank_of(source[i])
        counts[0][rank & mask] += 1
        counts[1][rank >> digit & mask] += 1
        counts[2][rank >> 2 * digit] += 1
    for d in range(passes):
        next_place, shift, total = counts[d], 32 + d * digit, 0
        if next_place[source[0] >> shift & mask] == size:
            continue
        for i in range(mask + 1):
            next_place[i], total = total, total + next_place[i]
        for i in range(size):
            entry = source[i]
            total = next_place[entry >> shift & mask]
            next_place[entry >> shift & mask] = total + 1
            target[total] = entry
        source, target = target, source
    return source


cdef void _sort_few(
    const double* values, Entry* entries, Py_ssize_t size, uint32_t first_rank
) noexcept nogil:
    """Count the smaller values for each one: more comparisons, but in vectors and unbranched."""
    cdef double own[FEW]
    cdef Entry given[FEW]
    cdef unsigned char placed[FEW]
    cdef Py_ssize_t i, j, smaller
    memcpy(given, entries, size * sizeof(Entry))
    memset(placed, 0, FEW)
    for i in range(size):
        own[i] = values[position_of(given[i])]
    for i in range(size):
        smaller = 0
        for j in range(size):
            smaller += own[j] < own[i]
        entries[smaller + placed[smaller]] = make_entry(first_rank + smaller, position_of(given[i]))
        placed[smaller] += 1
