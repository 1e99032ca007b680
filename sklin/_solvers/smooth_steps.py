"""Methods that propose steps for a smooth objective: exact, truncated and quasi-Newton."""

import math
from collections import deque
from typing import Protocol

import numpy as np
from scipy.linalg.blas import daxpy, ddot

from sklin._solvers.inverses import Cholesky, balance
from sklin._solvers.newton import ROUNDING, Goal, Point, Step
from sklin._solvers.preconditioner import Preconditioner
from sklin._solvers.risk import Penalised
from sklin._threads import checkpoint

LEAST_MEMORY, MOST_MEMORY = 6, 30  # pairs that L-BFGS keeps, as they are cheap beside a pass
SLOW = 0.03  # a step that leaves more than this share of the gain wants a better Hessian
MAX_PRODUCTS = 1000  # in one run of conjugate gradients
QUASI_NEWTON_STEPS = 50  # after which "auto" takes the problem for ill-conditioned


class HasHessian(Protocol):
    n_slopes: int  # the leading coefficients, whose norm is kept least if the optimum is not unique

    def hessian(self, point: Point) -> np.ndarray: ...


class ExactNewton:
    def __init__(self, objective: HasHessian) -> None:
        self.objective = objective

    def retarget(self, objective: Penalised) -> None:
        self.objective = objective

    def propose(self, point: Point, goal: Goal, overshot: bool) -> Step:
        cholesky = Cholesky(self.objective.hessian(point), self.objective.n_slopes)
        direction = -cholesky.solve(point.gradient)
        reliable = cholesky.unreachable_gain(point.gradient) <= goal.bound
        return Step(direction, abs(ddot(direction, point.gradient)) / 2, reliable)


class TruncatedNewton:
    """Preconditioned conjugate gradients on Hessian products, more exact near the minimum."""

    def __init__(self, objective: Penalised, n_penalties: int = 1) -> None:
        self.objective, self.preconditioner = objective, Preconditioner(objective, n_penalties)

    def retarget(self, objective: Penalised) -> None:
        self.objective = objective
        self.preconditioner.retarget(objective)

    def propose(self, point: Point, goal: Goal, overshot: bool) -> Step:
        objective, preconditioner = self.objective, self.preconditioner
        preconditioner.renew(point, overshot)
        direction, residual = np.zeros(len(point.coef)), -point.gradient
        search = preconditioner.solve(residual)
        first = size = ddot(residual, search)
        gain = 0.0
        for _ in range(MAX_PRODUCTS):
            checkpoint()
            product = daxpy(objective.l2 * search, objective.risk.hessian_times(point, search))
            curvature = ddot(search, product)
            if not (size > 0 and curvature > 0):
                break
            daxpy(search, direction, a=size / curvature)
            daxpy(product, residual, a=-size / curvature)
            gain += size / curvature * size / 2
            preconditioned = preconditioner.solve(residual)
            size, previous = ddot(residual, preconditioned), size
            if size <= 1e-12 * first:  # no better sign is to be had without a Hessian or L2
                return Step(
                    direction,
                    gain,
                    not preconditioner.is_whole or self._sure(point, residual, goal),
                )
            if gain > goal.estimate:
                if size <= first * min(0.03, math.sqrt(gain / max(point.value, gain))):
                    return Step(direction, gain)
            elif size <= 0.01 * first and self._sure(point, residual, goal):
                return Step(direction, gain)
            search = daxpy(search, preconditioned, a=size / previous)
        return Step(direction, gain, size <= 0 or self._sure(point, residual, goal))

    def _sure(self, point: Point, gradient: np.ndarray, goal: Goal) -> bool:
        return self.preconditioner.distance_bound(point, gradient) <= goal.bound


class QuasiNewton(TruncatedNewton):
    """L-BFGS (Nocedal, 1980) on top of the preconditioner.

    Its gain can be far too small where it has not yet learnt the curvature, so a claim of
    convergence that no bound supports is put to a Newton step.

    If `adaptive`, it turns into truncated Newton where steps prove many.
    """

    def __init__(self, objective: Penalised, adaptive: bool, n_penalties: int = 1) -> None:
        super().__init__(objective, n_penalties)
        self.adaptive = adaptive
        memory = int(objective.risk.work / (40 * objective.risk.size))
        memory = min(max(memory, LEAST_MEMORY), MOST_MEMORY)
        self.pairs: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=memory)
        self.last: Point | None = None
        self.gains, self.steps = [math.inf], 0

    def retarget(self, objective: Penalised) -> None:
        change = objective.l2 - self.objective.l2
        noise = 0 if self.last is None else ROUNDING * self.last.value
        pairs = [(move, turn + change * move) for move, turn, size in self.pairs if size > noise]
        self.pairs.clear()
        for move, turn in pairs:
            self._remember(move, turn)
        self.last, self.gains, self.steps = None, [math.inf], 0
        super().retarget(objective)

    def propose(self, point: Point, goal: Goal, overshot: bool) -> Step:
        preconditioner, last = self.preconditioner, self.last
        self.last, self.steps = point, self.steps + 1
        if last is not None and last.coef is point.coef:  # no step was found in that direction
            self.pairs.clear()
        if self.adaptive and self.steps > QUASI_NEWTON_STEPS:
            return super().propose(point, goal, overshot)
        if last is not None:
            self._remember(point.coef - last.coef, point.gradient - last.gradient)
        step = None if preconditioner.inverse is None else self._two_loops(point.gradient)
        is_slow = step is None or step.gain > max(SLOW * self.gains[-1], goal.estimate / SLOW)
        if (is_slow or overshot) and preconditioner.renew(point, overshot, 0, self._forecast(goal)):
            if preconditioner.is_whole:
                self.pairs.clear()
            step = None
        step = step or self._two_loops(point.gradient)
        self.gains.append(step.gain)
        if step.gain > goal.estimate or self._sure(point, point.gradient, goal):
            return step
        self.steps += QUASI_NEWTON_STEPS // 2
        preconditioner.renew(point, overshot, credit=20)
        return super().propose(point, goal, overshot)

    def _forecast(self, goal: Goal) -> float | None:
        """The steps still needed, at the rate of the last ten."""
        if len(self.gains) <= 12 or not min(self.gains[-1], goal.estimate) > 0:
            return None
        rate = math.log(max(self.gains[-11] / self.gains[-1], 1.1)) / 10
        return math.log(self.gains[-1] / goal.estimate) / rate

    def _remember(self, move: np.ndarray, turn: np.ndarray) -> None:
        """Keep a change of coefficients with the change of gradient that it caused."""
        if (curvature := ddot(move, turn)) > 0:
            self.pairs.append((move, turn, curvature))

    def _two_loops(self, gradient: np.ndarray) -> Step:
        direction, shares = -gradient, []
        for move, turn, curvature in reversed(self.pairs):
            shares.append(ddot(move, direction) / curvature)
            daxpy(turn, direction, a=-shares[-1])
        direction = self.preconditioner.solve(direction)
        if self.pairs:
            _, turn, curvature = self.pairs[-1]
            direction *= curvature / max(ddot(turn, self.preconditioner.solve(turn)), 1e-300)
        for move, turn, curvature in self.pairs:
            daxpy(move, direction, a=shares.pop() - ddot(turn, direction) / curvature)
        direction = balance(direction.reshape(-1, self.objective.risk.k))
        return Step(direction, abs(ddot(direction, gradient)) / 2)
