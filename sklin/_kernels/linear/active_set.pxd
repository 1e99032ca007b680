cdef enum State:
    IDLE
    ACTIVE
    DEPENDENT  # on the active columns, so it cannot join them


cdef class ActiveSet:
    cdef object supplier
    cdef const double[:, ::1] rows  # of the Gram matrix, or None if the supplier multiplies
    cdef const Py_ssize_t[::1] slots  # each column's place in `rows`, or −1
    cdef const double[::1] norms
    cdef double[:, ::1] factor
    cdef double[:, ::1] solutions  # two vectors on the active columns, and room for two more
    cdef double[:, ::1] products  # their products with the Gram matrix
    cdef double[::1] lone_row  # for want of `rows`
    cdef double[::1] urgency  # how soon each column may be wanted
    cdef Py_ssize_t[::1] members
    cdef unsigned char[::1] states
    cdef Py_ssize_t size, capacity, n_columns, work
    cdef double dependence, pivot
    cdef readonly double least_pivot

    cdef void clear(self) noexcept nogil
    cdef int can_add(self, Py_ssize_t j) except -1 nogil
    cdef void add(self, Py_ssize_t j) noexcept nogil
    cdef void drop(self, Py_ssize_t position) noexcept nogil
    cdef void forward(self, double* v) noexcept nogil
    cdef void backward(self, double* v) noexcept nogil
    cdef void solve(self, double* v) noexcept nogil
    cdef int multiply(self, Py_ssize_t n_vectors) except -1 nogil
    cdef double rounding(self, double target_norm) noexcept nogil
