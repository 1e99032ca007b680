from libc.stdint cimport int32_t

from sklin._kernels.tree.structures cimport Node, Table, Workspace


cdef double read_cell(const Table* table, int32_t row, int32_t feature) noexcept nogil
cdef Py_ssize_t read_feature(Workspace* w, const Node* node, int32_t feature) noexcept nogil
