# SciPy's BLAS and LAPACK with arguments by value. Matrices are column-major, as in Fortran.

from scipy.linalg.cython_blas cimport dgemm, dsyrk, dtrsm
from scipy.linalg.cython_lapack cimport dpotrf

from sklin._kernels.common.interrupt cimport check_interrupt


cdef inline void gemm(
    bint transpose_a, bint transpose_b, int m, int n, int k,
    const double* a, int lda, const double* b, int ldb, double beta, double* c, int ldc,
) noexcept nogil:
    """c = op(a) op(b) + beta c, where c is m × n and the inner dimension is k."""
    cdef double one = 1
    cdef char* op_a = "T" if transpose_a else "N"
    cdef char* op_b = "T" if transpose_b else "N"
    dgemm(op_a, op_b, &m, &n, &k, &one, <double*>a, &lda, <double*>b, &ldb, &beta, c, &ldc)


cdef inline void syrk(
    bint transpose, int n, int k, const double* a, int lda, double* c, int ldc
) noexcept nogil:
    """Add op(a) op(a)ᵀ to the lower triangle of the n × n matrix c."""
    cdef double one = 1
    cdef char* op = "T" if transpose else "N"
    dsyrk("L", op, &n, &k, &one, <double*>a, &lda, &one, c, &ldc)


cdef inline int cholesky(double* a, int n) except -1 nogil:
    """Factorise the lower triangle in place. Returns whether the matrix was positive definite.

    It goes a panel at a time, so that Ctrl-C need not wait for the whole.
    """
    cdef int done = 0, width, rest, info = 0
    cdef double one = 1, minus_one = -1
    cdef double* below
    while True:
        width = min(n - done, 256)
        rest, below = n - done - width, a + width
        dpotrf("L", &width, a, &n, &info)
        if info or not rest:
            return info == 0
        dtrsm("R", "L", "T", "N", &rest, &width, &one, a, &n, below, &n)
        a = below + <Py_ssize_t>width * n
        dsyrk("L", "N", &rest, &width, &minus_one, below, &n, &one, a, &n)
        done += width
        if rest > 2000:
            check_interrupt()


cdef inline void mirror_lower(double* c, Py_ssize_t n) noexcept nogil:
    """Copy the lower triangle onto the upper, in bands that stay in cache."""
    cdef Py_ssize_t band, i, j
    for band in range(0, n, 16):
        for i in range(band + 1, n):
            for j in range(band, min(band + 16, i)):
                c[i * n + j] = c[j * n + i]
