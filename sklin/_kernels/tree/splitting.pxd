from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.structures cimport Node, Workspace

cdef enum:
    UNDECIDED = -1  # the side of NaN, if the node has none


cdef int apply_split(Workspace* w, const Node* node, Arena arena) except -1 nogil
