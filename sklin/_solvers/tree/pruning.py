"""The pruning rules that need only a tree's shape and a few numbers for each node.

Each returns a mask of the nodes that become leaves. Ties prune, and empty leaves count as leaves.
Esposito, Malerba and Semeraro (1997) compare them.
"""

import numpy as np

from sklin._kernels.tree.pruning import leaf_sums, least_costs
from sklin._kernels.tree.raising import estimated_errors

ROUNDING = 1e-12  # sums that agree to this relative distance tie
TOLERANCE = 1e-6  # of C4.5's comparisons


def useless(parents: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """C4.5's collapse of subtrees that make as many training errors as their root alone."""
    return errors - 0.001 - leaf_sums(parents, errors) < TOLERANCE


def pessimistic(parents: np.ndarray, weights: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Each leaf is charged half an error, and a subtree must win by a standard error."""
    charged = leaf_sums(parents, errors + 0.5)
    rate = np.divide(charged, weights, out=np.ones(len(weights)), where=charged < weights)
    return errors + 0.5 <= (charged + np.sqrt(charged * (1 - rate))) * (1 + ROUNDING)


def minimum_error(
    parents: np.ndarray, weights: np.ndarray, shares: np.ndarray, m: float, priors: np.ndarray
) -> np.ndarray:
    """A leaf's error rate is that of its best class, once m rows are added by the `priors`."""
    best = (shares * weights[:, None] + m * priors).max(axis=1)
    kept = np.divide(weights, weights + m, out=np.zeros(len(weights)), where=weights > 0)
    return least_loss(parents, (weights + m - best).clip(0) * kept)


def error_based(
    parents: np.ndarray, weights: np.ndarray, errors: np.ndarray, confidence: float
) -> np.ndarray:
    """A leaf's errors are their upper confidence limit, and a subtree must save a tenth of one."""
    estimates = estimated_errors(weights, errors, confidence)
    return least_costs(parents, estimates, 0, 0.1 + TOLERANCE)[1]


def least_loss(parents: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """The smallest subtree with the least sum of its leaves' `losses`."""
    return least_costs(parents, np.ascontiguousarray(losses), ROUNDING, 0)[1]


def unanimous(parents: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """The nodes whose leaves all predict the class numbers that they do.

    Those are the leaves' mean and their squares the mean square only if none differs.
    """
    n_leaves, agree = leaf_sums(parents, np.ones(len(parents))), np.ones(len(parents), bool)
    for moment in np.vstack([predictions.T, predictions.T**2]).astype(float, order="C"):
        agree &= leaf_sums(parents, moment) == moment * n_leaves
    return agree
