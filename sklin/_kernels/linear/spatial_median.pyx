"""The point with the least total distance to a set of points."""

import numpy as np

from libc.math cimport sqrt

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.linear.vectors cimport dot


def spatial_median(const double[:, ::1] points, Py_ssize_t max_iter, double tol, double floor):
    """The median of the columns of `points`, the steps taken from zero, and whether it converged.

    Weiszfeld's step bounds every distance by a parabola, and crawls when the median is at or near
    one of the points. So the distance to the nearest is kept exact, which shrinks the step towards
    that point and can land on it. The search ends when the unit vectors to the points average
    less than `tol` in length, or a step is no longer than `floor`.
    """
    cdef Py_ssize_t size = points.shape[0], count = points.shape[1]
    cdef double[::1] centre = np.zeros(size), offset = np.empty(size), closeness = np.empty(count)
    cdef Py_ssize_t i, j, nearest, n_iter = 0, work = 0
    cdef double total, copies, length, shrink, moved, at
    cdef bint converged = False
    with nogil:
        while n_iter < max_iter and not converged:
            n_iter += 1
            closeness[:] = 0
            for j in range(size):
                at = centre[j]
                for i in range(count):
                    closeness[i] += (points[j, i] - at) * (points[j, i] - at)
            nearest = 0
            for i in range(count):
                if closeness[i] < closeness[nearest]:
                    nearest = i
            length, total, copies = closeness[nearest], 0, 0
            for i in range(count):
                if closeness[i] == length and (length == 0 or _same(points, i, nearest)):
                    closeness[i] = 0
                    copies += 1
                else:
                    closeness[i] = 1 / sqrt(closeness[i])
                    total += closeness[i]

            for j in range(size):
                offset[j] = dot(&points[j, 0], points[j, nearest], &closeness[0], count)
            length = sqrt(dot(&offset[0], <double>0, &offset[0], size))
            shrink = (1 - copies / length) / total if length > copies else 0
            moved = 0
            for j in range(size):
                at = points[j, nearest] + shrink * offset[j]
                moved += (at - centre[j]) * (at - centre[j])
                centre[j] = at
            converged = sqrt(moved) * total <= tol * count or sqrt(moved) <= floor
            count_work(&work, 2 * size * count)
    return centre.base, n_iter, converged


cdef bint _same(const double[:, ::1] points, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(points.shape[0]):
        if points[j, a] != points[j, b]:
            return False
    return True
