"""A trust region in the rows' scores, for when Newton steps keep overshooting.

A row that is fitted with confidence has next to no curvature, so the quadratic model lets a step
carry it any distance, until it meets the wall of its loss. A line search then shortens the whole
step for that one row's sake. Lending such rows some curvature bends the step instead.
"""

import numpy as np

from sklin._solvers.newton import Goal, Method, Point, Step
from sklin._solvers.risk import Risk

FIRST, LEAST, MOST = 0.03, 1e-4, 20.0  # strengths, beside the mean curvature
RISE, FALL = 4, 2


class Damped:
    """A method that sees damped curvatures after its steps have twice been cut short."""

    def __init__(self, method: Method, risk: Risk) -> None:
        self.method, self.risk = method, risk
        self.strength, self.overshoots = 0.0, 0

    def propose(self, point: Point, goal: Goal, overshot: bool) -> Step:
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

    def _damp(self, point: Point) -> Point:
        """Curvature falls exponentially with a row's distance d from its wall. The loan falls as
        1 / d², so that a row may move in proportion to that distance."""
        risk, rows = self.risk, point.rows.copy()
        weight = np.ones((1, 1)) if risk.design.weight is None else risk.design.weight[:, None]
        mean = risk.class_curvatures(point).sum() / (risk.k * risk.design.total_weight)
        distance = np.log(np.fmax(rows[1] / (weight * mean), 1e-300))
        rows[1] += self.strength * mean * weight / (1 + distance**2)
        if risk.k > 1:  # probabilities still add up to one
            rows[1] *= np.nan_to_num(weight / rows[1].sum(1, keepdims=True))
        return point._replace(rows=rows)
