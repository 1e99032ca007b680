"""The classic pruning methods, for a fitted tree or as the last step of a fit."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from sklin._estimator.features import check_finite, check_fitted
from sklin._estimator.parameters import (
    ParameterError,
    check_parameters,
    documented,
    draw_seed,
    one_of,
)
from sklin._estimator.targets import sample_weights
from sklin._solvers.tree import pruning
from sklin._solvers.tree.cost_complexity import PruningSequence
from sklin.tree import _held_out, _reshaping
from sklin.tree._base import TreeEstimator
from sklin.tree._held_out import Grow, Risks, Rows
from sklin.tree._parameters import PRUNING_METHODS, PRUNING_OPTIONS
from sklin.tree._rounding import measure_ties
from sklin.tree._structure import Tree


@documented(PRUNING_OPTIONS)
def prune(
    model: Any,
    method: str,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    alpha: float | None = None,
    risk: str | None = None,
    rule: str | None = None,
    confidence: float | None = None,
    subtree_raising: bool | None = None,
    m: float | None = None,
    priors: Any = None,
) -> Any:
    """A copy of a fitted tree estimator with its tree pruned. Nothing is refitted.

    Parameters
    ----------
    model : a fitted tree estimator of sklin
    method : {"pep", "mep", "ebp", "rep", "ccp", "entropy", "merge"}
        Pessimistic, minimum-error, error-based, reduced-error, cost-complexity or entropy-loss
        pruning, or the merging of sibling leaves that predict the same class. "rep" and "ccp"
        serve regression trees too.
    X, y, sample_weight : default=None
        Validation rows for "rep", and for "ccp" and "entropy" to choose `alpha` on. For "ebp",
        the training rows, without which it cannot raise subtrees.
    {parameters}
    """
    given = {name: value for name, value in locals().items() if name in PRUNING_OPTIONS}
    if not isinstance(model, TreeEstimator):
        raise TypeError(f"prune takes one of sklin's tree estimators, not {type(model).__name__}.")
    check_fitted(model)
    options = _checked_options(model, method, given)
    reads_rows = method in ("rep", "ebp") or ("alpha" in PRUNING_METHODS[method] and alpha is None)
    rows = None
    if X is not None and reads_rows:
        X = model._predict_features(X)
        check_finite(X, model, allow_nan=True)
        weight = sample_weights(sample_weight, X.shape[0])
        rows = Rows(X, *model._known_targets(y, X.shape[0], weight))
    elif not (X is None and y is None and sample_weight is None):
        reason = "there is no X" if reads_rows else "it would not use them"
        raise ValueError(f'prune(model, "{method}") was given rows, but {reason}.')
    elif reads_rows and method != "ebp":
        remedy = "" if method == "rep" else ", or else alpha"
        raise ValueError(f'Pruning by "{method}" needs validation rows X and y{remedy}.')
    tree = _pruned(model, model.tree_, method, rows, options)
    return deepcopy(model, {id(model.tree_): tree})


def grow_and_prune(model: Any, grow: Grow, rows: Rows) -> Tree:
    """The tree that an estimator's `pruning` and `pruning_params` ask for."""
    method = model.pruning
    if method is None:
        if model.pruning_params:
            raise ParameterError("pruning_params is given, but pruning is None.")
        return grow(rows.weight, len(rows.y))
    options = _checked_options(model, method, model.pruning_params or {})
    if method == "rep":
        held = _hold_out(model, rows, options.get("validation_fraction", 1 / 3))
        tree = grow(rows.every_weight * ~held, len(held) - held.sum())
        tree = _pruned(model, tree, method, rows.take(held.nonzero()[0]), options)
        return measure_ties(tree, rows.X, rows.weight)
    tree = grow(rows.weight, len(rows.y))
    if method == "ccp" and not options and getattr(model, "ccp_alpha", 0) > 0:
        return tree
    return _pruned(model, tree, method, rows, options, grow)


def _checked_options(model: Any, method: str, given: dict[str, Any]) -> dict[str, Any]:
    """The options that are not None, all of which the method must use."""
    names = one_of(*PRUNING_METHODS)
    if not names.allows(method):
        raise ParameterError(f"The pruning method must be one of {names.words}, not {method!r}.")
    if method not in ("rep", "ccp") and not is_classifier(model):
        raise ValueError(f'Pruning by "{method}" is for classifiers. Use "rep" or "ccp".')
    if method not in ("rep", "ccp", "merge") and model.n_outputs_ > 1:
        raise ValueError(f'Pruning by "{method}" needs a single output. Use "rep" or "ccp".')
    options = {name: value for name, value in given.items() if value is not None}
    used = set(PRUNING_METHODS[method]) - ({"cv", "rule"} if "alpha" in options else set())
    if unused := set(options) - used:
        raise ParameterError(
            f'Pruning by "{method}" has no use for {sorted(unused)}. It takes {sorted(used)}.'
        )
    check_parameters(f'pruning by "{method}"', PRUNING_OPTIONS, options)
    return options


