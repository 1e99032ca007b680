"""The few columns of a wide problem that coordinate descent works on."""

import math
from typing import NamedTuple

import numpy as np

from sklin._design.design import Design
from sklin._design.regression import Regression
from sklin._kernels.linear.quadratic import ColumnQuadratic, GramQuadratic, Quadratic
from sklin._solvers.penalty import Penalty

# Passes over the columns that a penalty is expected to take, before there is any evidence.
USUAL_PASSES = 24


class Control(NamedTuple):
    tol: float  # bound on the duality gap, relative to the objective
    max_iter: int  # sweeps for each strength
    seed: int | None = None  # shuffles the sweeps
    prefer_gram: bool = False


class WorkingSet:
    """Chosen blocks of a `Regression`, held as a copy of their columns or as their Gram matrix.

    The Gram matrix costs more to make, but allows Newton steps. It is bought once sweeps over the
    columns have cost as much, or used up a third of those allowed.
    """

    def __init__(
        self, problem: Regression, penalty: Penalty, tasks: slice, control: Control
    ) -> None:
        self.design, self.penalty = problem.design, penalty
        self.weighted_y = np.ascontiguousarray(problem.weighted_y[:, tasks].T)
        self.correlation = problem.correlation[:, tasks]
        self.target_squares = float(problem.target_squares[tasks].sum())
        self.blocks = self.columns = np.empty(0, np.intp)
        self.copy: Design | None = None
        self.gram: np.ndarray | None = None
        self.control = control
        self.max_work = math.inf  # what sweeps may cost before `use_gram` is due

    def choose(self, blocks: np.ndarray, n_penalties: int = 1, sweeps: float = 0) -> None:
        """Hold these sorted blocks, for that many penalties, the first having had `sweeps`."""
        storage, (n, p) = self.design.storage, self.design.shape
        columns = self.penalty.columns(blocks)
        size, entries = len(columns), storage.column_entries(columns)
        gram_cost, sweep_cost = storage.gram_cost(columns), 2 * max(entries, 1)
        newton_cost = 4 * gram_cost + size**3 / 12
        patience = n_penalties * newton_cost / sweep_cost - sweeps
        affordable = size**2 <= max(2 * storage.entries, 2**22)
        quicker = (
            size**2 <= entries * (1 if self.gram is None else 2)
            and gram_cost <= USUAL_PASSES * n_penalties * entries
        )
        too_tall_to_copy = storage.is_tall_array and 10 * size > p
        copy, self.copy, self.max_work = self.copy, None, math.inf
        if affordable and (
            self.control.prefer_gram
            or quicker
            or too_tall_to_copy
            or patience <= 0
            or 3 * sweeps > self.control.max_iter
        ):
            del copy
            self._hold_gram(blocks, storage.entries == n * p and not storage.is_tall_array)
        else:
            if not np.array_equal(columns, self.columns):
                copy = None  # freed before the next is made
            self.blocks, self.columns, self.gram = blocks, columns, None
            self.copy = copy or self.design.take_columns(columns)
            if affordable:
                self.max_work = patience * sweep_cost

    def use_gram(self) -> None:
        """Go on with the Gram matrix of the columns that were copied."""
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
        fitted = self.design.matvec(w, self.columns) if self.copy is None else self.copy.matvec(w)
        residuals = self.design.weighted(fitted).reshape(-1, n_points, n_tasks)
        np.subtract(self.weighted_y.T[:, None], residuals, out=residuals)
        return self.design.rmatvec(residuals.reshape(len(fitted), -1)).reshape(
            -1, n_points, n_tasks
        )

    def _hold_gram(self, blocks: np.ndarray, with_copy: bool) -> None:
        """Blocks already held stay in front, so that only the new rows need computing."""
        held, gram = self.blocks, self.gram
        if gram is None:
            held, gram = held[:0], np.empty((0, 0))
        marks = np.zeros(self.design.shape[1], bool)
        marks[blocks] = True
        kept = held[marks[held]]
        marks[held] = False
        new = np.flatnonzero(marks)
        old, added = self.penalty.columns(kept), self.penalty.columns(new)
        marks[:] = False
        marks[old] = True
        stays = np.flatnonzero(marks[self.columns])
        self.blocks, self.columns = np.concatenate([kept, new]), np.concatenate([old, added])
        source = self.design
        if with_copy:  # the columns are gathered once, for both this and `pulls`
            source = self.copy = self.design.take_columns(self.columns)
            old, added = np.arange(len(old)), np.arange(len(old), len(self.columns))
        self.gram = source.extend_gram(gram, stays, old, added)
