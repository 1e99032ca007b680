"""Steps under an L1 penalty: coordinate descent on the risk's quadratic model.

Only a working set of coefficients moves in a step: those in use and those that most want to be.
The intercepts are eliminated from the model, which is the same as centring under its weights.
"""

import math

import numpy as np
from scipy.linalg.blas import ddot

from sklin._design.design import Design
from sklin._kernels.linear.descent import descend
from sklin._kernels.linear.quadratic import ColumnQuadratic, GramQuadratic, Quadratic
from sklin._solvers.inverses import Cholesky
from sklin._solvers.newton import Goal, Point, Step
from sklin._solvers.penalty import Penalty
from sklin._solvers.preconditioner import Sampler
from sklin._solvers.risk import CALL_COST, Penalised

LEAST_GROWTH = 64  # features that may join the working set in one step
MAX_SWEEPS = 200  # for one model
MAX_ROUNDS = 10  # over the classes, for one model
USUAL_SWEEPS = 10  # before there is any evidence
# The share of its duality gap that a model is left with.
GRAM_FORCING, COLUMN_FORCING = 1e-3, 0.1


class ProximalNewton:
    def __init__(self, objective: Penalised) -> None:
        self.objective, self.risk = objective, objective.risk
        self.sampler = Sampler(self.risk)
        self.sweeps = USUAL_SWEEPS  # the most that a model in column form has needed
        self.held: tuple[np.ndarray, Design] | None = None  # features, and a copy of their columns

    def retarget(self, objective: Penalised) -> None:
        self.objective, self.sampler.drawn = objective, 0

    def propose(self, point: Point, goal: Goal, overshot: bool) -> Step:
        objective, risk = self.objective, self.risk
        features, complete = self._working_set(point)
        gradient = point.gradient - objective.l2 * point.coef  # the risk's
        self.sampler.advance(overshot)
        sweep_cost = 4 * risk.k * risk.design.storage.column_entries(features) + risk.k * CALL_COST
        fits = risk.can_hold((risk.k * len(features)) ** 2) or len(features) <= LEAST_GROWTH
        if not len(features) or (
            fits
            and risk.hessian_cost(self.sampler.size(features), features) <= self.sweeps * sweep_cost
        ):
            direction, model_change, gap = self._on_gram(point, gradient, features)
        else:
            direction, model_change, gap = self._on_columns(point, features)
        old, new = point.coef, point.coef + direction
        # Term by term, since the gain may be far below the rounding error of either penalty.
        growth = np.where(old * new > 0, np.sign(old) * direction, np.abs(new) - np.abs(old))
        change = ddot(objective.l1, growth) + ddot(objective.l2 * direction, old + new) / 2
        return Step(direction, abs(change + model_change), complete and gap <= goal.bound)

    def _working_set(self, point: Point) -> tuple[np.ndarray, bool]:
        """Sorted features, and whether they include all that want to move."""
        objective, k = self.objective, self.risk.k
        coef, l1 = point.coef[: objective.n_slopes], objective.l1[: objective.n_slopes]
        pull = np.abs(point.gradient[: objective.n_slopes])
        wanted = np.flatnonzero((pull > 0.9 * l1) | (coef != 0))
        urge = np.where(coef[wanted] != 0, np.inf, pull[wanted] / l1[wanted])
        n_used = int(np.count_nonzero(urge == np.inf))
        room = n_used + max(n_used, LEAST_GROWTH, min(self.risk.p // 10, self.risk.n // 4))
        complete = int(np.count_nonzero(urge > 1)) <= room
        if len(wanted) > room:
            wanted = np.sort(wanted[np.argpartition(-urge, room)[:room]])
        return wanted if k == 1 else np.unique(wanted // k), complete

    def _on_gram(
        self, point: Point, gradient: np.ndarray, features: np.ndarray
    ) -> tuple[np.ndarray, float, float]:
        """The direction, the change in the risk's model, and the duality gap that is left."""
        risk, k = self.risk, self.risk.k
        slots = (k * features[:, None] + np.arange(k)).ravel()
        size, direction = len(slots), np.zeros(risk.size)
        if not size and not risk.intercept:
            return direction, 0, 0
        sample = self.sampler.size(features)
        hessian = risk.hessian(point, sample, features)
        gram, pull, w = hessian[:size, :size], -gradient[slots], point.coef[slots]
        free, response = np.zeros(0), np.zeros((0, size))
        if risk.intercept:  # their best step is `free − response @ move`
            block = hessian[size:, size:]
            inverse = Cholesky(block + (block.diagonal().min() / k if k > 1 else 0), k).solve
            inverse_block = np.array([inverse(unit) for unit in np.eye(k)])
            free, response = -inverse_block @ gradient[-k:], inverse_block @ hessian[size:, :size]
            gram = gram - hessian[:size, size:] @ response
            pull -= hessian[:size, size:] @ free
        varies = gram.diagonal() > 1e-11 * hessian.diagonal()[:size]  # or else is rounding
        norms = gram.diagonal() * varies
        if sample is not None and not varies.all():  # it may have missed a rare feature
            self.sampler.give_up()
            return self._on_gram(point, gradient, features)
        gap = 0.0
        if size:
            # As least squares, ½‖b − Aw‖² may have any constant term that keeps it positive.
            fitted = gram @ w
            squares = 100 * abs(point.value) + abs(ddot(w, fitted + 2 * pull))
            quadratic = GramQuadratic(gram, norms, (fitted + pull)[:, None], squares)
            new, gap, _ = self._descend(quadratic, slots, w, GRAM_FORCING)
            direction[slots] = new - w
        move = np.append(direction[slots], free - response @ direction[slots])
        direction[risk.p * k :] = move[size:]
        return direction, ddot(gradient, direction) + ddot(move, hessian @ move) / 2, gap

    def _on_columns(self, point: Point, features: np.ndarray) -> tuple[np.ndarray, float, float]:
        """As `_on_gram`. Classes take turns, each seeing the others' moves in its rows' slopes."""
        risk, k = self.risk, self.risk.k
        features, columns = self._hold(features)
        slopes = point.rows[0].T.copy()
        # A misfit row with no curvature would be infinitely far out in the least-squares form.
        curvatures = np.maximum(risk.class_curvatures(point), 1e-3 * np.abs(slopes))
        designs = [columns.reweighted(curvature) for curvature in curvatures]
        coef, total, gap, most_progress = point.coef.copy(), 0.0, 0.0, 0.0
        if k > 1:
            weighted = np.ascontiguousarray(point.rows[1].T)
            probabilities = weighted / risk.row_weights
        for _ in range(MAX_ROUNDS if k > 1 else 1):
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
            most_progress = max(most_progress, progress)
            if progress <= 0.01 * most_progress:
                break
        return coef - point.coef, total, gap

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
        coef[slots], gap, sweeps = self._descend(quadratic, slots, w, COLUMN_FORCING)
        self.sweeps = max(self.sweeps, sweeps)
        move = coef[slots] - w
        if design.centred:
            coef[self.objective.n_slopes + slots[0] % self.risk.k] += free - design.drift @ move
        return design.matvec(move) + free, gap

    def _hold(self, features: np.ndarray) -> tuple[np.ndarray, Design]:
        """A copy of these columns. The last serves again if it has them and not too many more."""
        if self.held is not None:
            held = self.held[0]
            if len(held) <= 1.5 * len(features) and np.isin(features, held).all():
                return self.held
        self.held = features, self.risk.design.take_columns(features)
        return self.held

    def _descend(
        self, quadratic: Quadratic, slots: np.ndarray, w: np.ndarray, forcing: float
    ) -> tuple[np.ndarray, float, int]:
        """Reduce the model's duality gap from w. Returns the point, its gap and the sweeps made."""
        point = Penalty(self.objective.l1[slots], self.objective.l2[slots]).iterate(quadratic)
        coefs, report, strengths = w.reshape(1, -1, 1).copy(), np.zeros((1, 3)), np.ones((1, 2))
        descend(point, strengths, coefs, report, 0, 1, 1, 0, math.inf, None)  # only measures
        if report[0, 2] > 0:
            tol = forcing * report[0, 2]
            descend(point, strengths, coefs, report, 0, 1, tol, MAX_SWEEPS, math.inf, None)
        return coefs.ravel(), report[0, 1], int(report[0, 0])
