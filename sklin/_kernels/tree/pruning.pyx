"""Passes over a tree that is given by each node's parent. A parent precedes its children."""

from libc.math cimport INFINITY, log
from libc.stdint cimport uint8_t

from sklin._kernels.common.interrupt cimport count_work

import numpy as np

cdef enum:
    NONE = -1

cdef enum Loss:
    MISTAKE
    SQUARE
    PINBALL
    DEVIANCE

LOSSES = {"mistake": MISTAKE, "square": SQUARE, "pinball": PINBALL, "deviance": DEVIANCE}

# A step in a subtree's pruning sequence, and a member of a skew heap with the last step on top.
cdef struct Link:
    double alpha
    double gain  # the risk that the step adds
    Py_ssize_t leaves  # how many it removes
    Py_ssize_t left, right


def survivors(const Py_ssize_t[::1] parents, const uint8_t[::1] collapsed):
    """Which nodes have no collapsed ancestor."""
    mask = np.ones(parents.shape[0], np.uint8)
    cdef uint8_t[::1] kept = mask
    cdef Py_ssize_t node
    for node in range(1, parents.shape[0]):
        kept[node] = kept[parents[node]] and not collapsed[parents[node]]
    return mask.view(bool)


def leaf_sums(const Py_ssize_t[::1] parents, const double[::1] values):
    """For each node, the sum of `values` over the leaves of its subtree."""
    return least_costs(parents, values, 0, -INFINITY)[0]


def least_costs(
    const Py_ssize_t[::1] parents, const double[::1] costs, double relative, double absolute
):
    """From the leaves up, collapse each node that costs no more as a leaf than its children do.

    It may cost more by a `relative` and an `absolute` margin. Return the cost of each pruned
    subtree, and which nodes are collapsed or were leaves.
    """
    cdef Py_ssize_t node, count = parents.shape[0]
    totals, mask = np.zeros(count), np.ones(count, np.uint8)
    cdef double[::1] total = totals
    cdef uint8_t[::1] collapsed = mask
    for node in range(count - 1, -1, -1):
        collapsed[node] |= costs[node] <= total[node] * (1 + relative) + absolute
        if collapsed[node]:
            total[node] = costs[node]
        if node:
            total[parents[node]] += total[node]
            collapsed[parents[node]] = False
    return totals, mask.view(bool)


def weakest_links(const Py_ssize_t[::1] parents, const double[::1] gains):
    """The least alpha at which cost-complexity pruning leaves each node without children.

    `gains` is the risk that each node's split removes. A subtree's least cost is piecewise linear
    in alpha, and a heap holds its bends. Children's heaps are merged; their parent's collapse then
    replaces the bends that would come after it. That takes O(nodes log nodes) in all.
    """
    cdef Py_ssize_t node, top, count = parents.shape[0]
    cdef uint8_t[::1] memory = np.empty(count * sizeof(Link), np.uint8)
    cdef Link* links = <Link*>&memory[0]
    cdef Link* link
    alphas = np.zeros(count)
    cdef double[::1] alpha = alphas
    with nogil:
        for node in range(count):
            links[node] = Link(0, gains[node], -1, NONE, NONE)
        for node in range(count - 1, -1, -1):
            link = &links[node]
            top = link.left
            if link.leaves > 0:
                while top != NONE and links[top].alpha * link.leaves >= link.gain:
                    link.gain += links[top].gain
                    link.leaves += links[top].leaves
                    top = _merge(links, links[top].left, links[top].right)
                alpha[node] = link.alpha = link.gain / link.leaves
                link.left, top = top, node
            elif link.leaves == 0:  # an only child: the node goes when the child does
                alpha[node] = links[top].alpha if top != NONE else 0
            if node:
                link = &links[parents[node]]
                link.leaves += 1
                link.left = _merge(links, link.left, top)
        for node in range(1, count):
            alpha[node] = min(alpha[node], alpha[parents[node]])
    return alphas


cdef Py_ssize_t _merge(Link* links, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    cdef Py_ssize_t merged
    cdef Py_ssize_t* hook = &merged
    while first != NONE and second != NONE:
        if links[first].alpha < links[second].alpha:
            first, second = second, first
        hook[0], hook = first, &links[first].left
        links[first].right, first = links[first].left, links[first].right
    hook[0] = first if first != NONE else second
    return merged


def losses_as_leaf(
    const Py_ssize_t[::1] parents, const Py_ssize_t[::1] leaves, const double[:, ::1] predictions,
    const double[:, ::1] y, const double[::1] weight, str loss, double quantile,
):
    """For each node, sums over the rows that reach it if it were to predict them.

    The columns are Σ w l, Σ w² l and Σ w² l². A row's loss l is its mean over the outputs.
    """
    totals = np.zeros((parents.shape[0], 3))
    cdef double[:, ::1] sums = totals
    cdef Loss kind = LOSSES[loss]
    cdef Py_ssize_t row, node, o, work = 0
    cdef double weighted
    with nogil:
        for row in range(leaves.shape[0]):
            node = leaves[row]
            while node != NONE and weight[row] > 0:
                weighted = 0
                for o in range(y.shape[1]):
                    weighted += _loss(kind, y[row, o], predictions[node, o], quantile)
                weighted *= weight[row] / y.shape[1]
                sums[node, 0] += weighted
                sums[node, 1] += weighted * weight[row]
                sums[node, 2] += weighted * weighted
                node = parents[node]
                count_work(&work, 4)
    return totals


cdef inline double _loss(Loss kind, double y, double predicted, double quantile) noexcept nogil:
    cdef double error = y - predicted
    if kind == MISTAKE:
        return error != 0
    if kind == SQUARE:
        return error * error
    if kind == PINBALL:
        return max(quantile * error, (quantile - 1) * error)
    if y == 0:
        return predicted
    return y * log(y / predicted) - error if predicted > 0 else INFINITY
