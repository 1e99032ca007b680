from sklin._kernels.linear.losses cimport Loss
from sklin._kernels.linear.matrix cimport Matrix


cdef class Rows:
    cdef Matrix X
    cdef Loss loss
    cdef const double[::1] y, weight
    cdef const double[:, ::1] offset
    cdef bint intercept
    cdef Py_ssize_t block

    cdef int scores(
        self, Py_ssize_t start, Py_ssize_t size, const double* coef, double* z
    ) except -1 nogil
    cdef int add_transposed(
        self, Py_ssize_t start, Py_ssize_t size, const double* u, double* out
    ) except -1 nogil
