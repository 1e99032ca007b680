cdef class Quadratic:
    cdef readonly Py_ssize_t size, n_tasks
    cdef const double[::1] square_norms
    cdef double target_squares
    cdef double[:, ::1] state  # one row a task
    cdef Py_ssize_t upcoming  # a hint: the feature that will be visited next

    cdef void clear(self) noexcept nogil  # to the state of zero coefficients
    cdef double pull(self, Py_ssize_t j, Py_ssize_t task) noexcept nogil  # minus the gradient
    cdef void step(self, Py_ssize_t j, Py_ssize_t task, double change) noexcept nogil
    cdef Py_ssize_t step_cost(self, Py_ssize_t j) noexcept nogil
    cdef double residual_squares(self, const double* w) noexcept nogil


cdef class GramQuadratic(Quadratic):
    cdef const double[:, ::1] gram
    cdef const double[:, :] correlation
