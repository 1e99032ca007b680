"""Huber regression with its scale σ (Owen, 2007): Σ w σ (1 + H(r / σ)) + α ‖β‖².

H(t) is t² up to ε, and linear beyond. Newton's method serves while many rows are within ε σ. As σ
falls to zero the objective becomes that of a median, with kinks, and an interior-point method
takes over.
"""

import math
from typing import NamedTuple

import numpy as np

from sklin._design.design import Design
from sklin._kernels.linear.losses import SquaredLoss
from sklin._solvers.huber_barrier import solve_barrier
from sklin._solvers.newton import Control, Point, minimise
from sklin._solvers.risk import Penalised, Risk
from sklin._solvers.robust_units import robust_units
from sklin._solvers.smooth_steps import QuasiNewton

# In units of y's typical spread:
LEAST_SCALE = 1e-12
FAR = 1e3  # targets are brought in to this, or they would drown the others' share of the objective

OUTLIER_CURVATURE = 0.02  # of the parabola that bounds an outlier's loss; keeps Hessians regular
NEWTON_STEPS = 25  # before the interior-point method takes over
MOST_COLUMNS = 3000  # for that method, whose steps factorise a p × p matrix


class HuberFit(NamedTuple):
    coef: np.ndarray
    intercept: float
    scale: float
    resolution: float  # residuals below this are zero as far as the solver can tell
    n_iter: int
    converged: bool


class HuberRisk(Risk):
    """The rows' part of the objective, at the scale that is best for each point."""

    def __init__(self, design: Design, y: np.ndarray, epsilon: float) -> None:
        super().__init__(design, SquaredLoss(), y)
        self.epsilon, self.scale, self.magnitude = epsilon, math.inf, design.total_weight

    def residuals(self, coef: np.ndarray) -> np.ndarray:
        if not coef.any():
            return self.y
        residual = self.y - self.storage.times(coef[: self.p, None])[:, 0]
        return residual - coef[-1] if self.intercept else residual

    def evaluate(self, coef: np.ndarray) -> Point:
        self.passes += 1
        design, residual = self.design, self.residuals(coef)
        sizes = np.abs(residual)
        scale = self.fit_scale(sizes)
        kink = self.epsilon * scale
        clipped = residual.clip(-kink, kink)
        rows = np.empty((2, self.n, 1))
        slopes, curvatures = rows[:, :, 0]
        np.multiply(design.weighted(clipped), -2 / scale, out=slopes)
        np.divide(2 * OUTLIER_CURVATURE * self.epsilon, sizes, out=sizes)
        curvatures[:] = design.weighted(np.where(clipped == residual, 2 / scale, sizes))
        value = scale * design.total_weight - slopes @ residual + slopes @ clipped / 2
        gradient = self.storage.transposed_times(rows[0])[:, 0]
        if self.intercept:
            gradient = np.append(gradient, slopes.sum())
        return Point(coef, float(value), gradient, rows)

    def fit_scale(self, sizes: np.ndarray) -> float:
        """Solve Σ w min(r² / σ², ε²) = Σ w, starting from the last solution.

        The sum is concave and piecewise linear in 1 / σ², so Newton's steps end on the root.
        """
        design, scale = self.design, self.scale
        squares, weight = design.weighted(sizes * sizes), design.weight
        for step in range(100):
            outside = sizes > self.epsilon * scale
            count = np.count_nonzero(outside) if weight is None else weight @ outside
            room, inside = design.total_weight - self.epsilon**2 * count, squares @ ~outside
            if step == 0 and not (room > 0 and inside > 0):
                scale = math.inf
                continue
            scale, last = math.sqrt(inside / room) if room > 0 else 0, scale
            if not abs(scale - last) > 1e-9 * scale or scale <= LEAST_SCALE:
                break
        self.scale = max(scale, LEAST_SCALE) if scale < math.inf else math.inf
        return self.scale


def solve_huber(
    design: Design,
    y: np.ndarray,
    epsilon: float,
    alpha: float,
    control: Control,
    start: tuple[np.ndarray, float] | None,
) -> HuberFit:
    """Fit a design without zero weights, from the slopes and intercept `start` if they help."""
    y, origin, unit = robust_units(design, y, 0.5)
    l2, n_iter = 2 * alpha * unit, 0
    with np.errstate(all="ignore"):  # a trial step may overflow, and is then cut short
        for targets in (y.clip(-FAR, FAR), y):
            risk = HuberRisk(design, targets, epsilon)
            guess = start and risk.pack(start[0] / unit, np.atleast_1d(start[1] - origin) / unit)
            control = control._replace(max_iter=control.max_iter - n_iter)
            coef, residual, scale, steps, converged = _solve(risk, l2, control, guess)
            n_iter += steps
            # Bringing a target in changes nothing while it stays an outlier on the same side.
            moved = targets != y
            if not converged or (residual[moved] * np.sign(y[moved]) > epsilon * scale).all():
                break
    slopes, intercept = risk.unpack(unit * coef)
    return HuberFit(
        slopes[:, 0], origin + intercept[0], unit * scale, unit * 1e-8, n_iter, converged
    )


def _solve(
    risk: HuberRisk, l2: float, control: Control, guess: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, float, int, bool]:
    """The coefficients, their residuals, the scale, the steps taken and whether they converged."""
    coef, n_iter, has_fallback = np.zeros(risk.size), 0, risk.p <= MOST_COLUMNS
    if not (l2 > 1e-100 and risk.y.any()):
        risk.design.refuse_underflow()
    if not risk.y.any():
        return coef, risk.y, LEAST_SCALE, min(1, control.max_iter), True
    if risk.n > 5 * risk.size or not has_fallback:
        objective = Penalised(risk, 0, l2)
        starts = [objective.evaluate(point) for point in (coef, guess) if point is not None]
        risk.refuse_overflow(np.abs(starts[0].gradient))
        limit = min(control.max_iter, NEWTON_STEPS if has_fallback else control.max_iter)
        coef, n_iter, converged, point, _ = minimise(
            objective,
            QuasiNewton(objective, adaptive=True),
            min(starts, key=lambda point: point.value),
            control._replace(max_iter=limit),
        )
        residual = risk.residuals(coef)
        scale = risk.fit_scale(np.abs(residual))
        if converged and scale < max(1e-6, 0.05 * np.abs(residual).mean()):
            converged = _is_balanced(risk, point, control.tol)
        if converged or not has_fallback or n_iter == control.max_iter:
            return coef, residual, scale, n_iter, converged
    coef, scale, steps, converged = solve_barrier(
        risk.design, risk.y, risk.epsilon, l2, control.tol, control.max_iter - n_iter
    )
    coef = coef[: risk.size]
    return coef, risk.residuals(coef), max(scale, LEAST_SCALE), n_iter + steps, converged


def _is_balanced(risk: Risk, point: Point, tol: float) -> bool:
    """Whether the gradient vanishes. Near a kink the curvature is huge, and any step is short."""
    design = risk.design
    norms = np.append(design.square_norms, design.total_weight)[: risk.size]
    slack = (10 * tol) ** 2 * design.total_weight * np.where(norms > 0, norms, np.inf)
    return bool((point.gradient**2 <= slack).all())
