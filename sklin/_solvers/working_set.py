"""The few columns of a wide problem that coordinate descent works on."""

import math

import numpy as np

from sklin._design.design import Design
from sklin._design.regression import Regression
from sklin._kernels.linear.quadratic import ColumnQuadratic, GramQuadratic, Quadratic
from sklin._solvers.penalty import Penalty

# Sweeps that a penalty is expected to take, before there is any evidence.
USUAL_SWEEPS = 10


class WorkingSet:
    """Chosen blocks of a `Regression`, held as a copy of their columns or as their Gram matrix.

    The Gram matrix costs more to make, but allows Newton steps. It is bought once sweeps over the
    columns have cost as much, and kept from then on.
    """

    def __init__(
        self, problem: Regression, penalty: Penalty, tasks: slice, prefer_gram: bool
    ) -> None:
        self.design, self.penalty = problem.design, penalty
        self.weighted_y = np.ascontiguousarray(problem.weighted_y[:, tasks].T)
        self.correlation = problem.correlation[:, tasks]
        self.target_squares = float(problem.target_squares[tasks].sum())
        self.blocks = self.columns = np.empty(0, np.intp)
        self.copy: Design | None = None
        self.gram: np.ndarray | None = np.empty((0, 0)) if prefer_gram else None
        self.max_work = math.inf  # what sweeps may cost before `use_gram` is due

    def choose(self, blocks: np.ndarray, n_penalties: int) -> None:
        """Hold these sorted blocks, on which that many penalties are to be solved."""
        storage, (n, p) = self.design.storage, self.design.shape
        columns = self.penalty.columns(blocks)
        entries, gram_cost = storage.column_entries(columns), storage.gram_cost(columns)
        affordable = len(columns) ** 2 <= max(2 * storage.entries, 2**22)
        quicker = len(columns) ** 2 <= entries and gram_cost <= USUAL_SWEEPS * n_penalties * entries
        too_tall_to_copy = storage.entries == n * p and n >= 10 * p and 10 * len(columns) > p
        self.copy = None
        if affordable and (self.gram is not None or quicker or too_tall_to_copy):
            self._hold_gram(blocks)
        else:
            self.blocks, self.columns, self.gram = blocks, columns, None
            self.copy = self.design.take_columns(columns)
            self.max_work = 4 * gram_cost + len(columns) ** 3 / 12 if affordable else math.inf

    def use_gram(self) -> None:
        assert self.copy is not None
        none, every = self.columns[:0], np.arange(len(self.columns))
        self.gram = self.copy.extend_gram(np.empty((0, 0)), none, none, every)
        self.max_work = math.inf

    def quadratic(self) -> Quadratic:
        norms = self.design.square_norms[self.columns]
        if self.gram is not None:
            return GramQuadratic(
                self.gram, norms, self.correlation[self.columns], self.target_squares
            )
        assert self.copy is not None
        return ColumnQuadratic(
            self.copy.storage.kernel,
            self.copy.drift,
            norms,
            self.design.weight,
            self.design.total_weight,
            self.weighted_y,
        )

    def pulls(self, coefs: np.ndarray) -> np.ndarray:
        """AᵀW(b − Aw) for all of A, as p × m × n_tasks, given m points on the columns held."""
        n_points, size, n_tasks = coefs.shape
        w = coefs.transpose(1, 0, 2).reshape(size, -1)
        if self.copy is not None:
            fitted = self.copy.matvec(w)
        elif self.design.storage.take_cost(self.columns) < self.design.storage.entries:
            fitted = self.design.take_columns(self.columns).matvec(w)
        else:
            padded = np.zeros((self.design.shape[1], w.shape[1]))
            padded[self.columns] = w
            fitted = self.design.matvec(padded)
        residuals = self.design.weighted(fitted).reshape(-1, n_points, n_tasks)
        np.subtract(self.weighted_y.T[:, None], residuals, out=residuals)
        return self.design.rmatvec(residuals.reshape(len(fitted), -1)).reshape(
            -1, n_points, n_tasks
        )

    def _hold_gram(self, blocks: np.ndarray) -> None:
        """Blocks already held stay in front, so that only the new rows need computing."""
        held = self.blocks[:0] if self.gram is None else self.blocks
        kept, new = held[np.isin(held, blocks)], blocks[~np.isin(blocks, held)]
        old = self.penalty.columns(kept)
        gram = np.empty((0, 0)) if self.gram is None else self.gram
        added, stays = self.penalty.columns(new), np.flatnonzero(np.isin(self.columns, old))
        if len(added) or len(old) < len(gram):
            self.gram = self.design.extend_gram(gram, stays, old, added)
        self.blocks, self.columns = np.concatenate([kept, new]), np.concatenate([old, added])
        self.max_work = math.inf
