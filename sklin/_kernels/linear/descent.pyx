"""Coordinate descent along a sequence of penalties: the one loop behind every L1 model.

Each cycle measures the duality gap, sweeps the active blocks a few times, and tries a leap: a
Newton step where that has earned its cost, or else Anderson extrapolation (Bertrand and Massias,
2021).
"""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy
from scipy.linalg.cython_lapack cimport dposv

from sklin._kernels.common.random cimport random_below
from sklin._kernels.linear.iterate cimport Iterate
from sklin._kernels.linear.quadratic cimport GramQuadratic
from sklin._kernels.linear.support_newton cimport newton_on_support

cdef enum:
    CYCLE = 5  # sweeps between extrapolations
    SPARE_CYCLES = 4  # that a small problem may take beyond `tol`
    TRIFLING_WORK = 40000  # multiply-adds: about the cost of calling this module from Python
    MAX_SHARE = 100  # a mix with larger shares would magnify the rounding in the states

cdef struct Settings:
    double tol
    Py_ssize_t max_sweeps, max_work, patience
    bint shuffle, has_newton
    uint64_t random_state
    # Snapshots, each `span` long. They leave out the state where that costs more than a move.
    Py_ssize_t span
    double* history  # CYCLE + 1 of them
    double* mix
    double* earlier  # the last solution but one
    double* trial


def descend(
    Iterate point, const double[:, ::1] strengths, double[:, :, ::1] coefs, double[:, ::1] reports,
    Py_ssize_t first, Py_ssize_t n_guessed, double tol, Py_ssize_t max_sweeps, double max_work,
    seed,
):
    """Solve for rows `first` onward of `strengths`, each an (l1, l2), writing the rows of `coefs`.

    Those below `n_guessed` start from what `coefs` holds, and the rest from the solutions before
    them. A row of `reports` counts sweeps, up to `max_sweeps`, and receives the gap and the gap
    relative to its target, which is at most 1 on convergence. A `seed` shuffles the sweeps.

    A finite `max_work` says that the caller has a better way for slow rows. It also stops one that
    has used a third of its sweeps. Returns the first row left unfinished, and the work done.
    """
    cdef Py_ssize_t span = point.n_values + _worth_mixing(point) * point.n_state
    cdef double[::1] memory = np.empty((CYCLE + 4) * span)
    cdef size_t point_bytes = point.n_values * sizeof(double)
    cdef Py_ssize_t row = first
    cdef bint finished
    cdef Settings settings
    settings.tol, settings.max_sweeps = tol, max_sweeps
    settings.max_work = <Py_ssize_t>min(max_work, 1e18)
    settings.patience = max_sweeps // 3 + 1 if max_work < INFINITY else max_sweeps
    settings.shuffle, settings.random_state = seed is not None, seed or 0
    settings.has_newton = point.scalar and isinstance(point.quadratic, GramQuadratic)
    settings.span, settings.history = span, &memory[3 * span]
    settings.mix, settings.earlier, settings.trial = &memory[0], &memory[span], &memory[2 * span]
    point.work = 0
    with nogil:
        while row < strengths.shape[0]:
            point.set_strengths(strengths[row, 0], strengths[row, 1])
            if row < n_guessed or row == first:
                memcpy(point.w, &coefs[row if row < n_guessed else row - 1, 0, 0], point_bytes)
                point.restart()
            if row >= n_guessed:
                _remember(point, &settings, settings.history)
                if row >= 2:
                    _follow_path(
                        point, &settings, &strengths[row - 2, 0], &coefs[row - 2, 0, 0],
                        row > max(first, n_guessed),
                    )
                memcpy(settings.earlier, settings.history, span * sizeof(double))
            finished = _minimise(point, &settings, &reports[row, 0], row < n_guessed)
            memcpy(&coefs[row, 0, 0], point.w, point_bytes)
            if not finished:
                break
            row += 1
    return row, point.work


cdef int _minimise(
    Iterate point, Settings* settings, double* report, bint resumed
) except -1 nogil:
    cdef Py_ssize_t sweeps, newton_at = point.work
    cdef double distance, progress, first_progress = 0
    cdef Py_ssize_t spare_cycles = SPARE_CYCLES, sweeps_before = <Py_ssize_t>report[0]
    while True:
        point.measure()
        report[1] = min(point.gap, point.strong_gap)
        report[2] = distance = _distance(point, settings.tol)
        if report[0] >= settings.max_sweeps:
            return True
        if distance <= 1:
            # A small problem is taken on to full precision, unless it came in already solved.
            if resumed and report[0] == sweeps_before:
                return True
            distance = _distance(point, 1e-13)
            if distance <= 1 or not spare_cycles or _cycle_cost(point) > TRIFLING_WORK:
                return True
            spare_cycles -= 1
            newton_at = -TRIFLING_WORK
        elif point.work > settings.max_work or report[0] >= settings.patience:
            return False
        if settings.shuffle:
            _shuffle(point, &settings.random_state)
        _remember(point, settings, settings.history)
        for sweeps in range(1, CYCLE + 1):
            progress = point.sweep()
            report[0] += 1
            _remember(point, settings, settings.history + sweeps * settings.span)
            if sweeps == 1:
                first_progress = progress
            # The gap shrinks about as the steps do, so it may be small enough already.
            if distance * sqrt(progress) <= sqrt(first_progress):
                break
            if report[0] >= settings.max_sweeps:
                break
        if settings.has_newton and _newton_cost(point) <= point.work - newton_at:
            _newton(point, settings.trial)
            newton_at = point.work
        elif sweeps == CYCLE:
            _anderson(point, settings)


