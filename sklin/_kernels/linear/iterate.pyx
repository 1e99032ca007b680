"""A point on its way to the minimum of

    ½‖b − Aw‖² + Σ_g l1_g ‖w_g‖ + ½ Σ_g l2_g ‖w_g‖²,   with w ≥ 0 if `positive`.

A block g is a run of features across all tasks: one number for the lasso, a row for the
multi-task lasso, several for the group lasso.
"""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.string cimport memcpy, memset

from sklin._kernels.common.interrupt cimport count_work
from sklin._kernels.linear.quadratic cimport Quadratic

cdef enum:
    WIDEST = 32  # block whose Gram matrix is kept
    STEP_COST = 400  # a visit to a column must cost this much for each extra step within its block
    MOST_STEPS = 5


cdef inline double _shrink(double value, double amount) noexcept nogil:
    return copysign(fabs(value) - amount, value) if fabs(value) > amount else 0


cdef inline double _norm(const double* v, Py_ssize_t size) noexcept nogil:
    cdef double squares = 0
    cdef Py_ssize_t i
    if size == 1:
        return fabs(v[0])
    for i in range(size):
        squares += v[i] * v[i]
    return sqrt(squares)


cdef class Iterate:
    def __init__(self, Quadratic quadratic, l1_factors, l2_factors, starts, bint positive):
        cdef Py_ssize_t j, size = quadratic.size
        self.quadratic, self.starts, self.positive = quadratic, starts, positive
        self.l1_factors, self.l2_factors = l1_factors, l2_factors
        self.n_tasks, self.n_values = quadratic.n_tasks, size * quadratic.n_tasks
        self.n_blocks = size if starts is None else len(starts) - 1
        self.scalar = self.n_blocks == self.n_values
        self.n_state = self.n_tasks * quadratic.state.shape[1]
        self.memory = np.zeros(5 * size + 3 * self.n_values + self.n_state)
        self.l1 = &self.memory[0]
        self.l2 = self.l1 + size
        self.curvature = self.l2 + size
        self.norms = self.curvature + size
        self.active = <Py_ssize_t*>(self.norms + size)
        self.w = self.norms + 2 * size
        self.scratch = self.w + self.n_values
        self.saved = self.scratch + self.n_values
        for j in range(size):
            self.curvature[j] = quadratic.square_norms[j]
            self.norms[j] = sqrt(quadratic.square_norms[j])
        if self.n_blocks < size:
            self.block_grams = np.zeros((size, min(np.diff(starts).max(), WIDEST)))
            with nogil:
                self.bound_curvature()

    cdef void bound_curvature(self) noexcept nogil:
        """Raise the curvatures until their diagonal matrix dominates each block's Gram matrix G.

        Σ_l |G_jl| ‖a_j‖/‖a_l‖ does (Gershgorin on the correlations), in any units, and is exact
        for orthogonal columns. G is read off the pulls after a unit step from a null state.
        """
        cdef Py_ssize_t block, j, other, start, stop
        cdef double entry
        memset(&self.quadratic.state[0, 0], 0, self.quadratic.state.shape[1] * sizeof(double))
        for block in range(self.n_blocks):
            start, stop = self.first(block), self.first(block + 1)
            for j in range(start, stop):
                if self.norms[j] == 0:
                    continue
                if stop - start <= WIDEST:
                    self.block_grams[j, j - start] = self.quadratic.square_norms[j]
                self.quadratic.step(j, 0, 1)
                for other in range(j + 1, stop):
                    if self.norms[other] > 0:
                        entry = -self.quadratic.pull(other, 0)
                        self.curvature[j] += fabs(entry) * self.norms[j] / self.norms[other]
                        self.curvature[other] += fabs(entry) * self.norms[other] / self.norms[j]
                        if stop - start <= WIDEST:
                            self.block_grams[j, other - start] = entry
                            self.block_grams[other, j - start] = entry
                self.quadratic.step(j, 0, -1)

    cdef Py_ssize_t first(self, Py_ssize_t block) noexcept nogil:
        return block if self.starts is None else self.starts[block]

    cdef void set_strengths(self, double l1, double l2) noexcept nogil:
        cdef Py_ssize_t block
        for block in range(self.n_blocks):
            self.l1[block] = l1 if self.l1_factors is None else l1 * self.l1_factors[block]
            self.l2[block] = l2 if self.l2_factors is None else l2 * self.l2_factors[block]

    cdef int spend(self, Py_ssize_t work) except -1 nogil:
        self.work += work
        return count_work(&self.unchecked_work, work // 4)

    cdef int restart(self) except -1 nogil:
        """Compute the quadratic's state afresh from w, which must be zero on constant columns."""
        cdef Py_ssize_t j, task
        self.quadratic.clear()
        self.largest_scale = 0
        for j in range(self.quadratic.size):
            for task in range(self.n_tasks):
                if self.norms[j] == 0 or (self.positive and self.w[j * self.n_tasks + task] < 0):
                    self.w[j * self.n_tasks + task] = 0
                elif self.w[j * self.n_tasks + task] != 0:
                    self.quadratic.step(j, task, self.w[j * self.n_tasks + task])
                    self.spend(self.quadratic.step_cost(j) // 2)
        return 0

    cdef int move(self, const double* target) except -1 nogil:
        """Bring the quadratic's state, but not yet w, to `target`."""
        cdef Py_ssize_t j, task, i = 0
        for j in range(self.quadratic.size):
            for task in range(self.n_tasks):
                if target[i] != self.w[i]:
                    self.quadratic.step(j, task, target[i] - self.w[i])
                    self.spend(self.quadratic.step_cost(j) // 2)
                i += 1
        return 0

    cdef double value(self, const double* w) noexcept nogil:
        """The objective at the point for which the quadratic's state stands."""
        cdef double norm, total = self.quadratic.residual_squares(w) / 2
        cdef Py_ssize_t block, start
        for block in range(self.n_blocks):
            start = Iterate.first(self, block) * self.n_tasks
            norm = _norm(w + start, Iterate.first(self, block + 1) * self.n_tasks - start)
            total += norm * (self.l1[block] + self.l2[block] * norm / 2)
        return total

    cdef void take_snapshot(self, double* snapshot) noexcept nogil:
        """Copy w, then the quadratic's state. That is affine in w, so snapshots can be mixed."""
        memcpy(snapshot, self.w, self.n_values * sizeof(double))
        memcpy(snapshot + self.n_values, &self.quadratic.state[0, 0], self.n_state * sizeof(double))

    cdef void restore(self, const double* snapshot) noexcept nogil:
        memcpy(self.w, snapshot, self.n_values * sizeof(double))
        memcpy(&self.quadratic.state[0, 0], snapshot + self.n_values, self.n_state * sizeof(double))

    cdef int try_point(
        self, const double* trial, const double* nearby, double allowance
    ) except -1 nogil:
        """Go to `trial`, unless that raises the objective by more than `allowance`.

        `nearby` is NULL, or a snapshot that differs from the trial in fewer places than w does.
        """
        cdef double before = self.value(self.w)
        self.take_snapshot(self.saved)
        if nearby:
            self.restore(nearby)
        self.move(trial)
        if self.value(trial) <= before + allowance:
            memcpy(self.w, trial, self.n_values * sizeof(double))
        else:
            self.restore(self.saved)
        return 0

    cdef double sweep(self) except -1 nogil:
        """Minimise over each active block in turn. Returns the sum of curvature × change²."""
        cdef Py_ssize_t position, j
        cdef double z, change, new, progress = 0
        for position in range(self.n_active):
            j = self.active[position]
            self.quadratic.upcoming = Iterate.first(
                self, self.active[min(position + 1, self.n_active - 1)]
            )
            if not self.scalar:
                progress += self.update_block(j)
                self.spend(
                    self.quadratic.step_cost(self.first(j))
                    * (self.first(j + 1) - self.first(j)) * self.n_tasks
                )
                continue
            z = self.quadratic.pull(j, 0) + self.curvature[j] * self.w[j]
            if self.positive and z < 0:
                z = 0
            new = _shrink(z, self.l1[j]) / (self.curvature[j] + self.l2[j])
            change = new - self.w[j]
            if change != 0:
                self.quadratic.step(j, 0, change)
                self.w[j] = new
                progress += self.curvature[j] * change * change
            Iterate.spend(self, self.quadratic.step_cost(j))
        return progress

    cdef double update_block(self, Py_ssize_t block) noexcept nogil:
        """Proximal steps towards the block's minimum, and then one move of the quadratic.

        Steps after the first read their pulls off the block's own Gram matrix, so they cost
        little beside a visit to long columns.
        """
        cdef Py_ssize_t j, task, i, k = self.n_tasks, n_steps = 1
        cdef Py_ssize_t start = Iterate.first(self, block), stop = Iterate.first(self, block + 1)
        cdef Py_ssize_t size = stop - start
        cdef double change, progress = 0
        cdef double at_w[WIDEST]
        cdef double* z = self.scratch
        for j in range(start, stop):
            for task in range(k):
                z[j * k + task] = (
                    self.quadratic.pull(j, task) + self.curvature[j] * self.w[j * k + task]
                )
        if k == 1 and 1 < size <= WIDEST:
            n_steps += min(self.quadratic.step_cost(start) // STEP_COST, MOST_STEPS)
            memcpy(at_w, z + start, size * sizeof(double))
        self.shrink_block(block)
        for _ in range(n_steps - 1):
            if _norm(z + start, size) == 0:
                break
            self.pull_within(start, size, at_w)
            self.shrink_block(block)
        for j in range(start, stop):
            for task in range(k):
                i = j * k + task
                change = z[i] - self.w[i]
                if change != 0:
                    self.quadratic.step(j, task, change)
                    progress += self.curvature[j] * change * change
                    self.w[i] = z[i]
            self.quadratic.upcoming = min(self.quadratic.upcoming + 1, self.quadratic.size - 1)
        return progress

    cdef void pull_within(
        self, Py_ssize_t start, Py_ssize_t size, const double* at_w
    ) noexcept nogil:
        """Turn a block's trial point in `scratch` into d × point + pull there, given that at w."""
        cdef double moves[WIDEST]
        cdef double z
        cdef Py_ssize_t j, other
        for j in range(size):
            moves[j] = self.scratch[start + j] - self.w[start + j]
        for j in range(size):
            z = at_w[j] + self.curvature[start + j] * moves[j]
            for other in range(size):
                z -= self.block_grams[start + j, other] * moves[other]
            self.scratch[start + j] = z

    cdef void shrink_block(self, Py_ssize_t block) noexcept nogil:
        """A proximal step in the metric of the curvatures d, in place in `scratch`.

        From z = d w + pull, the new point is z t / ((d + l2) t + l1), where its norm t solves
        φ(t) = Σ z² / ((d + l2) t + l1)² = 1. Newton's method on φ^(−½) rises to that root, and
        needs one step if the d are equal.
        """
        cdef Py_ssize_t j, i, k = self.n_tasks
        cdef Py_ssize_t start = Iterate.first(self, block), stop = Iterate.first(self, block + 1)
        cdef double l1 = self.l1[block], l2 = self.l2[block], t = 0
        cdef double phi, slope, share, denominator, advance
        cdef double* z = self.scratch
        for j in range(start, stop):
            for i in range(j * k, (j + 1) * k):
                if self.norms[j] == 0 or (self.positive and z[i] < 0):
                    z[i] = 0
        if l1 == 0:
            t = 1
        elif _norm(z + start * k, (stop - start) * k) > l1:
            for _ in range(1 if stop - start == 1 else 100):
                phi = slope = 0
                for j in range(start, stop):
                    denominator = (self.curvature[j] + l2) * t + l1
                    share = _norm(z + j * k, k) / denominator
                    phi += share * share
                    slope += share * share * (self.curvature[j] + l2) / denominator
                advance = phi * (sqrt(phi) - 1) / slope
                t += advance
                if not advance > DBL_EPSILON * t:
                    break
        for j in range(start, stop):
            share = t / ((self.curvature[j] + l2) * t + l1) if t > 0 and self.norms[j] > 0 else 0
            for i in range(j * k, (j + 1) * k):
                z[i] = z[i] * share + 0.0  # which turns −0 into 0

    cdef int measure(self) except -1 nogil:
        """Find the objective, two duality gaps and the active blocks.

        Let g = pull − l2 w, and s ≤ 1 be the largest factor with s‖g_g‖ ≤ l1_g for all blocks.
        `gap` takes s times the residual r as its dual point:
            ½(1 − s)² (‖r‖² + Σ l2‖w‖²) + Σ (l1‖w‖ − s gᵀw).
        `strong_gap` takes r itself, which is feasible only if every block in breach has l2 > 0:
            Σ (l1‖w‖ + ½ l2‖w‖² + (‖pull‖ − l1)₊² / 2 l2 − pullᵀw).
        A g within its rounding error of the optimality condition is taken to meet it, so that
        both gaps can reach zero where l1 is tiny or absent.
        """
        cdef Py_ssize_t block, j, task, i, start, stop, k = self.n_tasks
        cdef double scale = sqrt(self.quadratic.target_squares), s = 1
        cdef double l1_term = 0, l2_term = 0, slack = 0, inner = 0, strong = 0
        cdef double l1, l2, norm, optimal, g, g_squares, pull, pull_squares, product
        cdef double excess, squares
        for j in range(self.quadratic.size):
            scale += self.norms[j] * _norm(self.w + j * k, k)
        if scale < self.largest_scale / 16:  # the state carries the rounding of a far larger point
            self.restart()
        self.largest_scale = max(self.largest_scale, scale)
        self.n_active = 0
        for block in range(self.n_blocks):
            start, stop = Iterate.first(self, block), Iterate.first(self, block + 1)
            l1, l2 = self.l1[block], self.l2[block]
            norm = _norm(self.w + start * k, (stop - start) * k)
            g_squares = pull_squares = product = 0
            for j in range(start, stop):
                if self.norms[j] == 0:
                    continue
                for task in range(k):
                    i = j * k + task
                    optimal = l1 * (self.w[i] / norm) if norm > 0 else 0
                    g = self.quadratic.pull(j, task) - l2 * self.w[i] - optimal
                    g = optimal + _shrink(g, 32 * DBL_EPSILON * scale * self.norms[j])
                    product += g * self.w[i]
                    pull = g + l2 * self.w[i]
                    if self.positive:
                        g, pull = max(g, 0.0), max(pull, 0.0)
                    # In units of `scale`, since the squares of pulls might overflow.
                    g_squares += (g / scale) * (g / scale) if g != 0 else 0
                    pull_squares += (pull / scale) * (pull / scale) if pull != 0 else 0
            g = scale * sqrt(g_squares)
            if norm == 0 and g <= l1:
                continue
            self.active[self.n_active] = block
            self.n_active += 1
            if g > l1 * (1 + 8 * DBL_EPSILON):
                s = min(s, l1 / g)
            l1_term += l1 * norm
            l2_term += l2 * norm * norm
            inner += product
            slack += l1 * norm - product
            excess = max(scale * sqrt(pull_squares) - l1, 0.0)
            strong += (excess / l2 * excess - l2 * norm * norm) / 2 if l2 > 0 else INFINITY
        squares = self.quadratic.residual_squares(self.w) + l2_term
        self.objective = squares / 2 + l1_term
        self.gap = max((1 - s) * (1 - s) * squares / 2 + slack + (1 - s) * inner, 0.0)
        self.strong_gap = max(strong + slack, 0.0)
        return self.spend(self.n_values)
