"""out[a] += Σ_b x[a, b] v[b], where the rows of v and out hold LANES values.

BLAS would repack x first, which takes twice as long as a product with so few vectors. Here four
rows of `out` stay in registers. GCC vectorises this well only when it is compiled on its own.
"""

from sklin._kernels.common.hints cimport prefetch


cdef inline void _add_block(
    Tile x, Py_ssize_t first, const double* v, double* out, Py_ssize_t count, Py_ssize_t lanes
) noexcept nogil:
    cdef double sums[4][LANES]
    cdef const double* values = x.values + first * x.outer_step
    cdef Py_ssize_t a, b, lane
    out += first * LANES
    for a in range(count):
        for lane in range(lanes):
            sums[a][lane] = out[a * LANES + lane]
    for b in range(x.inner):
        # This also keeps GCC from vectorising the wrong loop.
        prefetch(values + x.ahead + (b & 3) * x.outer_step)
        for a in range(count):
            for lane in range(lanes):
                sums[a][lane] += values[a * x.outer_step] * v[lane]
        values += x.inner_step
        v += LANES
    for a in range(count):
        for lane in range(lanes):
            out[a * LANES + lane] = sums[a][lane]


cdef inline void _add_products(
    Tile x, const double* v, double* out, Py_ssize_t lanes
) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(0, x.outer - 3, 4):
        _add_block(x, a, v, out, 4, lanes)
    for a in range(x.outer & ~3, x.outer):
        _add_block(x, a, v, out, 1, lanes)


cdef void add_eight_products(const Tile* x, const double* v, double* out) noexcept nogil:
    _add_products(x[0], v, out, 8)


cdef void add_four_products(const Tile* x, const double* v, double* out) noexcept nogil:
    _add_products(x[0], v, out, 4)
