cdef class Loss:
    cdef readonly Py_ssize_t n_scores  # for each row
    cdef readonly double max_curvature  # a bound on the second derivative, or infinity

    # For `size` rows: a value each, and n_scores slopes and curvatures each.
    cdef void expand(
        self, Py_ssize_t size, const double* z, const double* y,
        double* value, double* slope, double* curvature,
    ) noexcept nogil

    # The slopes of one row, in place of its scores. Only losses of bounded curvature have it.
    cdef void to_slopes(self, double* z, double y) noexcept nogil
