"""The shape of an elastic-net penalty, apart from its strength."""

import numpy as np

from sklin._kernels.linear.iterate import Iterate
from sklin._kernels.linear.quadratic import Quadratic


class Penalty:
    """Σ_g (l1 · l1_factors[g] · ‖w_g‖ + ½ l2 · l2_factors[g] · ‖w_g‖²), with w ≥ 0 if `positive`.

    `groups` numbers each feature's block from zero, with no gaps; by default each feature is a
    block. A block spans all tasks. Factors default to one, and zero leaves a block unpenalised.
    """

    def __init__(
        self,
        l1_factors: np.ndarray | None = None,
        l2_factors: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        positive: bool = False,
    ) -> None:
        self.l1_factors, self.l2_factors = l1_factors, l2_factors
        self.groups, self.positive = groups, positive

    def columns(self, blocks: np.ndarray) -> np.ndarray:
        """The features of these blocks, block after block."""
        if self.groups is None:
            return blocks
        rank = np.full(self.groups.max() + 1, len(blocks))
        rank[blocks] = np.arange(len(blocks))
        ranks = rank[self.groups]
        return ranks.argsort(kind="stable")[: np.count_nonzero(ranks < len(blocks))]

    def norms(self, values: np.ndarray) -> np.ndarray:
        """The norm of each block of a p × … × n_tasks array, as an n_blocks × … array."""
        if self.groups is None and values.shape[-1] == 1:
            return np.abs(values[..., 0])
        squares = np.einsum("...t,...t->...", values, values)
        if self.groups is not None:
            by_feature, squares = squares, np.zeros((self.groups.max() + 1, *squares.shape[1:]))
            np.add.at(squares, self.groups, by_feature)
        return np.sqrt(squares)

    def entry_strengths(self, pulls: np.ndarray) -> np.ndarray:
        """The l1 below which each block would leave zero, given p × … × n_tasks pulls."""
        norms = self.norms(np.maximum(pulls, 0) if self.positive else pulls)
        if self.l1_factors is None:
            return norms
        factors = self.l1_factors.reshape(-1, *[1] * (norms.ndim - 1))
        return np.divide(norms, factors, out=np.full_like(norms, np.inf), where=factors > 0)

    def iterate(self, quadratic: Quadratic, blocks: np.ndarray | None = None) -> Iterate:
        """A starting point for a quadratic in `columns(blocks)`, or in all ungrouped features."""
        l1, l2, starts = self.l1_factors, self.l2_factors, None
        if blocks is not None:
            l1, l2 = (None if factors is None else factors[blocks] for factors in (l1, l2))
            if self.groups is not None:
                starts = np.concatenate([[0], np.bincount(self.groups)[blocks].cumsum()])
        return Iterate(quadratic, l1, l2, starts, self.positive)
