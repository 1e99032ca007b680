from sklin._kernels.linear.quadratic cimport GramQuadratic


cdef int newton_on_support(
    GramQuadratic quadratic, const double* l1, const double* l2, bint positive, double* w
) except -1 nogil
