"""The one Newton driver: a line search along whatever steps a method proposes.

A step comes with its gain: the fall in the objective that the method's quadratic model predicts,
which for an exact Hessian is half the squared Newton decrement. It estimates the distance to the
minimum in any units, and the driver stops once gain ≤ tol² × objective. So `tol` is about the
relative error of the fitted scores.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from sklin._threads import checkpoint

ROUNDING = 16 * float(np.finfo(float).eps)  # of a sum, relative to the size of its terms
ARMIJO = 1e-4  # the share of the predicted gain that a step must deliver
BEST_CONTRACTION = 0.03  # of the gain, that the last step is trusted to bring
MAX_BACKTRACKS = 40
MAX_FAILED_SEARCHES = 3
MAX_STALLS = 8  # steps without progress, once the gain is lost in rounding


class Point(NamedTuple):
    coef: np.ndarray  # a flat vector
    value: float  # not negative, and infinite or NaN outside the domain
    gradient: np.ndarray  # of the smooth part
    rows: Any = None  # whatever the objective needs to find its Hessian here


class Step(NamedTuple):
    direction: np.ndarray
    gain: float
    reliable: bool = True  # False if the distance to the minimum may be far more than the gain


class Goal(NamedTuple):
    """What convergence asks of the distance to the minimum, in the objective's units."""

    estimate: float
    bound: float  # an inexact method must also show that the distance is below this


class Objective(Protocol):
    magnitude: float  # of any terms that cancel in the value
    floor: float  # a value so low that there is no need to go on

    def evaluate(self, coef: np.ndarray) -> Point: ...


class Method(Protocol):
    def propose(self, point: Point, goal: Goal, overshot: bool) -> Step:
        """A direction of descent. `overshot` says that the last step had to be cut short."""


class Control(NamedTuple):
    tol: float
    max_iter: int
    seed: int = 0
    report: Callable[[int, float, float], None] | None = None  # takes iteration, value and gain
    advance: Callable[[], None] | None = None  # is told of each epoch of a row-by-row solver
    watch: Callable[[np.ndarray], bool] | None = None  # sees each iterate, and may end the fit

    def is_stopped_at(self, coef: np.ndarray) -> bool:
        return self.watch is not None and self.watch(coef)


class Result(NamedTuple):
    coef: np.ndarray
    n_iter: int
    converged: bool
    point: Point  # the last one evaluated
    direction: np.ndarray  # the last one proposed


class Stopping:
    """The stopping rule. It takes a gain that rounding keeps from falling as convergence too."""

    def __init__(self, objective: Objective, control: Control, takes_step: bool = True) -> None:
        self.magnitude, self.control = objective.magnitude, control
        self.least_gain, self.stalls = math.inf, 0
        self.gains = [math.nan, math.nan, math.nan]  # the last three
        self.takes_step = takes_step

    def noise(self, point: Point) -> float:
        return ROUNDING * (abs(point.value) + self.magnitude)

    def goal(self, point: Point) -> Goal:
        tol, noise = max(self.control.tol, ROUNDING), self.noise(point)
        scale = max(point.value, noise)
        estimate, (first, second, third) = tol * tol * scale, self.gains
        if self.takes_step and first > second > third > 0:  # the last step will gain as these did
            estimate /= max(second / first, third / second, BEST_CONTRACTION)
        return Goal(estimate, max(tol * scale, noise))

    def is_met(self, iteration: int, point: Point, step: Step, goal: Goal) -> bool:
        if self.control.report is not None:
            self.control.report(iteration, point.value, step.gain)
        stalled = self.least_gain <= step.gain <= self.noise(point)
        self.stalls = self.stalls + 1 if stalled else 0
        self.least_gain = min(self.least_gain, step.gain)
        close = step.reliable and step.gain <= goal.estimate
        self.gains = [*self.gains[1:], step.gain]
        return close or self.stalls >= MAX_STALLS


def minimise(objective: Objective, method: Method, point: Point, control: Control) -> Result:
    """Descend from an evaluated point. The last step is too short to need a search."""
    stopping, direction = Stopping(objective, control), np.zeros(len(point.coef))
    overshot, failures = False, 0
    for iteration in range(1, control.max_iter + 1):
        checkpoint()
        goal = stopping.goal(point)
        step = method.propose(point, goal, overshot)
        direction, noise = step.direction, stopping.noise(point)
        if stopping.is_met(iteration, point, step, goal):
            control.is_stopped_at(coef := point.coef + direction)
            return Result(coef, iteration, True, point, direction)
        point, length = _search(objective, point, step, noise)
        overshot, failures = length < 1, failures + (length == 0)
        if control.is_stopped_at(point.coef) or point.value <= objective.floor:
            return Result(point.coef, iteration, True, point, direction)
        if failures == MAX_FAILED_SEARCHES:
            # Scores that are small differences of large terms are noisier than `noise` allows.
            return Result(point.coef, iteration, step.gain <= 1e5 * noise, point, direction)
    return Result(point.coef, control.max_iter, False, point, direction)


def _search(objective: Objective, start: Point, step: Step, noise: float) -> tuple[Point, float]:
    """Backtrack to the minimum of a parabola, by a factor between 2 and 10 each time."""
    # The value cannot fall below zero, so a model that promises more has too long a step.
    length = 1.0 if step.gain <= 2 * start.value + noise else (start.value + noise) / step.gain / 2
    for _ in range(MAX_BACKTRACKS if step.gain < math.inf else 0):
        point = objective.evaluate(start.coef + length * step.direction)
        rise, gain = point.value - start.value, length * step.gain
        if rise <= noise - ARMIJO * gain:
            return point, length
        length *= min(max(0.1, gain / (rise + 2 * gain)), 0.5)
    return start, 0
