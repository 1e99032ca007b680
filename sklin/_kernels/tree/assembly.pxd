from sklin._kernels.tree.structures cimport Problem, Record


cdef dict assemble(const Problem* p, Record* root, Py_ssize_t n_nodes, Record** split_order)