def _pruned(
    model: Any,
    tree: Tree,
    method: str,
    rows: Rows | None,
    options: dict[str, Any],
    grow: Grow | None = None,
) -> Tree:
    """With `grow`, the `rows` are the training rows, and alpha is chosen by cross-validation."""
    parents, weights = tree.parents, tree.weighted_n_node_samples
    if method == "pep":
        return tree.pruned(pruning.pessimistic(parents, weights, _reshaping.training_errors(tree)))
    if method == "mep":
        m, priors = _imagined_rows(model, tree, **options)
        return tree.pruned(pruning.minimum_error(parents, weights, tree.value[:, 0], m, priors))
    if method == "ebp":
        return _by_error_limits(model, tree, rows, options)
    if method == "merge":
        predictions = model._majority(tree.value)
        tree = tree.pruned(pruning.unanimous(parents, predictions))
        if tree.n_children.max() > 2:
            return _reshaping.with_siblings_merged(tree, model._majority(tree.value)[:, 0])
        return tree
    if method == "rep":
        assert rows is not None
        losses = _held_out.node_losses(model, tree, rows, rows.every_weight.max(initial=0) or 1)
        return tree.pruned(pruning.least_loss(parents, losses[:, 0]))
    risks = _risks(model, "entropy" if method == "entropy" else options.get("risk", "impurity"))
    sequence = PruningSequence(parents, risks(tree))
    if "alpha" in options:
        alpha = options["alpha"] / (weights[0] if method == "entropy" else 1)
    else:
        assert rows is not None
        alphas = _held_out.candidates(sequence.path().alphas)
        if grow is None:
            unit = rows.every_weight.max()
            sums = _held_out.held_out_sums(model, tree, risks, alphas, rows, unit)[None]
        else:
            sums = _held_out.sums_by_fold(model, grow, risks, alphas, rows, options.get("cv"), None)
        alpha = alphas[_held_out.loss_curve(sums, options.get("rule", "min")).best]
    # Unlike `ccp_alpha=0`, which turns pruning off, zero here cuts the splits that gain nothing.
    return tree.pruned(sequence.collapsed(max(alpha, np.finfo(float).smallest_subnormal)))


def _risks(model: Any, kind: str) -> Risks:
    """What each node would add to a tree's loss as a leaf, for each unit of training weight."""
    if kind == "error" and is_classifier(model):
        return lambda tree: _reshaping.training_errors(tree) / tree.weighted_n_node_samples[0]
    if kind == "entropy":
        return lambda tree: (
            _reshaping.impurities(tree.value[:, 0], "entropy")
            * (tree.weighted_n_node_samples / tree.weighted_n_node_samples[0])
        )
    return Tree.risks


def _imagined_rows(
    model: Any, tree: Tree, m: float | None = None, priors: Any = None
) -> tuple[float, np.ndarray]:
    """Niblett and Bratko (1986) add a row of each class; Cestnik and Bratko (1991) add m rows."""
    n_classes = tree.max_n_classes
    n_declared = getattr(model, "_n_declared_classes", n_classes)
    if priors is None:
        priors = np.full(n_classes, 1 / n_declared) if m is None else tree.value[0, 0]
    else:
        priors = np.asarray(priors, float)
        if priors.shape != (n_classes,) or priors.min() < 0 or not np.isclose(priors.sum(), 1):
            raise ValueError(f"priors must be {n_classes} probabilities that add up to one.")
    return n_declared if m is None else m, priors


def _by_error_limits(model: Any, tree: Tree, rows: Rows | None, options: dict[str, Any]) -> Tree:
    confidence = options.get("confidence", getattr(model, "confidence", 0.25))
    obstacle = ""
    if rows is None:
        obstacle = "needs the training rows X and y"
    elif getattr(model, "monotonic_cst", None) is not None:
        obstacle = "would break monotonic_cst"
    wanted = not obstacle and getattr(model, "subtree_raising", True)
    if not options.get("subtree_raising", wanted):
        weights, errors = tree.weighted_n_node_samples, _reshaping.training_errors(tree)
        return tree.pruned(pruning.error_based(tree.parents, weights, errors, confidence))
    if obstacle or rows is None:
        raise ValueError(f"Subtree raising {obstacle}.")
    labels, at_root = rows.y[:, 0], tree.value[0, 0] * tree.weighted_n_node_samples[0]
    if abs(np.bincount(labels, rows.weight, len(at_root)) - at_root).max() > 1e-9 * at_root.sum():
        raise ValueError(
            "Subtree raising needs the rows and weights that the tree was grown on, but the class "
            'totals of these differ. To prune on validation rows, use "rep".'
        )
    tree = _reshaping.raised(
        tree,
        rows.X if hasattr(rows.X, "dtype") else rows.X[:],
        labels,
        rows.weight,
        confidence=confidence,
        criterion=getattr(model, "criterion", "entropy"),
        divides_rows=model._divides_rows,
    )
    return measure_ties(tree, rows.X, rows.weight)


def _hold_out(model: Any, rows: Rows, fraction: float) -> np.ndarray:
    """A random mask of that fraction of the rows with weight, in each class or range of y."""
    order = np.random.default_rng(draw_seed(model.random_state)).permutation(
        rows.every_weight.nonzero()[0]
    )
    order = order[rows.y[order, 0].argsort(kind="stable")]
    held = np.zeros(len(rows.y), bool)
    held[order] = np.diff(np.floor(np.arange(len(order) + 1) * fraction)) > 0
    return held
