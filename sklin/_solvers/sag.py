"""Solvers that visit one row at a time: SAG, SAGA and dual coordinate descent.

That they have slowed down does not show that they have arrived. So when an epoch changes little,
a Newton step is computed, though not taken, and its gain decides as it does for every solver.
"""

import math
from collections.abc import Callable

import numpy as np

from sklin._design.design import Design
from sklin._kernels.linear.dual import Multipliers
from sklin._kernels.linear.losses import SquaredLoss
from sklin._kernels.linear.sag import Averages
from sklin._solvers.newton import Control, Point, Result, Stopping
from sklin._solvers.proximal_newton import ProximalNewton
from sklin._solvers.risk import Penalised, Risk
from sklin._solvers.smooth_steps import QuasiNewton
from sklin._threads import checkpoint


def solve_sag(objective: Penalised, start: Point, control: Control, saga: bool) -> Result:
    """For a loss of bounded curvature. Only SAGA can take an L1 penalty."""
    risk = objective.risk
    risk.design.square_norms  # noqa: B018  (refuses squares that overflow)
    l1, l2 = (penalty[: objective.n_slopes : risk.k] for penalty in (objective.l1, objective.l2))
    rows = risk.rows_of(risk.storage.by_rows(contiguous=True))
    averages = Averages(rows, start.coef, l1, l2, saga, control.seed)
    return _run_epochs(objective, start, control, averages.epoch, averages.scales)


def solve_dual(objective: Penalised, start: Point, control: Control) -> Result:
    """For the log loss with no intercept, and an L2 penalty on every feature."""
    risk = objective.risk
    rows = risk.rows_of(risk.storage.by_rows(contiguous=True))
    scales = np.sqrt(risk.design.square_norms)
    multipliers = Multipliers(rows, objective.l2, control.seed)
    return _run_epochs(objective, start, control, multipliers.epoch, scales)


def ridge_by_sag(
    design: Design, y: np.ndarray, alpha: float | np.ndarray, control: Control, saga: bool
) -> Result:
    """Minimise ‖y − Xw − b‖²_W + Σ alpha w², for one target. The result's `coef` is w alone."""
    risk = Risk(design, SquaredLoss(), np.ascontiguousarray(y))
    objective = Penalised(risk, 0, alpha)
    with np.errstate(all="ignore"):
        result = solve_sag(objective, objective.penalise(risk.start()), control, saga)
    return result._replace(coef=result.coef[: risk.p])


def _run_epochs(
    objective: Penalised,
    point: Point,
    control: Control,
    epoch: Callable[[], np.ndarray],
    scales: np.ndarray,
) -> Result:
    stopping, coef, direction = (
        Stopping(objective, control, False),
        point.coef,
        np.zeros(len(scales)),
    )
    judge = ProximalNewton(objective) if objective.has_l1 else QuasiNewton(objective, True)
    trigger = max(10 * control.tol, 1e-10)  # the relative change at which to ask it
    due = 16  # or else at this epoch, in case the coefficients are too near zero to tell
    for iteration in range(1, control.max_iter + 1):
        checkpoint()
        previous, coef = coef, epoch()
        if control.advance:
            control.advance()
        if control.is_stopped_at(coef):
            return Result(coef, iteration, True, point, direction)
        change = np.linalg.norm((coef - previous) * scales) / np.linalg.norm(coef * scales)
        if change > trigger and iteration not in (due, control.max_iter):
            continue
        point = objective.evaluate(coef)
        goal = stopping.goal(point)
        step = judge.propose(point, goal, False)
        direction = step.direction
        if stopping.is_met(iteration, point, step, goal) or point.value <= objective.floor:
            return Result(coef, iteration, True, point, direction)
        shortfall = math.sqrt(goal.estimate / step.gain) if step.gain > 0 else 1
        trigger, due = change * min(max(shortfall, 1e-3), 0.7), max(due, 2 * iteration)
    return Result(coef, control.max_iter, False, point, direction)
