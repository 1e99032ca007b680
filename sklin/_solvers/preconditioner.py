"""How much of the Hessian to compute, and when.

A better inverse saves passes over X, but it is hard to say how many. So it is bought once
the passes made have cost as much as it does, which is never worse than twice the best choice.
"""

import math

import numpy as np

from sklin._solvers.inverses import ClassBlocks, Diagonal, Whole
from sklin._solvers.newton import Point
from sklin._solvers.risk import Penalised, Risk

# With m rows a feature, a sampled Hessian's step divides the distance to the minimum by about m.
ROWS_PER_FEATURE = 50
CREDIT, PATH_CREDIT = 16, 4  # passes expected of a fit, and of each further one on a path
EARLY_SAMPLES = 4  # after so many, slow progress is put down to sampling and not to the start

Inverse = Whole | ClassBlocks | Diagonal


class Sampler:
    """The number of rows behind each Hessian, which grows while the fit is slow to converge."""

    def __init__(self, risk: Risk) -> None:
        self.risk, self.growth, self.drawn = risk, 1.0, 0

    def size(self, columns: np.ndarray | None = None) -> int | None:
        """None stands for all rows."""
        risk = self.risk
        width = risk.p if columns is None else len(columns)
        density = (1 + risk.storage.entries) / (risk.n * risk.p)  # a zero tells nothing
        rows = self.growth * max(ROWS_PER_FEATURE * width, 2000) / density
        if 2 * rows < risk.n:  # more cost little beside the pass that goes with them
            rows = max(rows, risk.n * min(risk.work / (3 * risk.hessian_cost(None, columns)), 0.1))
        return int(rows) if 2 * rows < risk.n else None

    def advance(self, overshot: bool) -> None:
        """Call before each draw. Overshooting is the mark of rare rows that a sample missed."""
        self.drawn += 1
        self.growth *= 4 if overshot else 2 if self.drawn > EARLY_SAMPLES else 1

    def give_up(self) -> None:
        self.growth = math.inf


class Preconditioner:
    """An approximate inverse of the Hessian, which improves as a fit goes on."""

    def __init__(self, objective: Penalised, n_penalties: int = 1) -> None:
        self.credit = CREDIT + PATH_CREDIT * (n_penalties - 1)
        self.objective, self.risk = objective, objective.risk
        self.sampler = Sampler(self.risk)
        self.inverse: Inverse | None = None
        self.point: Point | None = None  # where it was measured
        self.measured_at = self.risk.passes

    def retarget(self, objective: Penalised) -> None:
        """Move on to another penalty for the same risk."""
        self.objective, self.sampler.drawn = objective, 0
        if self.inverse is not None:
            self.inverse.penalise(objective)

    def solve(self, v: np.ndarray) -> np.ndarray:
        assert self.inverse is not None
        return self.inverse.solve(v)

    @property
    def is_whole(self) -> bool:
        return isinstance(self.inverse, Whole)

    def renew(
        self, point: Point, overshot: bool, credit: float = 0, forecast: float | None = None
    ) -> bool:
        """Measure the best inverse that the passes so far have paid for, if that is due.

        A `forecast` of the passes still needed brings that forward or puts it off.
        """
        risk, sample = self.risk, self.sampler.size()
        budget = risk.passes + credit + (self.credit if self.inverse is None else 0)
        if forecast is not None and self.credit == CREDIT:  # on a path, more are to come
            budget = min(0.7 * forecast, 3 * budget)
        if not self.objective.has_l2:  # only the whole Hessian shows which columns are dependent
            budget += 100
        kind: type[Inverse]
        for kind in (Whole, ClassBlocks, Diagonal):
            cost = kind.cost(risk, sample) / risk.pass_cost
            if cost <= budget or isinstance(self.inverse, kind):
                break
        if isinstance(self.inverse, kind):
            wait = cost - 0.5 if kind is Whole else max(8 * cost, self.measured_at)
            if risk.passes - self.measured_at + credit < wait or self._is_at(point, overshot):
                return False
        self.sampler.advance(overshot)
        self.point, self.measured_at, sample = point, risk.passes, self.sampler.size()
        self.inverse = kind(risk, point, sample)
        if not self.inverse.penalise(self.objective) and sample is not None:
            self.sampler.give_up()
            self.inverse = kind(risk, point, None)
            self.inverse.penalise(self.objective)
        return True

    def _is_at(self, point: Point, overshot: bool) -> bool:
        """Whether it was measured at this point, and has not been found wanting there."""
        return self.point is not None and self.point.rows is point.rows and not overshot

    def distance_bound(self, point: Point, gradient: np.ndarray) -> float:
        """How much at most is to be gained at a point with this gradient, to second order."""
        if not isinstance(self.inverse, Whole) or self.point is None:
            return self.objective.gap_bound(gradient)
        bound = float(gradient @ self.solve(gradient)) / 2
        bound += self.inverse.cholesky.unreachable_gain(gradient)
        bound *= self.risk.shrinkage(self.point, point)
        return min(self.objective.gap_bound(gradient), bound)
