from sklin._kernels.tree.structures cimport Node, Workspace


cdef int search(Workspace* w, const Node* node, Py_ssize_t part, Py_ssize_t parts) except -1 nogil
cdef int search_further(Workspace* w, const Node* node) except -1 nogil


cdef inline (Py_ssize_t, Py_ssize_t) even_share(
    Py_ssize_t count, Py_ssize_t part, Py_ssize_t parts
) noexcept nogil:
    if parts == 1:
        return 0, count
    return count * part // parts, count * (part + 1) // parts
