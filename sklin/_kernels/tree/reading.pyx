"""Features that a node reads straight from X, dense or CSC."""

from libc.stdint cimport int32_t, int64_t, uint32_t

from sklin._kernels.tree.structures cimport Node, Table, Vector, Workspace, cell

cdef enum:
    LOOKUP_COST = 16  # of finding one row in a sparse column, in values passed over


cdef double read_cell(const Table* table, int32_t row, int32_t feature) noexcept nogil:
    cdef Vector vector = table.columns[feature].vector
    if not table.column_starts:
        return cell(vector, row)
    cdef int64_t middle, low = table.column_starts[feature], high = table.column_starts[feature + 1]
    if low == high:
        return 0
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if table.row_indices[middle] <= row else (low, middle)
    return cell(vector, low) if table.row_indices[low] == row else 0


cdef Py_ssize_t read_feature(Workspace* w, const Node* node, int32_t feature) noexcept nogil:
    """Copy a feature's values in the node to `w.values`, and return their number.

    The zeros of a sparse X are left out, and `w.places` gets the positions of the others.
    """
    cdef const Table* table = &w.problem.table
    cdef Vector vector = table.columns[feature].vector
    cdef const int32_t* rows = w.problem.rows.source + node.start
    cdef double* values = w.values
    cdef Py_ssize_t i, count = 0
    if not table.column_starts:
        for i in range(node.size):
            values[i] = cell(vector, rows[i])
        return node.size
    cdef int64_t first = table.column_starts[feature], last = table.column_starts[feature + 1]
    cdef uint32_t position, start = node.start, size = node.size
    if LOOKUP_COST * node.size < last - first:
        for i in range(node.size):
            values[count], w.places[count] = read_cell(table, rows[i], feature), start + i
            count += values[count] != 0
        return count
    # Other threads may be moving the other rows, but never into this node's range.
    cdef const uint32_t* positions = w.problem.rows.position
    for i in range(first, last):
        position = positions[table.row_indices[i]]
        if position - start < size:
            values[count], w.places[count] = cell(vector, i), position
            count += values[count] != 0
    return count
