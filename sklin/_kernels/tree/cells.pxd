# Single values of X, for kernels that follow rows down a tree.

from libc.stdint cimport int32_t, int64_t

cdef struct Cells:
    const char* data
    Py_ssize_t row_stride, column_stride
    bint single  # whether the values are float32
    const int64_t* starts  # NULL, or with `indices` the rest of a CSR matrix
    const int32_t* indices


cdef inline object view_cells(Cells* cells, X, tree):
    """Point at an array or a sparse matrix, once it is safe to follow the tree through it.

    The result owns the memory, and must be kept.
    """
    tree._router.ancestry()
    if X.shape[1] != tree.n_features:
        raise ValueError(f"X has {X.shape[1]} features, but the tree has {tree.n_features}.")
    cells.single = X.dtype.itemsize == 4
    if hasattr(X, "strides"):
        cells.data, cells.starts = <const char*><size_t>X.ctypes.data, NULL
        cells.row_stride, cells.column_stride = X.strides
        return X
    X = X.tocsr()
    starts, indices = X.indptr.astype("int64"), X.indices.astype("int32")
    cells.data = <const char*><size_t>X.data.ctypes.data
    cells.starts = <const int64_t*><size_t>starts.ctypes.data
    cells.indices = <const int32_t*><size_t>indices.ctypes.data
    cells.column_stride = X.dtype.itemsize
    return X.data, starts, indices


cdef inline Py_ssize_t find_index(
    const int32_t* indices, Py_ssize_t low, Py_ssize_t high, Py_ssize_t wanted
) noexcept nogil:
    """Where the rising `indices[low:high]` hold `wanted`, or -1."""
    cdef Py_ssize_t middle
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if indices[middle] <= wanted else (low, middle)
    return low if low < high and indices[low] == wanted else -1


cdef inline double stored_value(const Cells* cells, Py_ssize_t offset) noexcept nogil:
    cdef const char* address = cells.data + offset
    return (<const float*>address)[0] if cells.single else (<const double*>address)[0]


cdef inline double value_at(const Cells* cells, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
    if not cells.starts:
        return stored_value(cells, row * cells.row_stride + feature * cells.column_stride)
    cdef Py_ssize_t k = find_index(cells.indices, cells.starts[row], cells.starts[row + 1], feature)
    return stored_value(cells, k * cells.column_stride) if k >= 0 else 0
