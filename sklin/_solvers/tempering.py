"""Corrections to any method's steps, where the quadratic model is known to mislead."""

import numpy as np
from scipy.linalg.blas import ddot

from sklin._kernels.linear.losses import LogLoss
from sklin._solvers.newton import Goal, Method, Point, Step
from sklin._solvers.risk import Penalised

FIRST, LEAST, MOST = 0.03, 1e-4, 20.0  # strengths of damping, beside the mean curvature
RISE, FALL = 4, 2


class Tempered:
    """A method whose first step is stretched, and which is damped if it keeps overshooting."""

    def __init__(self, method: Method, objective: Penalised) -> None:
        self.method, self.objective, self.risk = method, objective, objective.risk
        self.strength, self.overshoots, self.started = 0.0, 0, False

    def propose(self, point: Point, goal: Goal, overshot: bool) -> Step:
        if not self.started:
            self.started = True
            return self._stretch(point, self.method.propose(point, goal, overshot))
        self.overshoots += overshot
        if overshot and self.overshoots > 1:
            self.strength = min(max(RISE * self.strength, FIRST), MOST)
        else:
            self.strength = self.strength / FALL if self.strength > LEAST else 0
        if not self.strength:
            return self.method.propose(point, goal, overshot)
        step = self.method.propose(self._damp(point), goal, overshot)
        if step.gain <= goal.estimate:
            self.strength = 0
        return step._replace(reliable=False)

    def _stretch(self, point: Point, step: Step) -> Step:
        """From no slopes, the log loss's step is a least-squares fit, which is too short: for two
        Gaussian classes, by the factor 1 − R² in the risk's curvature. A rare class is left alone,
        as its steps tend to be too long."""
        risk, total = self.risk, self.risk.design.total_weight
        is_even = isinstance(risk.loss, LogLoss) and point.value > 0.55 * total
        if not is_even or np.count_nonzero(point.coef[: risk.p]) or not step.gain > 0:
            return step
        bend = 2 * step.gain - ddot(step.direction, self.objective.l2 * step.direction)
        lost = bend * min(max(bend / total, 0), 0.6)
        return step._replace(direction=step.direction / (1 - lost / (2 * step.gain)))

    def _damp(self, point: Point) -> Point:
        """Lend curvature to the rows that are fitted with confidence: a trust region in scores.

        They have next to none, so the model lets a step carry one any distance d, up to the wall
        of its loss, and the whole step is cut short for its sake. The loan falls as 1 / d², so
        that a row may move in proportion to that distance.
        """
        risk, rows = self.risk, point.rows.copy()
        weight = np.ones((1, 1)) if risk.design.weight is None else risk.design.weight[:, None]
        mean = risk.class_curvatures(point).sum() / (risk.k * risk.design.total_weight)
        distance = np.log(np.fmax(rows[1] / (weight * mean), 1e-300))
        rows[1] += self.strength * mean * weight / (1 + distance**2)
        if risk.k > 1:  # probabilities still add up to one
            rows[1] *= np.nan_to_num(weight / rows[1].sum(1, keepdims=True))
        return point._replace(rows=rows)
