from sklin._kernels.tree.structures cimport Node, Record, Scale, Workspace


cdef struct Summary:
    bint pure
    Py_ssize_t channels
    double spread  # the largest distance of a target from its output's centre


cdef Summary describe(Workspace* w, Record* record) noexcept nogil
cdef void encode(Workspace* w, Node* node, Summary summary, const Scale* parents) noexcept nogil
cdef void weigh_classes(
    const double* y, const double* weight, Py_ssize_t size, Py_ssize_t n_outputs, double* totals
) noexcept nogil
