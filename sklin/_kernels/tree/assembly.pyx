"""From the linked records that threads leave behind to the arrays of a `Tree`."""

from libc.stdint cimport int8_t, int32_t, uint8_t

from sklin._kernels.tree.structures cimport Problem, Record
from sklin._kernels.tree.targets cimport weigh_classes

import numpy as np


cdef dict assemble(const Problem* p, Record* root, Py_ssize_t n_nodes, Record** split_order):
    """Nodes are numbered depth first, or in pairs by `split_order` if that is not NULL."""
    cdef Py_ssize_t width = p.n_outputs * max(p.n_classes, 1)
    arrays = {
        "child_offsets": np.empty(n_nodes + 1, np.int32),
        "children": np.empty(n_nodes - 1, np.int32),
        "feature": np.empty(n_nodes, np.intp),
        "threshold": np.empty(n_nodes),
        "missing_branch": np.empty(n_nodes, np.int32),
        "saw_missing": np.empty(n_nodes, bool),
        "tie_branch": np.empty(n_nodes, np.int8),
        "impurity": np.empty(n_nodes),
        "n_node_samples": np.empty(n_nodes, np.intp),
        "weighted_n_node_samples": np.empty(n_nodes),
        "value": np.zeros((n_nodes, p.n_outputs, max(p.n_classes, 1))),
    }
    cdef int32_t[::1] offsets = arrays["child_offsets"], children = arrays["children"]
    cdef int32_t[::1] missing = arrays["missing_branch"]
    cdef uint8_t[::1] saw_missing = arrays["saw_missing"].view(np.uint8)
    cdef int8_t[::1] tie_branch = arrays["tie_branch"]
    cdef Py_ssize_t[::1] feature = arrays["feature"], size = arrays["n_node_samples"]
    cdef double[::1] threshold = arrays["threshold"], impurity = arrays["impurity"]
    cdef double[::1] weight = arrays["weighted_n_node_samples"]
    cdef double[:, :, ::1] values = arrays["value"]
    cdef size_t[::1] addresses = np.empty(n_nodes, np.uintp)
    cdef Record** records = <Record**>&addresses[0]
    cdef double* value = &values[0, 0, 0]
    cdef const Record* record
    cdef Py_ssize_t node, o, n_children = 0, n_levels = 0
    with nogil:
        _number(root, records, n_nodes, split_order)
        for node in range(n_nodes):
            record = records[node]
            offsets[node], feature[node] = n_children, record.feature
            threshold[node], saw_missing[node] = record.threshold, record.saw_missing
            missing[node], impurity[node] = record.missing_side, record.impurity
            size[node], weight[node] = record.size, record.weight
            tie_branch[node] = record.tie_branch if record.children else 0
            if record.children:
                children[n_children] = record.children[0].number
                children[n_children + 1] = record.children[1].number
                n_children += 2
            n_levels += record.levels[0] if record.levels else 0
            if record.values:
                for o in range(width):
                    value[node * width + o] = record.values[o]
            elif not p.n_classes:
                value[node] = record.value
            elif p.monotonic and width == 2:
                value[2 * node], value[2 * node + 1] = 1 - record.value, record.value
            elif not record.children:
                weigh_classes(
                    p.rows.y + record.start * p.n_outputs,
                    p.rows.weight + record.start if p.rows.weight else NULL,
                    record.size, p.n_outputs, value + node * width,
                )
        offsets[n_nodes] = n_children
        if p.n_classes and not (p.monotonic and width == 2):
            _class_fractions(value, n_nodes, p.n_outputs, p.n_classes, &offsets[0], &children[0])
    return arrays | _levels(records, n_nodes, n_levels) if n_levels else arrays


cdef void _number(Record* root, Record** records, Py_ssize_t count, Record** order) noexcept nogil:
    """List the records by number. The end of the list serves as the stack until it is filled."""
    cdef Py_ssize_t node, top = count - 1
    cdef Record* record
    records[top] = root
    for node in range(count):
        if order and node:
            record = &order[(node - 1) // 2].children[(node - 1) % 2]
        else:
            record, top = records[top], top + 1
            if record.children and not order:
                top -= 2
                records[top], records[top + 1] = &record.children[0], &record.children[1]
        records[node], record.number = record, node


cdef void _class_fractions(
    double* value, Py_ssize_t n_nodes, Py_ssize_t n_outputs, Py_ssize_t n_classes,
    const int32_t* offsets, const int32_t* children,
) noexcept nogil:
    """Add the leaves' class weights up the tree, then divide each output's by their total."""
    cdef Py_ssize_t node, k, j, width = n_outputs * n_classes
    cdef double total
    for node in range(n_nodes - 1, -1, -1):
        for k in range(offsets[node], offsets[node + 1]):
            for j in range(width):
                value[node * width + j] += value[children[k] * width + j]
    for k in range(n_nodes * n_outputs):
        total = 0
        for j in range(n_classes):
            total += value[k * n_classes + j]
        for j in range(n_classes):
            value[k * n_classes + j] /= total


cdef dict _levels(Record** records, Py_ssize_t n_nodes, Py_ssize_t n_levels):
    arrays = {
        "level_offsets": np.empty(n_nodes + 1, np.intp),
        "level_codes": np.empty(n_levels, np.int32),
        "level_branches": np.empty(n_levels, np.int32),
    }
    cdef Py_ssize_t[::1] offsets = arrays["level_offsets"]
    cdef int32_t[::1] codes = arrays["level_codes"], branches = arrays["level_branches"]
    cdef Py_ssize_t node, i, filled = 0
    cdef const int32_t* levels
    for node in range(n_nodes):
        offsets[node], levels = filled, records[node].levels
        for i in range(levels[0] if levels else 0):
            codes[filled], branches[filled] = levels[1 + 2 * i], levels[2 + 2 * i]
            filled += 1
    offsets[n_nodes] = filled
    return arrays
