"""Steps under an L1 penalty: coordinate descent on the risk's quadratic model.

Only a working set of coefficients moves in a step: those in use and those that most want to be.
The intercepts are eliminated from the model, which is the same as centring under its weights.
"""

import math

import numpy as np
from scipy.linalg.blas import ddot

from sklin._design.design import Design
from sklin._kernels.linear.descent import descend
from sklin._kernels.linear.iterate import Iterate
from sklin._kernels.linear.quadratic import ColumnQuadratic, GramQuadratic
from sklin._solvers.inverses import Cholesky
from sklin._solvers.newton import Goal, Point, Step
from sklin._solvers.penalty import Penalty
from sklin._solvers.preconditioner import Sampler
from sklin._solvers.risk import CALL_COST, Penalised

LEAST_GROWTH = 64  # features that may join the working set in one step
MARGIN = 0.8  # a coefficient whose pull is this share of its threshold is held in readiness
SLOW = 0.1  # a step that leaves more than this share of the gain wants a better model
GRAM_FORCING = 1e-3  # the share of its duality gap that a model in Gram form is left with
FIRST_SWEEPS, MAX_SWEEPS = 3, 200  # for one model
MAX_ROUNDS = 10  # over the classes, for one model
# In sweeps over the columns: the cost of setting up their model, and the least that a fit takes.
SETUP_SWEEPS, LEAST_SWEEPS = 3, 16


