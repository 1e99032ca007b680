# What the kernels that grow a binary tree share.
#
# The rows of a node occupy a range of *positions*, and splitting it moves those of the left child
# before those of the right. Targets and weights move with their rows, so a node reads one
# compact range of memory, and threads in different subtrees share no cache line.
#
# Split search adds up *tallies*: a row count, a weight unless all are equal, and a sum for each
# *channel* (an output, or a class). A node's weights and targets are first scaled and rounded to
# whole numbers whose total is below 2⁵². That loses no more than adding them up would, and makes
# every sum exact: it does not depend on the order of the rows, on the layout of a feature or on
# the threads, and one side of a split is exactly the node less the other.

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef enum Criterion:
    GINI
    ENTROPY
    SQUARED
    POISSON
    QUANTILE

# How a node finds the order of a feature's values.
cdef enum Layout:
    DIRECT  # it reads them from X
    LISTED  # it inherits a sorted `Segment`
    COUNTED  # it tallies their codes in a histogram, until it is so small that a list is quicker

# A row in a sorted list: the rank of its value in the high half, its position in the low half.
ctypedef uint64_t Entry

cdef enum:
    ABOVE = 0x40000000  # added to the ranks of values above the column's usual one
    MISSING = 0x7FFFFFFF  # the rank of NaN

# A node's rows in the order of one feature. Rows that hold the feature's usual value may be left
# out; they then belong between the ranks below ABOVE and the others.
cdef struct Segment:
    Entry* entries
    int32_t length
    int32_t feature

cdef enum Type:
    FLOAT64
    FLOAT32
    INT64
    INT32

# A feature's values in X.
cdef struct Vector:
    const char* data
    Py_ssize_t stride
    Type type

cdef struct Column:
    Layout layout
    bint nominal
    int32_t slot  # which column of `Table.codes` is a counted feature's
    double usual
    const double* values  # by rank or code; if NULL, values are read from X
    Vector vector

cdef struct Table:
    Py_ssize_t n_rows, n_features
    Column* columns
    const int64_t* column_starts  # NULL, or with `row_indices` the structure of a CSC matrix
    const int32_t* row_indices
    Py_ssize_t n_direct, n_counted
    Py_ssize_t most_levels  # of any nominal feature
    const uint16_t* codes  # a row of `n_counted` for each row of X
    const int32_t* counted_features
    const Py_ssize_t* first_bin  # of each counted feature, whose last bin is for NaN

# Arrays by position. Those marked "each" have `n_outputs` values a row.
cdef struct Rows:
    int32_t* source  # the row of X; it rises within a node
    uint32_t* position  # the inverse, for a sparse X that is read directly
    double* y  # each: the target, or output × n_classes + class
    double* weight  # NULL if all are one
    double* share  # the weight as a whole number
    double* amount  # each: what the row adds to its channel
    int32_t* channel  # each
    double* ranked_share  # each: see quantiles.pyx
    uint32_t* move  # the row's side during a split, then its old position xor its new one

cdef struct Problem:
    Table table
    Rows rows
    Criterion criterion
    double quantile
    double loss_factor  # absolute error is twice the pinball loss of the median
    Py_ssize_t n_outputs
    Py_ssize_t n_classes  # the most of any output; zero in regression
    Py_ssize_t weight_slot  # in a tally: 1, or 0 if the count serves as the weight
    Py_ssize_t longest_tally
    bint whole_weights
    double total_weight
    const double* entropy_terms  # c log c for each possible weight c, or NULL
    bint random_cuts
    Py_ssize_t max_features, max_depth, min_samples_split, min_samples_leaf
    double min_weight_leaf, min_impurity_decrease
    const int8_t* monotonic  # NULL, or -1, 0 or 1 for each feature

# share = weight × weight_factor and amount = share × (y − centre) × factor, both rounded.
cdef struct Scale:
    double weight_factor, centre, factor
    Py_ssize_t channels
    Py_ssize_t tally_length

# A split is named by its feature, an arrangement of the rows, and how many of them go left.
# For numbers the arrangement is 1 if missing values come first, else 0; see also subsets.pyx.
cdef struct Split:
    double score  # negative if there is no split
    uint64_t priority  # among equal scores, the lowest wins
    int32_t feature, arrangement, n_left

# What remains of a node when the tree is finished.
cdef struct Record:
    Record* children  # two in a row, or NULL
    double threshold, impurity, weight
    double value  # of the only output or the second class
    double* values  # of several outputs in regression
    int32_t* levels  # NULL, or their number followed by pairs of code and side
    int32_t feature, start, size, number
    int8_t missing_side
    int8_t saw_missing, tie_branch

