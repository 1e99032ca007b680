"""Orthogonal matching pursuit on a Gram matrix (Rubinstein, Zibulevsky and Elad, 2008)."""

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy

from sklin._kernels.linear.active_set cimport IDLE, ActiveSet


def pursue(
    ActiveSet active, const double[:, ::1] correlations, const double[:] target_squares,
    Py_ssize_t max_size, double tol, double[:, :, ::1] coefs, double[:, ::1] reports,
):
    """For each target, add the column most correlated with the residual and refit, until there
    are `max_size` or the residual's square norm is within `tol`.

    `coefs` is n_targets × n_steps × p, and zero; with one step it gets the last solution alone.
    A row of `reports` gets the size, whether the columns ran out first, and the least pivot.
    """
    cdef Py_ssize_t target, a, j, step
    cdef double* u = &active.solutions[0, 0]
    cdef const double* correlation
    cdef double residual
    cdef size_t row_bytes = coefs.shape[2] * sizeof(double)
    with nogil:
        for target in range(correlations.shape[0]):
            correlation, step = &correlations[target, 0], 0
            active.clear()
            while active.size < max_size:
                j = _most_correlated(active, correlation, sqrt(target_squares[target]))
                if j < 0 or active.size == active.capacity:
                    reports[target, 1] = True
                    break
                if not active.can_add(j):
                    continue
                active.add(j)
                for a in range(active.size):
                    u[a] = correlation[active.members[a]]
                active.solve(u)
                step, residual = min(active.size, coefs.shape[1]) - 1, target_squares[target]
                for a in range(active.size):
                    coefs[target, step, active.members[a]] = u[a]
                    residual -= u[a] * correlation[active.members[a]]
                if residual <= tol:
                    break
            for a in range(step + 1, coefs.shape[1]):
                memcpy(&coefs[target, a, 0], &coefs[target, step, 0], row_bytes)
            reports[target, 0], reports[target, 2] = active.size, active.least_pivot


cdef Py_ssize_t _most_correlated(
    ActiveSet active, const double* correlation, double target_norm
) except -2 nogil:
    """The idle column that pulls hardest, or −1 if all pulls are mere rounding."""
    cdef double pull, hardest = 0, rounding = active.rounding(target_norm)
    cdef Py_ssize_t j, best = -1
    active.multiply(1)
    for j in range(active.n_columns):
        pull = fabs(correlation[j] - active.products[0, j])
        active.urgency[j] = pull
        if pull > hardest and active.states[j] == IDLE and pull > rounding * active.norms[j] > 0:
            hardest, best = pull, j
    return best
