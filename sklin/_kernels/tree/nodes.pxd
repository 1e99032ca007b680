from libc.stdint cimport uint64_t

from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.structures cimport Node, Problem, Record, Segment, Workspace


cdef Record* new_records(const Problem* p, Py_ssize_t count, Arena arena) except NULL nogil
cdef int open_root(
    Workspace* w, Record* record, const Segment* segments, uint64_t seed, Node** root
) except -1 nogil
cdef int open_children(Workspace* w, Node* node, Node** children, Arena arena) except -1 nogil
cdef int hand_down(
    Workspace* w, const Node* node, Node** children, Py_ssize_t part, Py_ssize_t parts
) except -1 nogil
cdef void drop_constants(Node* node) noexcept nogil
cdef void release(Node* node) noexcept nogil
