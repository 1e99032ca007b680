cdef enum:
    LANES = 8


cdef struct Tile:
    const double* values
    Py_ssize_t outer, outer_step  # over the results
    Py_ssize_t inner, inner_step  # over the terms of each
    Py_ssize_t ahead  # from this tile to the next


cdef void add_eight_products(const Tile* x, const double* v, double* out) noexcept nogil
cdef void add_four_products(const Tile* x, const double* v, double* out) noexcept nogil
