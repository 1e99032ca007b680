from sklin._kernels.linear.matrix cimport Matrix


cdef class Dense(Matrix):
    cdef object owners
    cdef const char* data
    cdef Py_ssize_t row_bytes, column_bytes
    cdef const double* shift  # NULL for none
    cdef bint single
    cdef readonly bint by_rows

    cdef const char* at(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil
    cdef double dot_part(
        self, Py_ssize_t line, Py_ssize_t first, Py_ssize_t size, const double* v
    ) noexcept nogil
    cdef void axpy_part(
        self, Py_ssize_t line, Py_ssize_t first, Py_ssize_t size, double a, double* v
    ) noexcept nogil
    cdef void load_line(
        self, Py_ssize_t line, Py_ssize_t first, const Py_ssize_t* picks, Py_ssize_t size,
        double* out,
    ) noexcept nogil
    cdef int tiled_product(
        self, bint transposed, Py_ssize_t start, Py_ssize_t stop, const double* v, Py_ssize_t k,
        double* out,
    ) except -1 nogil