cdef bint _worth_mixing(Iterate point) noexcept nogil:
    cdef Py_ssize_t j, sweep_cost = 0
    for j in range(point.quadratic.size):
        sweep_cost += point.quadratic.step_cost(j) * point.n_tasks
    return sweep_cost > 100 * point.n_state


cdef inline void _remember(Iterate point, Settings* settings, double* snapshot) noexcept nogil:
    if settings.span > point.n_values:
        point.take_snapshot(snapshot)
    else:
        memcpy(snapshot, point.w, point.n_values * sizeof(double))


cdef double _distance(Iterate point, double tol) noexcept nogil:
    """The gap over its target, tol × objective.

    The strong gap is of second order in the coefficients' error, so its target has tol².
    """
    if point.gap == 0 or point.strong_gap == 0:
        return 0
    return min(
        point.gap / ((tol + 16 * DBL_EPSILON) * point.objective),
        point.strong_gap / (tol * tol * point.objective),
    )


cdef void _shuffle(Iterate point, uint64_t* random_state) noexcept nogil:
    cdef Py_ssize_t i, other
    for i in range(1, point.n_active):
        other = random_below(random_state, i + 1)
        point.active[i], point.active[other] = point.active[other], point.active[i]


cdef double _newton_cost(Iterate point) noexcept nogil:
    cdef double size = point.n_active
    return size * size * (size / 12 + 3)


cdef double _cycle_cost(Iterate point) noexcept nogil:
    cdef double cost = _newton_cost(point)
    cdef Py_ssize_t position, j, block
    for position in range(point.n_active if cost <= TRIFLING_WORK else 0):
        block = point.active[position]
        for j in range(point.first(block), point.first(block + 1)):
            cost += CYCLE * point.n_tasks * point.quadratic.step_cost(j)
    return cost


cdef int _newton(Iterate point, double* trial) except -1 nogil:
    memcpy(trial, point.w, point.n_values * sizeof(double))
    newton_on_support(<GramQuadratic>point.quadratic, point.l1, point.l2, point.positive, trial)
    # Near the minimum the objective is flat to within its rounding error.
    return point.try_point(trial, NULL, 16 * DBL_EPSILON * point.largest_scale**2)


cdef int _follow_path(
    Iterate point, Settings* settings, const double* strengths, const double* earlier,
    bint has_snapshot,
) except -1 nogil:
    """Continue the line through the last two solutions: the lasso's path is piecewise linear."""
    cdef double last = strengths[2] + strengths[3] - strengths[0] - strengths[1]
    cdef double coming = strengths[4] + strengths[5] - strengths[2] - strengths[3]
    cdef Py_ssize_t i, size = settings.span if has_snapshot else point.n_values
    cdef const double* now = settings.history
    if last == 0:
        return 0
    if has_snapshot:
        earlier = settings.earlier
    for i in range(size):
        settings.mix[i] = now[i] + coming / last * (now[i] - earlier[i])
    return _leap(point, settings, size > point.n_values and fabs(coming / last) < MAX_SHARE)


cdef int _anderson(Iterate point, Settings* settings) except -1 nogil:
    """Try the affine mix of the last points whose mix of steps is shortest, in A's units."""
    cdef double products[CYCLE][CYCLE]
    cdef double shares[CYCLE]
    cdef double steps[CYCLE]
    cdef double total = 0, largest = 0
    cdef Py_ssize_t a, b, i, size = settings.span
    cdef const double* history = settings.history
    cdef const double* now = history + CYCLE * size
    cdef int order = CYCLE, one = 1, info = 0
    for a in range(CYCLE):
        shares[a] = 1
        for b in range(CYCLE):
            products[a][b] = 0
    for i in range(point.n_values):
        if point.w[i] != 0:
            for a in range(CYCLE):
                steps[a] = history[(a + 1) * size + i] - history[a * size + i]
                steps[a] *= point.norms[i // point.n_tasks]
            for a in range(CYCLE):
                for b in range(CYCLE):
                    products[a][b] += steps[a] * steps[b]
    for a in range(CYCLE):
        products[a][a] *= 1 + 1e-10
    dposv("L", &order, &one, &products[0][0], &order, shares, &order, &info)
    if info:
        return 0
    for a in range(CYCLE):
        total += shares[a]
    memcpy(settings.mix, now, size * sizeof(double))
    for a in range(CYCLE - 1):
        shares[a] /= total
        largest = max(largest, fabs(shares[a]))
        for i in range(size):
            settings.mix[i] += shares[a] * (history[(a + 1) * size + i] - now[i])
    return _leap(point, settings, size > point.n_values and largest < MAX_SHARE)


cdef int _leap(Iterate point, Settings* settings, bint has_state) except -1 nogil:
    """Try the mix, but not beyond the kinks of the penalty."""
    cdef double* trial = settings.trial
    cdef Py_ssize_t i
    cdef bint crosses
    for i in range(point.n_values):
        trial[i] = settings.mix[i]
        crosses = (trial[i] < 0) != (point.w[i] < 0)
        if point.w[i] == 0 or (crosses and (point.positive or (point.scalar and point.l1[i] > 0))):
            trial[i] = 0
    return point.try_point(trial, settings.mix if has_state else NULL, 0)
