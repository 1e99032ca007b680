from libc.stdint cimport int32_t


cdef struct Row:
    Py_ssize_t size
    const double* values
    const int32_t* columns  # NULL for a dense row


cdef class Matrix:
    cdef readonly Py_ssize_t n_rows, n_columns

    # Products with rows [start, stop), for k vectors at once. `v` and the output of
    # `add_transposed` are n_columns × k; `u` and the output of `times` are (stop − start) × k.
    # All are in C order.
    cdef int times(
        self, Py_ssize_t start, Py_ssize_t stop, const double* v, Py_ssize_t k, double* out
    ) except -1 nogil
    cdef int add_transposed(
        self, Py_ssize_t start, Py_ssize_t stop, const double* u, Py_ssize_t k, double* out
    ) except -1 nogil

    # One row in float64. `scratch` has room for n_columns values, and is used only if needed.
    cdef Row row(self, Py_ssize_t i, double* scratch) noexcept nogil
    # Ask for row i, and for whatever says where row `later` is, since that is a cache miss too.
    cdef void prefetch_row(self, Py_ssize_t i, Py_ssize_t later) noexcept nogil

    # A line is what is stored contiguously: a column of Fortran order or CSC, or else a row.
    # `line_axpy` adds a · weight ∘ line to v, and takes NULL for weights of one.
    # Meanwhile it may fetch the line `upcoming` into cache.
    cdef Py_ssize_t line_size(self, Py_ssize_t i) noexcept nogil
    cdef double line_dot(self, Py_ssize_t i, const double* v) noexcept nogil
    cdef void line_axpy(
        self, Py_ssize_t i, double a, const double* weight, double* v, Py_ssize_t upcoming
    ) noexcept nogil
