"""A float32 or float64 array in C or Fortran order, read in place with a shift off each column."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cython cimport floating
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from sklin._kernels.common.hints cimport prefetch
from sklin._kernels.linear.blas cimport gemm
from sklin._kernels.linear.matrix cimport Matrix, Row
from sklin._kernels.linear.thin_product cimport LANES, Tile, add_eight_products, add_four_products
from sklin._kernels.linear.vectors cimport axpy, dot

cdef enum:
    TILE = 32768  # values in a block that is converted for BLAS: half of a usual L2 cache
    THIN_TILE = 4096  # the same for a product with a few vectors


cdef struct Part:
    const char* values
    const double* shifts  # along a row, or NULL
    double shift  # of a column


cdef inline Part _part(Dense X, Py_ssize_t line, Py_ssize_t first) noexcept nogil:
    """A line from its entry `first` on."""
    cdef Part part
    part.values = Dense.at(X, line, first) if X.by_rows else Dense.at(X, first, line)
    part.shifts, part.shift = NULL, 0
    if X.shift and X.by_rows:
        part.shifts = X.shift + first
    elif X.shift:
        part.shift = X.shift[line]
    return part


cdef inline double _dot(
    const floating* x, const double* shifts, double shift, const double* v, Py_ssize_t size
) noexcept nogil:
    return dot(x, shifts, v, size) if shifts else dot(x, shift, v, size)


cdef inline void _axpy(
    double a, const floating* x, const double* shifts, double shift, double* v, Py_ssize_t size
) noexcept nogil:
    if shifts:
        axpy(a, x, shifts, v, size)
    else:
        axpy(a, x, shift, v, size)


cdef inline void _column_axpy(
    double a, const floating* x, double shift, const double* weight, double* v, Py_ssize_t size,
    const floating* upcoming,
) noexcept nogil:
    """x was just read for a dot product, so memory would idle if it fetched nothing else."""
    cdef double terms[16]
    cdef Py_ssize_t i, lane
    for i in range(0, size - 15, 16):
        prefetch(upcoming + i)
        prefetch(upcoming + i + 8)
        if weight:
            for lane in range(16):
                terms[lane] = v[i + lane] + a * weight[i + lane] * (x[i + lane] - shift)
        else:
            for lane in range(16):
                terms[lane] = v[i + lane] + a * (x[i + lane] - shift)
        for lane in range(16):
            v[i + lane] = terms[lane]
    for i in range(size & ~15, size):
        v[i] += a * (weight[i] if weight else 1) * (x[i] - shift)


cdef inline void _load(
    const floating* x, const double* shifts, double shift, const Py_ssize_t* picks,
    Py_ssize_t size, double* out,
) noexcept nogil:
    cdef Py_ssize_t i
    if picks:
        for i in range(size):
            out[i] = x[picks[i]] - (shifts[picks[i]] if shifts else shift)
    else:
        for i in range(size):
            out[i] = x[i] - (shifts[i] if shifts else shift)


cdef inline void _add_rows(
    const double* source, Py_ssize_t source_step, double* target, Py_ssize_t target_step,
    Py_ssize_t n_rows, Py_ssize_t size,
) noexcept nogil:
    cdef Py_ssize_t i, j
    if size == LANES:
        for i in range(n_rows):
            axpy(1.0, source + i * source_step, <double>0, target + i * target_step, LANES)
        return
    for j in range(size):
        for i in range(n_rows):
            target[i * target_step + j] += source[i * source_step + j]


cdef class Dense(Matrix):
    """X − shift, for an X whose rows or whose columns are contiguous."""

    def __init__(self, X, shift):
        cdef Py_buffer view
        cdef const double[::1] shifts
        PyObject_GetBuffer(X, &view, PyBUF_STRIDES)
        self.data = <const char*>view.buf
        self.n_rows, self.n_columns = view.shape[0], view.shape[1]
        self.row_bytes, self.column_bytes = view.strides[0], view.strides[1]
        self.single = view.itemsize == 4
        self.by_rows = not (
            self.row_bytes == view.itemsize and self.column_bytes >= self.n_rows * view.itemsize
        )
        PyBuffer_Release(&view)
        self.owners = X, shift
        if shift is not None:
            shifts = shift
            self.shift = &shifts[0]

    cdef const char* at(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        return self.data + i * self.row_bytes + j * self.column_bytes

    cdef double dot_part(
        self, Py_ssize_t line, Py_ssize_t first, Py_ssize_t size, const double* v
    ) noexcept nogil:
        """The product of v with `size` entries of a line."""
        cdef Part x = _part(self, line, first)
        if self.single:
            return _dot(<const float*>x.values, x.shifts, x.shift, v, size)
        return _dot(<const double*>x.values, x.shifts, x.shift, v, size)

    cdef void axpy_part(
        self, Py_ssize_t line, Py_ssize_t first, Py_ssize_t size, double a, double* v
    ) noexcept nogil:
        cdef Part x = _part(self, line, first)
        if self.single:
            _axpy(a, <const float*>x.values, x.shifts, x.shift, v, size)
        else:
            _axpy(a, <const double*>x.values, x.shifts, x.shift, v, size)

    cdef void load_line(
        self, Py_ssize_t line, Py_ssize_t first, const Py_ssize_t* picks, Py_ssize_t size,
        double* out,
    ) noexcept nogil:
        """Copy `size` entries of a line: consecutive from `first`, or those at `first + picks`."""
        cdef Part x = _part(self, line, first)
        if self.single:
            _load(<const float*>x.values, x.shifts, x.shift, picks, size, out)
        else:
            _load(<const double*>x.values, x.shifts, x.shift, picks, size, out)

    cdef int times(
        self, Py_ssize_t start, Py_ssize_t stop, const double* v, Py_ssize_t k, double* out
    ) except -1 nogil:
        cdef Py_ssize_t i
        if k == 1 and self.by_rows:
            for i in range(start, stop):
                out[i - start] = Dense.dot_part(self, i, 0, self.n_columns, v)
            return 0
        memset(out, 0, (stop - start) * k * sizeof(double))
        if k > 1:
            return self.tiled_product(False, start, stop, v, k, out)
        for i in range(self.n_columns):
            Dense.axpy_part(self, i, start, stop - start, v[i], out)
        return 0

    cdef int add_transposed(
        self, Py_ssize_t start, Py_ssize_t stop, const double* u, Py_ssize_t k, double* out
    ) except -1 nogil:
        cdef Py_ssize_t i
        if k > 1:
            return self.tiled_product(True, start, stop, u, k, out)
        if self.by_rows:
            for i in range(start, stop):
                Dense.axpy_part(self, i, 0, self.n_columns, u[i - start], out)
        else:
            for i in range(self.n_columns):
                out[i] += Dense.dot_part(self, i, start, stop - start, u)
        return 0

    cdef int tiled_product(
        self, bint transposed, Py_ssize_t start, Py_ssize_t stop, const double* v, Py_ssize_t k,
        double* out,
    ) except -1 nogil:
        """Add Xv or Xᵀv to `out`, one tile at a time, converted and shifted first if need be.

        A few vectors are copied into groups of LANES, padded with zeros. More go to BLAS.
        """
        cdef bint thin = k <= 2 * LANES
        cdef bint along = self.by_rows != transposed  # whether sums run along the lines
        cdef Py_ssize_t n_lines = stop - start if self.by_rows else self.n_columns
        cdef Py_ssize_t length = self.n_columns if self.by_rows else stop - start
        cdef Py_ssize_t line_step = (self.row_bytes if self.by_rows else self.column_bytes) // 8
        cdef bint in_place = length <= line_step < 1 << 30 and not (self.single or self.shift)
        cdef Py_ssize_t n_inner = length if along else n_lines
        cdef Py_ssize_t n_outer = n_lines if along else length
        cdef Py_ssize_t width = min(length, 256)
        cdef Py_ssize_t height = (THIN_TILE if thin else TILE) // width
        cdef Py_ssize_t padded = (k + LANES - 1) // LANES * LANES if thin else 0
        cdef Py_ssize_t packed_size = padded * (n_inner + n_outer)
        cdef double* tile = <double*>malloc((height * width + packed_size) * sizeof(double))
        if not tile:
            raise MemoryError
        cdef double* packed_v = tile + height * width
        cdef double* packed_out = packed_v + padded * n_inner
        cdef Py_ssize_t line = 0, first, lines, size, step, i, t, inner_at, outer_at
        cdef Py_ssize_t line_0 = start if self.by_rows else 0, first_0 = start - line_0
        cdef Tile x
        if thin:
            memset(packed_v, 0, packed_size * sizeof(double))
            for t in range(0, k, 8):
                _add_rows(v + t, k, packed_v + t * n_inner, LANES, n_inner, min(k - t, LANES))
        while line < n_lines:
            lines, first = min(height, n_lines - line), 0
            while first < length:
                size = min(width, length - first)
                if in_place:
                    x.values = <const double*>_part(self, line_0 + line, first_0 + first).values
                    step = line_step
                    x.ahead = size if width < length else lines * step
                else:
                    x.values, step, x.ahead = tile, size, 0
                    for i in range(lines):
                        Dense.load_line(
                            self, line_0 + line + i, first_0 + first, NULL, size, tile + i * size
                        )
                if along:
                    x.inner, x.inner_step, x.outer, x.outer_step = size, 1, lines, step
                    inner_at, outer_at = first, line
                else:
                    x.inner, x.inner_step, x.outer, x.outer_step = lines, step, size, 1
                    inner_at, outer_at = line, first
                for t in range(0, padded, 8):
                    (add_eight_products if k - t > 4 else add_four_products)(
                        &x,
                        packed_v + t * n_inner + inner_at * LANES,
                        packed_out + t * n_outer + outer_at * LANES,
                    )
                if not thin:
                    gemm(
                        False, not along, k, x.outer, x.inner,
                        v + inner_at * k, k, x.values, step, 1, out + outer_at * k, k,
                    )
                first += size
            line += lines
        for t in range(0, padded, 8):
            _add_rows(packed_out + t * n_outer, LANES, out + t, k, n_outer, min(k - t, LANES))
        free(tile)
        return 0

    cdef Row row(self, Py_ssize_t i, double* scratch) noexcept nogil:
        cdef Py_ssize_t j
        if not self.by_rows:
            for j in range(self.n_columns):
                Dense.load_line(self, j, i, NULL, 1, scratch + j)
        elif self.single or self.shift:
            Dense.load_line(self, i, 0, NULL, self.n_columns, scratch)
        else:
            return Row(self.n_columns, <const double*>Dense.at(self, i, 0), NULL)
        return Row(self.n_columns, scratch, NULL)

    cdef void prefetch_row(self, Py_ssize_t i, Py_ssize_t later) noexcept nogil:
        cdef Py_ssize_t offset
        if self.by_rows:
            for offset in range(0, min(self.n_columns * self.column_bytes + 56, 2048), 64):
                prefetch(Dense.at(self, i, 0) + offset)

    cdef Py_ssize_t line_size(self, Py_ssize_t i) noexcept nogil:
        return self.n_columns if self.by_rows else self.n_rows

    cdef double line_dot(self, Py_ssize_t i, const double* v) noexcept nogil:
        return Dense.dot_part(self, i, 0, Dense.line_size(self, i), v)

    cdef void line_axpy(
        self, Py_ssize_t i, double a, const double* weight, double* v, Py_ssize_t upcoming
    ) noexcept nogil:
        """For columns alone, which is all that coordinate descent needs."""
        cdef Part x = _part(self, i, 0)
        cdef const char* ahead = Dense.at(self, 0, upcoming)
        cdef Py_ssize_t n = self.n_rows
        if self.single:
            _column_axpy(a, <const float*>x.values, x.shift, weight, v, n, <const float*>ahead)
        else:
            _column_axpy(a, <const double*>x.values, x.shift, weight, v, n, <const double*>ahead)
