"""Rows of the Gram matrix, for methods that take on one column at a time."""

import numpy as np

from sklin._design.moments import Moments
from sklin._design.regression import Regression

# Rows that one pass over X computes for about the price of one.
BATCH = 8


class GramRows:
    """All rows if the problem has them; else a cache; or if even that would dwarf X, products.

    `rows[slots[j]]` is row j, once `slots[j]` is not negative.
    """

    rows: np.ndarray | None

    def __init__(self, problem: Moments | Regression, capacity: int) -> None:
        self.square_norms, p = problem.square_norms, len(problem.square_norms)
        if isinstance(problem, Moments):
            self.rows, self.slots = problem.gram, np.arange(p)
            return
        self.design, self.slots = problem.design, np.full(p, -1)
        fits = capacity * p <= max(2 * self.design.storage.entries, 2**22)
        self.rows = np.empty((min(p, capacity + 8 * BATCH), p)) if fits else None
        self.free = list(range(0 if self.rows is None else len(self.rows)))[::-1]

    def times(self, columns: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """AᵀWA[:, columns] @ vectors."""
        return self.design.rmatvec(self.design.weighted(self.design.matvec(vectors, columns)))

    def fetch(self, j: int, in_use: np.ndarray, urgency: np.ndarray) -> None:
        """Compute row j, and with it those of the most urgent other columns."""
        assert self.rows is not None
        if not self.free:
            idle = np.setdiff1d(np.flatnonzero(self.slots >= 0), in_use)
            self.free, self.slots[idle] = self.slots[idle].tolist(), -1
        urgency = np.where(self.slots < 0, urgency, -1)
        urgency[j] = np.inf
        count = min(BATCH, len(self.free))
        wanted = np.argpartition(-urgency, count - 1)[:count]
        wanted = wanted[urgency[wanted] >= 0]
        self.slots[wanted] = [self.free.pop() for _ in wanted]
        self.rows[self.slots[wanted]] = self.times(wanted, np.eye(len(wanted))).T
