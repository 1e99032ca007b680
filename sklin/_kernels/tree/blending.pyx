"""Rows that reach several leaves: one that lacks a value follows all branches by their weights."""

cimport cython
from libc.stdint cimport int32_t

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.tree.cells cimport Cells, value_at, view_cells
from sklin._kernels.tree.routing cimport Router

import numpy as np


@cython.final
cdef class Blender:
    """One thread's view of X and of a tree."""

    cdef Router router
    cdef Cells cells
    cdef object X
    cdef const double[::1] weights
    # Leaves that the row has reached fill these from the front, and nodes to go on from the back.
    cdef Py_ssize_t[::1] nodes
    cdef double[::1] shares
    cdef Py_ssize_t work

    def __init__(self, tree, X):
        self.router, self.X = tree._router, view_cells(&self.cells, X, tree)
        self.weights = tree.weighted_n_node_samples
        self.nodes, self.shares = np.empty(tree.node_count, np.intp), np.empty(tree.node_count)

    def blend(self, const double[:, :] value, const Py_ssize_t[::1] rows, double[:, ::1] out):
        """Replace some rows of `out` with the mean `value` of their leaves."""
        cdef Py_ssize_t r, i, k
        cdef double* blended
        with nogil:
            for r in range(rows.shape[0]):
                blended = &out[rows[r], 0]
                for k in range(out.shape[1]):
                    blended[k] = 0
                for i in range(self.find_leaves(rows[r])):
                    for k in range(out.shape[1]):
                        blended[k] += self.shares[i] * value[self.nodes[i], k]

    def count(self, const Py_ssize_t[::1] labels, const double[::1] weights, double[:, ::1] counts):
        """Add each row's weight to the counts of its label in its leaves."""
        cdef Py_ssize_t row, i
        with nogil:
            for row in range(labels.shape[0]):
                for i in range(self.find_leaves(row)):
                    counts[self.nodes[i], labels[row]] += self.shares[i] * weights[row]

    cdef Py_ssize_t find_leaves(self, Py_ssize_t row) except -1 nogil:
        """Put a row's leaves and shares first in `nodes` and `shares`, and return their number."""
        cdef Py_ssize_t node, link, first, last, branch, count = 0, end = self.nodes.shape[0]
        cdef Py_ssize_t waiting = end - 1
        cdef const int32_t* children = &self.router.children[0]
        cdef double share, total
        self.nodes[waiting], self.shares[waiting] = 0, 1
        while waiting < end:
            node, share = self.nodes[waiting], self.shares[waiting]
            waiting += 1
            while True:
                first, last = self.router.offsets[node], self.router.offsets[node + 1]
                self.work += 8
                if first == last:
                    self.nodes[count], self.shares[count] = node, share
                    count += 1
                    break
                branch = self.router.branch(
                    node, value_at(&self.cells, row, self.router.feature[node])
                )
                if branch < 0:
                    break
                node = children[first + branch]
            total = 0
            for link in range(first, last):
                total += self.weights[children[link]]
            for link in range(first, last):
                if self.weights[children[link]] > 0:
                    waiting -= 1
                    self.nodes[waiting] = children[link]
                    self.shares[waiting] = share * (self.weights[children[link]] / total)
        count_work(&self.work, 1)
        return count