# Memory for the lists of counted features, which a subtree shares.
cdef struct Block:
    Py_ssize_t users

# A node that may yet be split.
cdef struct Node:
    Py_ssize_t start, size, depth
    uint64_t seed
    double lower, upper  # the bounds that monotonic constraints put on its value
    Record* record
    Scale scale
    bint has_parents_scale, has_parents_histogram
    double* total  # its tally
    Segment* segments  # by rising feature; those that are constant here are left out
    Py_ssize_t n_segments
    double* histogram  # a tally for each bin, or NULL
    Block* block
    Split split

cdef struct Span:
    int32_t end, feature, arrangement

# Splits that wait to be scored together. Slot j of candidate k's left tally is
# tallies[j × pitch + k], and there is room for one more than the capacity.
cdef struct Candidates:
    Py_ssize_t count, capacity, pitch, n_spans
    double* tallies
    double* scores
    Span* spans

# The levels of a nominal feature that occur in a node, with NaN last.
cdef struct Groups:
    Py_ssize_t count
    double* level
    double* tallies
    double* key
    Py_ssize_t* first  # each group's bin, or its first entry and then the number of entries
    const Entry* entries  # NULL if the groups are bins
    Entry* order
    uint32_t* side

# One thread's scratch memory.
cdef struct Workspace:
    const Problem* problem
    Py_ssize_t work  # since the last look for Ctrl-C
    Split best
    Candidates candidates
    Groups groups
    double* running  # a tally
    double* missing  # a tally
    double* summary  # for each class its weight, or for each output its value and its centre
    int32_t* channel_of  # by class
    int32_t* deck  # the features, for drawing
    int32_t* draws
    Py_ssize_t* by_bin
    double* values  # these have room for all rows
    Entry* sorted
    Entry* spare
    Entry* whole
    uint32_t* places
    int32_t* links  # two a row
    double* quantiles  # two a row


cdef inline Entry make_entry(uint64_t rank, uint64_t position) noexcept nogil:
    return rank << 32 | position


cdef inline uint32_t rank_of(Entry entry) noexcept nogil:
    return entry >> 32


cdef inline uint32_t position_of(Entry entry) noexcept nogil:
    return <uint32_t>entry


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline double rounded(double value) noexcept nogil:
    """The nearest whole number, for values within ±2⁵¹: adding 1.5 × 2⁵² leaves no fraction."""
    return (value + 6755399441055744.0) - 6755399441055744.0


cdef inline double halfway(double low, double high) noexcept nogil:
    """A threshold between two values: the middle, unless that rounds to the higher."""
    cdef double middle = low / 2 + high / 2
    return middle if low <= middle < high or high == INFINITY else low


cdef inline double cell(Vector vector, Py_ssize_t index) noexcept nogil:
    """The index is a row of a dense X, or counts the values that a sparse one stores."""
    cdef const char* address = vector.data + index * vector.stride
    if vector.type == FLOAT64:
        return (<const double*>address)[0]
    if vector.type == FLOAT32:
        return (<const float*>address)[0]
    return (<const int64_t*>address)[0] if vector.type == INT64 else (<const int32_t*>address)[0]


cdef inline Py_ssize_t count_below(
    const Entry* entries, Py_ssize_t length, uint32_t rank
) noexcept nogil:
    """How many entries have a rank below `rank`."""
    cdef Py_ssize_t middle, low = 0, high = length
    if length == 0 or rank_of(entries[length - 1]) < rank:
        return length
    if rank_of(entries[0]) >= rank:
        return 0
    while low < high:
        middle = (low + high) >> 1
        if rank_of(entries[middle]) < rank:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline bint is_constant(const Segment* segment, Py_ssize_t size) noexcept nogil:
    if segment.length < size:
        return segment.length == 0
    return rank_of(segment.entries[0]) == rank_of(segment.entries[size - 1])


cdef inline (Py_ssize_t, Py_ssize_t) share_of(
    const Segment* segments, Py_ssize_t count, Py_ssize_t part, Py_ssize_t parts,
    Py_ssize_t overhead,
) noexcept nogil:
    """One of `parts` ranges of about equal work. A segment costs its length plus `overhead`."""
    cdef Py_ssize_t i, owner, first = 0, last = 0, total = 1, done = 0
    if parts == 1:
        return 0, count
    for i in range(count):
        total += segments[i].length + overhead * (segments[i].length > 0)
    for i in range(count):
        owner = (done + segments[i].length // 2) * parts
        first += owner < total * part
        last += owner < total * (part + 1)
        done += segments[i].length + overhead * (segments[i].length > 0)
    return first, last
