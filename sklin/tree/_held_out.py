"""How a tree's prunings fare on rows that it was not grown on (Breiman et al., 1984, chapter 3)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from sklin._estimator.features import Matrix
from sklin._kernels.tree.blending import Blender
from sklin._kernels.tree.pruning import losses_as_leaf
from sklin._solvers.tree.cost_complexity import PruningSequence
from sklin._threads import parallel_map
from sklin.tree._structure import Tree

# Larger tables grow one fold at a time, on all threads, to take the memory of one tree.
MOST_CELLS_SIDE_BY_SIDE = 1_000_000

_LOSSES = {
    "squared_error": "square",
    "friedman_mse": "square",
    "absolute_error": "pinball",
    "quantile": "pinball",
    "poisson": "deviance",
}

# Grows a tree on the training rows under some weights, as if X had so many rows.
Grow = Callable[[np.ndarray | None, int], Tree]
Risks = Callable[[Tree], np.ndarray]


class Rows(NamedTuple):
    """Converted data. `y` has a column for each output, of class numbers or of values."""

    X: Matrix
    y: np.ndarray
    weight: np.ndarray | None

    @property
    def every_weight(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.X[rows], self.y[rows], None if self.weight is None else self.weight[rows])


class Curve(NamedTuple):
    """The held-out loss at each candidate alpha, and the index of the one that is chosen."""

    by_fold: np.ndarray
    mean: np.ndarray
    standard_error: np.ndarray
    best: int


def candidates(alphas: np.ndarray) -> np.ndarray:
    """Each tree of a path stands for the geometric middle of its range of alphas."""
    return np.r_[np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf]


def node_losses(model: Any, tree: Tree, rows: Rows, unit: float = 1) -> np.ndarray:
    """Σ w l, Σ w² l and Σ w² l² for each node as a leaf, with the weights w counted in `unit`s."""
    criterion, weight = getattr(model, "criterion", None), rows.every_weight / unit
    predicted = model._majority(tree.value) if is_classifier(model) else tree.value[:, :, 0]

    def sums(leaves: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return losses_as_leaf(
            tree.parents,
            np.ascontiguousarray(leaves),
            np.ascontiguousarray(predicted, float),
            np.ascontiguousarray(y, float),
            weight,
            _LOSSES.get(str(criterion), "mistake"),
            model.quantile if criterion == "quantile" else 0.5,
        )

    def divided_errors(weight: np.ndarray) -> np.ndarray:
        counts = np.zeros((tree.node_count, tree.max_n_classes))
        Blender(tree, rows.X).count(np.ascontiguousarray(rows.y[:, 0]), weight, counts)
        leaves, labels = counts.nonzero()
        return sums(leaves, labels[:, None], counts[leaves, labels])[:, 0]

    if not len(weight):
        return np.zeros((tree.node_count, 3))
    if model._divides_rows:  # each part of a row is right or wrong, so l² = l
        errors = divided_errors(weight)
        squared = errors if rows.weight is None else divided_errors(weight**2)
        return np.column_stack([errors, squared, squared])
    losses = sums(tree.apply(rows.X), rows.y, weight)
    return losses * (2, 2, 4) if criterion == "absolute_error" else losses


def held_out_sums(
    model: Any, tree: Tree, risks: Risks, alphas: np.ndarray, rows: Rows, unit: float
) -> np.ndarray:
    """For each alpha Σ w l, Σ w² l, Σ w² l², Σ w and Σ w² over the rows."""
    sequence = PruningSequence(tree.parents, risks(tree))
    sums = sequence.sum_over_leaves(node_losses(model, tree, rows, unit), alphas).clip(0)
    weight = rows.every_weight / unit
    return np.array(np.broadcast_arrays(*sums, weight.sum(), np.square(weight).sum()))


def sums_by_fold(
    model: Any, grow: Grow, risks: Risks, alphas: np.ndarray, rows: Rows, cv: Any, groups: Any
) -> np.ndarray:
    """`held_out_sums` for each fold of `cv`, of a tree that is grown on the other rows."""
    targets, weight = rows.y[:, 0] if rows.y.shape[1] == 1 else rows.y, rows.every_weight
    splitter = check_cv(cv, targets, classifier=is_classifier(model))
    numbers = np.arange(len(targets))
    folds = [(numbers[a], numbers[b]) for a, b in splitter.split(numbers[:, None], targets, groups)]
    if not folds:
        raise ValueError("cv gave no folds. If it is a generator, it may have been used up.")

    def evaluate(fold: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        train, test = fold
        training_weight = weight * np.bincount(train, minlength=len(weight))
        if not training_weight.any():
            raise ValueError("A fold of cv has no training row with any weight.")
        tree = grow(training_weight, len(train))
        return held_out_sums(model, tree, risks, alphas, rows.take(test), weight.max())

    size = rows.X.size
    work = 50 * size * len(folds) if size <= MOST_CELLS_SIDE_BY_SIDE else 0
    return np.array(parallel_map(evaluate, folds, work))


def loss_curve(sums: np.ndarray, rule: str) -> Curve:
    """Pool the `held_out_sums` of some folds, and choose the largest alpha that `rule` allows."""
    loss, weighted_loss, squares, weight, squared_weight = sums.sum(axis=0)
    if not weight.any():
        raise ValueError("cv holds out no row with any weight.")
    with np.errstate(invalid="ignore"):  # a fold of no weight, or an infinite deviance
        by_fold, mean = (sums[:, 0] / sums[:, 3]).T, loss / weight
        scatter = squares - 2 * mean * weighted_loss + mean**2 * squared_weight
    standard_error = np.sqrt(scatter.clip(0)) / weight
    best = mean.argmin()
    limit = mean[best] + 1e-12 * mean[np.isfinite(mean)].max(initial=0)
    if rule == "1se" and np.isfinite(limit):
        limit += standard_error[best]
    return Curve(by_fold, mean, standard_error, int(np.flatnonzero(mean <= limit)[-1]))
