"""Minimal cost-complexity pruning (Breiman et al., 1984), on a tree given by its nodes' parents.

A node's risk is what it would add to the loss as a leaf. For a given alpha, the pruned tree is the
smallest with the least sum of its leaves' risks plus alpha for each leaf.
"""

from typing import NamedTuple

import numpy as np

from sklin._kernels.tree.pruning import weakest_links

# Alphas are differences of risks, and count as equal within this relative distance.
TIE = 1e-10


class Path(NamedTuple):
    """The distinct pruned trees. Each is optimal from its alpha up to the next one."""

    alphas: np.ndarray
    risks: np.ndarray
    n_leaves: np.ndarray


class PruningSequence:
    """`alphas` holds for each node the least alpha at which it has no children."""

    def __init__(self, parents: np.ndarray, risks: np.ndarray) -> None:
        self.parents, self.risks = parents, risks
        self.n_children = np.bincount(parents[1:], minlength=len(parents))
        gains = risks - np.bincount(parents[1:], risks[1:], len(parents))
        gains[(self.n_children == 0) | (gains <= 1e-14 * risks)] = 0
        self.gains, self.alphas = gains, weakest_links(parents, gains)

    def collapsed(self, alpha: float) -> np.ndarray:
        """Which nodes have no children at `alpha`. As in scikit-learn, zero prunes nothing."""
        return self.alphas <= alpha * (1 + TIE) if alpha > 0 else self.n_children == 0

    def path(self) -> Path:
        inner = self.n_children.nonzero()[0]
        inner = inner[self.alphas[inner].argsort(kind="stable")]
        alphas = np.r_[0, self.alphas[inner]]
        risks = np.r_[self.risks[self.n_children == 0].sum(), self.gains[inner]].cumsum()
        n_leaves = len(self.parents) - len(inner) - np.r_[0, self.n_children[inner] - 1].cumsum()
        last = np.r_[alphas[1:] > alphas[:-1] * (1 + TIE), True]
        # Splits that gain nothing go at any positive alpha, but stay at zero.
        return Path(alphas[last], risks[last], np.r_[n_leaves[0], n_leaves[last][1:]])

    def sum_over_leaves(self, by_node: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """For each column of `by_node` and each of the rising `alphas`, the sum over the leaves.

        A node is a leaf from its own alpha until its parent's, so the sums change at those two.
        """
        inner = self.n_children > 0
        first = np.zeros(len(inner), np.intp)
        first[inner] = (alphas * (1 + TIE)).searchsorted(self.alphas[inner])
        first[inner & (first == 0)] = alphas[0] == 0
        stop = np.r_[len(alphas), first[self.parents[1:]]]
        lives = first < stop
        first, stop = first[lives], stop[lives]

        def total(values: np.ndarray) -> np.ndarray:
            if (infinite := np.isinf(values)).any():
                return np.where(total(infinite) > 0, np.inf, total(np.where(infinite, 0, values)))
            changes = np.bincount(first, values, len(alphas) + 1)
            return (changes - np.bincount(stop, values, len(alphas) + 1)).cumsum()[:-1]

        return np.array([total(column) for column in by_node[lives].T])
