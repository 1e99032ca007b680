from sklin._kernels.linear.quadratic cimport Quadratic


cdef class Iterate:
    cdef Quadratic quadratic
    cdef Py_ssize_t n_blocks, n_tasks, n_values, n_state, n_active
    cdef bint positive, scalar
    cdef const Py_ssize_t[::1] starts  # of each block's features; None if each is its own block
    cdef const double[::1] l1_factors, l2_factors
    cdef double[::1] memory
    cdef double[:, ::1] block_grams  # for each feature, its products with those of its block
    cdef double* l1  # by block
    cdef double* l2
    cdef double* curvature  # by feature
    cdef double* norms
    cdef double* w  # by feature, then task
    cdef double* scratch
    cdef double* saved  # a snapshot
    cdef Py_ssize_t* active  # blocks that the last `measure` found non-zero or wanting to be
    cdef double largest_scale
    cdef Py_ssize_t work, unchecked_work

    # What the last `measure` found.
    cdef double objective, gap, strong_gap

    cdef Py_ssize_t first(self, Py_ssize_t block) noexcept nogil
    cdef void set_strengths(self, double l1, double l2) noexcept nogil
    cdef int spend(self, Py_ssize_t work) except -1 nogil
    cdef int restart(self) except -1 nogil
    cdef int move(self, const double* target) except -1 nogil
    cdef double value(self, const double* w) noexcept nogil
    cdef void take_snapshot(self, double* snapshot) noexcept nogil
    cdef void restore(self, const double* snapshot) noexcept nogil
    cdef int try_point(
        self, const double* trial, const double* nearby, double allowance
    ) except -1 nogil
    cdef double sweep(self) except -1 nogil
    cdef void pull_within(
        self, Py_ssize_t start, Py_ssize_t size, const double* at_w
    ) noexcept nogil
    cdef void shrink_block(self, Py_ssize_t block) noexcept nogil
    cdef double update_block(self, Py_ssize_t block) noexcept nogil
    cdef int measure(self) except -1 nogil
    cdef void bound_curvature(self) noexcept nogil
