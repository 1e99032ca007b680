"""The exact minimum over the non-zero coefficients, which ends what descent does slowly.

While signs hold, the elastic net is a quadratic with Hessian AᵀA + l2. A Newton step goes to its
minimum, or stops where a coefficient reaches zero; that one is dropped, and the step goes on.
"""

from libc.math cimport copysign
from libc.stdlib cimport free, malloc
from libc.string cimport memmove
from scipy.linalg.cython_lapack cimport dpotrs

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.linear.blas cimport cholesky
from sklin._kernels.linear.downdate cimport drop_from_factor
from sklin._kernels.linear.quadratic cimport GramQuadratic

# Added to the diagonal, relatively. Dependent columns then send the step along their null space
# until one of them drops out, and the step still lowers the objective.
cdef double DAMPING = 1e-12


cdef int newton_on_support(
    GramQuadratic quadratic, const double* l1, const double* l2, bint positive, double* w
) except -1 nogil:
    """Move w, for which the quadratic's state stands, and leave that state as it was."""
    cdef int size = 0, stride, one = 1, info = 0
    cdef Py_ssize_t a, b, j, blocking, work = 0
    cdef double reach
    for j in range(quadratic.size):
        size += w[j] != 0
    if not size:
        return 0
    stride = size
    cdef double* factor = <double*>malloc((size + <Py_ssize_t>3) * size * sizeof(double))
    if not factor:
        raise MemoryError
    cdef double* slope = factor + <Py_ssize_t>size * size
    cdef double* direction = slope + size
    cdef Py_ssize_t* support = <Py_ssize_t*>(direction + size)
    try:
        a = 0
        for j in range(quadratic.size):
            if w[j] != 0:
                support[a] = j
                slope[a] = quadratic.state[0, j] - l2[j] * w[j] - copysign(l1[j], w[j])
                a += 1
        for a in range(size):
            j = support[a]
            for b in range(a + 1, size):
                factor[a * stride + b] = quadratic.gram[j, support[b]]
            factor[a * stride + a] = quadratic.gram[j, j] * (1 + DAMPING) + l2[j]
        if not cholesky(factor, size):
            return 0
        while size:
            memmove(direction, slope, size * sizeof(double))
            dpotrs("L", &size, &one, factor, &stride, direction, &size, &info)
            reach, blocking = 1, -1
            for a in range(size):
                j = support[a]
                if (positive or l1[j] > 0) and (w[j] + reach * direction[a]) / w[j] <= 0:
                    reach, blocking = -w[j] / direction[a], a
            for a in range(size):
                j = support[a]
                w[j] += reach * direction[a]
                if positive and w[j] < 0:
                    w[j] = 0
                slope[a] *= 1 - reach
            if blocking < 0:
                break
            w[support[blocking]] = 0
            drop_from_factor(factor, size, stride, blocking)
            size -= 1
            for a in range(blocking, size):
                support[a], slope[a] = support[a + 1], slope[a + 1]
            count_work(&work, <Py_ssize_t>size * size)
    finally:
        free(factor)
    return 0