class ProximalNewton:
    """The model is held as a copy of the working set's columns, or as its Hessian.

    The Hessian costs more to make, but can be solved exactly and used again. It is bought once
    sweeps over the columns have cost as much.
    """

    def __init__(self, objective: Penalised) -> None:
        self.objective, self.risk = objective, objective.risk
        self.sampler = Sampler(self.risk)
        self.features = np.zeros(0, np.intp)  # the working set
        self.columns: Design | None = None
        self.hessian: np.ndarray | None = None
        self.sweeps, self.swept = FIRST_SWEEPS, LEAST_SWEEPS  # for each model, and in all
        self.last_gain, self.slow = 0.0, True

    def retarget(self, objective: Penalised) -> None:
        self.objective, self.sampler.drawn, self.last_gain, self.slow = objective, 0, 0.0, True

    def propose(self, point: Point, goal: Goal, overshot: bool) -> Step:
        objective = self.objective
        complete = self._renew_working_set(point)
        if self.slow or overshot:
            self.hessian = None
        if self.hessian is None and self._hessian_pays():
            self._measure_hessian(point, overshot)
        direction, model_change, gap = (
            self._on_columns(point) if self.hessian is None else self._on_gram(point, self.hessian)
        )
        if self.risk.k > 1:
            self._level_classes(point.coef, direction)
        old, new = point.coef, point.coef + direction
        # Term by term, since the gain may be far below the rounding error of either penalty.
        growth = np.where(old * new > 0, np.sign(old) * direction, np.abs(new) - np.abs(old))
        change = ddot(objective.l1, growth) + ddot(objective.l2 * direction, old + new) / 2
        gain, reliable = abs(change + model_change), complete and gap <= goal.bound
        if reliable and gain <= goal.estimate and self.hessian is not None:
            reliable = gain * self.risk.shrinkage(self.measured_at, point) <= goal.bound
        self.slow = gain > min(SLOW * self.last_gain, 0.01 * point.value) or gain <= goal.estimate
        if self.hessian is None and self.last_gain and self.slow:
            self.sweeps = min(3 * self.sweeps // 2 + 1, MAX_SWEEPS // self.risk.k + 3)
        self.last_gain = gain
        return Step(direction, gain, reliable)

    def _renew_working_set(self, point: Point) -> bool:
        """Returns whether it holds all the features that want to move."""
        objective, risk = self.objective, self.risk
        coef, l1 = point.coef[: objective.n_slopes], objective.l1[: objective.n_slopes]
        pull = np.abs(point.gradient[: objective.n_slopes])
        wanted = np.flatnonzero((pull > MARGIN * l1) | (coef != 0))
        urge = np.where(coef[wanted] != 0, np.inf, pull[wanted] / l1[wanted])
        needed = wanted[urge > 1] // risk.k
        held = np.zeros(risk.p, bool)
        held[self.features] = True
        if held[needed].all() and len(self.features) <= 2 * len(wanted):
            return True
        n_used = int(np.count_nonzero(urge == np.inf))
        room = n_used + max(n_used, LEAST_GROWTH, min(risk.p // 10, risk.n // 4))
        if len(wanted) > room:
            wanted = wanted[np.argpartition(-urge, room)[:room]]
        self.features, self.columns, self.hessian = np.unique(wanted // risk.k), None, None
        return len(needed) <= room

    def _level_classes(self, coef: np.ndarray, direction: np.ndarray) -> None:
        """Shift each feature's coefficients together to where their penalty is least.

        The loss is blind to that, so descent would only creep there. The best shift is a median
        (Li and Osher, 2009).
        """
        k, features = self.risk.k, self.features
        old, move = coef.reshape(-1, k)[features], direction.reshape(-1, k)
        new = old + move[features]
        l1, l2 = self.objective.l1[k * features], self.objective.l2[k * features]
        reach = (
            np.minimum(l1 / np.maximum(l2, 1e-300), 1e300)[:, None] * np.arange(-k, k + 1, 2) / k
        )
        marks = np.hstack([new, new.mean(1, keepdims=True) + reach])
        shift = np.partition(marks, k, axis=1)[:, [k]]
        shifted = np.flatnonzero(shift)
        move[features[shifted]] = (new - shift - old)[shifted]

    def _hessian_pays(self) -> bool:
        risk, features = self.risk, self.features
        if risk.k * len(features) <= LEAST_GROWTH or not len(features):
            return True
        fits = (risk.k * len(features)) ** 2 <= max(2 * risk.storage.entries, 2**22)
        sweep_cost = risk.k * (3 * risk.design.storage.column_entries(features) + CALL_COST / 4)
        cost = risk.hessian_cost(self.sampler.size(features), features)
        return fits and cost <= self.swept * sweep_cost

    def _measure_hessian(self, point: Point, overshot: bool) -> None:
        self.sampler.advance(overshot)
        self.measured_at = point
        sample = self.sampler.size(self.features) if len(self.features) else None
        self.hessian = self.risk.hessian(point, sample, self.features)
        if (
            sample is not None
            and Cholesky(self.hessian[:: self.risk.k, :: self.risk.k], 1).is_singular
        ):
            self.sampler.give_up()  # it may have missed a rare feature
            self.hessian = self.risk.hessian(point, None, self.features)

    def _on_gram(self, point: Point, hessian: np.ndarray) -> tuple[np.ndarray, float, float]:
        """The direction, the change in the risk's model, and the duality gap that is left."""
        risk, k = self.risk, self.risk.k
        slots = (k * self.features[:, None] + np.arange(k)).ravel()
        size, direction, gap = len(slots), np.zeros(risk.size), 0.0
        gram, cross, pull = hessian[:size, :size], hessian[size:, :size], -point.gradient[slots]
        free, response = np.zeros(0), cross  # the intercepts' best step is free − response @ move
        if risk.intercept:
            block = hessian[size:, size:]
            solve = Cholesky(block + (block.diagonal().min() / k if k > 1 else 0), k).solve
            inverse = np.array([solve(unit) for unit in np.eye(k)])
            free, response = -inverse @ point.gradient[-k:], inverse @ cross
            gram, pull = gram - cross.T @ response, pull - free @ cross
        if size:
            varies = gram.diagonal() > 1e-11 * hessian.diagonal()[:size]  # or else is rounding
            if self.objective.has_l2:  # as a penalty, it would let the gap vanish into rounding
                gram = gram + np.diag(self.objective.l2[slots])
            direction[slots], gap = self._descend_on_gram(point, slots, gram, varies, pull)
        move = np.append(direction[slots], free - response @ direction[slots])
        direction[risk.p * k :] = move[size:]
        slope = (point.gradient - self.objective.l2 * point.coef) @ direction
        return direction, float(slope + move @ hessian @ move / 2), gap

    def _descend_on_gram(
        self,
        point: Point,
        slots: np.ndarray,
        gram: np.ndarray,
        varies: np.ndarray,
        pull: np.ndarray,
    ) -> tuple[np.ndarray, float]:
        """The move of these coefficients, and the gap that is left."""
        w = point.coef[slots]
        fitted = gram @ w
        # As least squares, ½‖b − Aw‖² may have any constant term that keeps it positive.
        squares = 100 * abs(point.value) + abs(ddot(w, fitted + 2 * pull))
        quadratic = GramQuadratic(gram, gram.diagonal() * varies, (fitted + pull)[:, None], squares)
        iterate = Penalty(self.objective.l1[slots], np.zeros(len(w))).iterate(quadratic)
        _, _, relative_gap = _descend(iterate, w, 1, 0)  # which only measures
        new, gap, _ = _descend(iterate, w, GRAM_FORCING * relative_gap, MAX_SWEEPS)
        return new - w, gap

    def _on_columns(self, point: Point) -> tuple[np.ndarray, float, float]:
        """As `_on_gram`. Classes take turns, each seeing the others' moves in its rows' slopes."""
        risk, k = self.risk, self.risk.k
        features = self.features
        self.columns = columns = self.columns or risk.design.take_columns(features)
        slopes = point.rows[0].T.copy()
        # A misfit row with no curvature would be infinitely far out in the least-squares form.
        curvatures = np.maximum(risk.class_curvatures(point), 1e-3 * np.abs(slopes))
        designs = [columns.reweighted(curvature) for curvature in curvatures]
        coef, total, gap, most_progress = point.coef.copy(), 0.0, 0.0, 0.0
        if k > 1:
            weighted = np.ascontiguousarray(point.rows[1].T)
            probabilities = weighted / risk.row_weights
        for _ in range(MAX_ROUNDS):
            gap = progress = 0.0
            for c, design in enumerate(designs):
                moved, left = self._move_class(design, slopes[c], coef, k * features + c)
                bend = ddot(moved, curvatures[c] * moved)
                total += ddot(moved, slopes[c]) + bend / 2
                gap, progress = gap + left, progress + bend
                if k > 1:
                    own = slopes[c] + curvatures[c] * moved
                    slopes -= weighted * (probabilities[c] * moved)
                    slopes[c] = own
            self.swept += self.sweeps + SETUP_SWEEPS
            most_progress = max(most_progress, progress)
            if k == 1 or progress <= 0.01 * most_progress:
                return coef - point.coef, total, gap
        return coef - point.coef, total, math.inf  # the classes' own gaps do not bound the whole

    def _move_class(
        self, design: Design, slopes: np.ndarray, coef: np.ndarray, slots: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Move one class's part of `coef`. Returns the change in its scores, and the gap left."""
        w, curvature = coef[slots], design.weight
        free = -slopes.sum() / design.total_weight if design.centred else 0
        fitted = design.matvec(w)
        targets = curvature * (fitted - free) - slopes
        quadratic = ColumnQuadratic(
            design.storage.kernel, design.drift, design.square_norms, curvature,
            design.total_weight, targets[None],
        )  # fmt: skip
        iterate = Penalty(self.objective.l1[slots], self.objective.l2[slots]).iterate(quadratic)
        # Shuffled, since sweeps in a fixed order are slow on columns that share a mean.
        coef[slots], gap, _ = _descend(iterate, w, 0, self.sweeps, self.swept)
        move = coef[slots] - w
        if design.centred:
            coef[self.objective.n_slopes + slots[0] % self.risk.k] += free - design.drift @ move
        return design.matvec(move) + free, gap


def _descend(
    iterate: Iterate, w: np.ndarray, tol: float, sweeps: int, seed: int | None = None
) -> tuple[np.ndarray, float, float]:
    """The point reached from w, its duality gap, and that gap over what `tol` asks."""
    coefs, report = w.reshape(1, -1, 1).copy(), np.zeros((1, 3))
    descend(iterate, np.ones((1, 2)), coefs, report, 0, 1, tol, sweeps, math.inf, seed)
    return coefs.ravel(), report[0, 1], report[0, 2]
