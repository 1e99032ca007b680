from libc.stdint cimport int32_t, int64_t

from sklin._kernels.linear.matrix cimport Matrix


cdef class Compressed(Matrix):
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] indices
    cdef const float[::1] singles
    cdef const double[::1] doubles
    cdef bint single
