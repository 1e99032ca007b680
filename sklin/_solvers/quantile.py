"""Quantile regression with an L1 penalty: scaling, the choice of columns, and SciPy's solvers."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.linalg.lapack import dpstrf

from sklin._design.design import Design
from sklin._solvers.interior_point import INFEASIBILITY, Program, solve_program
from sklin._solvers.robust_units import robust_units

FIRST_COLUMNS = 128
MOST_COLUMNS = 6000  # beyond this, factorising a dense p × p system takes seconds a step


class QuantileFit(NamedTuple):
    coef: np.ndarray
    intercept: float
    n_iter: int
    failure: str | None = None


class QuantileProblem:
    """Minimise mean(pinball(y − Xw − b)) + alpha ‖w‖₁ for a design without zero weights.

    The solvers see y less its quantile, in units of a typical deviation from it.
    """

    def __init__(self, design: Design, y: np.ndarray, quantile: float, alpha: float) -> None:
        self.design, self.quantile, self.alpha = design, quantile, alpha
        self.weight = design.weighted(np.ones(len(y))) / design.total_weight
        self.y, self.origin, self.unit = robust_units(design, y, quantile)
        self.norms = np.sqrt(design.square_norms / design.total_weight)
        # By Cauchy and Schwarz, no dual point pulls harder on a column than its norm times this.
        reach = (
            (quantile * (1 - quantile)) ** 0.5 if design.centred else max(quantile, 1 - quantile)
        )
        self.candidates = np.flatnonzero((self.norms * reach > alpha) & self.y.any())

    def by_interior_point(self, max_iter: int) -> QuantileFit:
        """Solve on a set of columns, which grows until no other is pulled harder than alpha."""
        design, waiting = self.design, self.candidates
        columns, theta, n_iter = waiting[:0], np.zeros(1), 0
        pull = self.quantile - (self.y < 0)
        failure = None
        while len(waiting) and not failure:
            room = max(FIRST_COLUMNS, len(columns) if self.alpha else design.shape[0])
            if len(columns) or len(waiting) > room:
                force = np.abs(design.rmatvec(self.weight * pull))[waiting]
                excess = (force - self.alpha) / self.norms[waiting]
                if len(columns) and excess.max() <= INFEASIBILITY / 100:
                    break
                waiting = waiting[np.argsort(-excess, kind="stable")]
            grown = np.union1d(columns, waiting[:room])
            if len(grown) > MOST_COLUMNS:
                failure = f"it needs more than {MOST_COLUMNS} columns at once"
                break
            grown = grown if self.alpha else self._independent(grown)
            if len(grown) <= len(columns):
                failure = "the columns of X are nearly collinear"
                break
            columns = grown
            waiting = np.setdiff1d(self.candidates, columns, assume_unique=True)
            program = Program(
                design.storage.take_columns(columns),
                self.y,
                self.weight,
                self.quantile,
                self.alpha,
                design.centred,
                self.norms[columns],
            )
            theta, pull, steps, converged = solve_program(program, max_iter)
            n_iter += steps
            if not converged:
                failure = f"its duality gap was still open after {steps} steps"
        return self._in_user_units(columns, theta, n_iter, failure)

    def by_linprog(self, method: str, options: dict[str, Any] | None) -> QuantileFit:
        """Solve the dual, whose few constraints have the coefficients as their multipliers."""
        from scipy.optimize import linprog

        design, columns = self.design, self.candidates
        if not len(columns):
            return self._in_user_units(columns, np.zeros(1), 0, None)
        norms, n = self.norms[columns], len(self.y)
        scaled = sp.csc_array(design.storage.take_columns(columns).values()) / norms
        constraints = sp.block_array(
            [[scaled.T, sp.eye_array(len(columns))], [np.full((1, n), float(design.centred)), None]]
        )
        low = np.concatenate([(self.quantile - 1) * self.weight, -self.alpha / norms])
        high = np.concatenate([self.quantile * self.weight, self.alpha / norms])
        result = linprog(
            np.concatenate([-self.y, np.zeros(len(columns))]),
            A_eq=constraints,
            b_eq=np.zeros(len(columns) + 1),
            bounds=n * np.column_stack([low, high]),
            method=method,
            options=options,
        )
        if not result.success:
            return self._in_user_units(columns[:0], np.zeros(1), result.nit, result.message)
        theta = -result.eqlin.marginals
        theta[np.abs(theta) <= 1e-12 * np.abs(theta).max()] = 0
        theta[:-1] /= norms
        return self._in_user_units(columns, theta, result.nit, None)

    def _independent(self, columns: np.ndarray) -> np.ndarray:
        """Those of the columns that span them all, by Cholesky with pivoting."""
        whole = len(columns) == self.design.shape[1]
        part = self.design if whole else self.design.take_columns(columns)
        gram = part.moments().gram
        # The taper settles ties in favour of earlier columns, where rounding would toss a coin.
        scale = np.linspace(1, 0.999, len(columns)) / np.sqrt(self.design.square_norms[columns])
        _, pivots, rank, _ = dpstrf(gram * scale * scale[:, None], tol=1e-12)
        return np.sort(columns[pivots[:rank] - 1])

    def _in_user_units(
        self, columns: np.ndarray, theta: np.ndarray, n_iter: int, failure: str | None
    ) -> QuantileFit:
        coef = np.zeros(self.design.shape[1])
        coef[columns] = self.unit * theta[:-1]
        shift = self.design.storage.shift
        intercept = self.origin + self.unit * theta[-1] - (0 if shift is None else shift @ coef)
        return QuantileFit(coef, intercept if self.design.centred else 0.0, n_iter, failure)
