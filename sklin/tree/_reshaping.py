"""Classification trees that are built from class counts: new, with subtrees raised, or merged."""

from copy import copy

import numpy as np
from scipy.special import entr

from sklin._estimator.features import Matrix
from sklin._kernels.tree.members import list_members
from sklin._kernels.tree.raising import Raising
from sklin._solvers.tree.pruning import TOLERANCE
from sklin.tree._structure import LEAF, Tree


def class_counts(tree: Tree) -> np.ndarray:
    """The weight of each class in each node."""
    return tree.value[:, 0] * tree.weighted_n_node_samples[:, None]


def training_errors(tree: Tree) -> np.ndarray:
    """The weight that each node would misclassify as a leaf, averaged over the outputs."""
    by_class = np.ascontiguousarray(tree.value.T)  # NumPy is slow along a short last axis
    return (1 - by_class.max(axis=0).mean(axis=0)) * tree.weighted_n_node_samples


def impurities(shares: np.ndarray, criterion: str) -> np.ndarray:
    """Gini impurity or entropy in bits, over the last axis."""
    if criterion == "gini":
        return np.einsum("...k,...k", shares, 1 - shares)
    return np.einsum("...k->...", entr(shares)) / np.log(2)


def set_counts(tree: Tree, counts: np.ndarray, criterion: str, negligible: float = 0) -> None:
    """Derive the nodes' figures from counts. An empty leaf takes its parent's class shares."""
    weights = np.einsum("nk->n", counts)
    shares = counts / np.where(weights > 0, weights, 1)[:, None]
    tree.weighted_n_node_samples, tree.impurity = weights, impurities(shares, criterion)
    empty = (weights[tree.children] <= negligible).nonzero()[0]
    shares[tree.children[empty]] = shares[tree.child_offsets.searchsorted(empty, "right") - 1]
    tree.value = shares[:, None]


def heaviest_branches(tree: Tree) -> np.ndarray:
    """For each node the first of its heaviest branches, or -1."""
    sizes, weights = tree.n_children, tree.weighted_n_node_samples[tree.children]
    starts = tree.child_offsets[:-1][sizes > 0]
    heaviest = weights == np.maximum.reduceat(weights, starts).repeat(sizes[sizes > 0])
    links = heaviest.nonzero()[0]
    branches = np.full(tree.node_count, LEAF, np.int32)
    branches[sizes > 0] = links[links.searchsorted(starts)] - starts
    return branches


def raised(
    tree: Tree,
    X: Matrix,
    labels: np.ndarray,
    weight: np.ndarray | None,
    *,
    confidence: float,
    criterion: str,
    divides_rows: bool,
) -> Tree:
    """Error-based pruning with subtree raising, given the rows that the tree was grown on."""
    rows = np.arange(len(labels)) if weight is None else weight.nonzero()[0]
    raising = Raising(tree, X, divides_rows, confidence)
    raising.prune(list_members(rows, labels[rows], 1.0 if weight is None else weight[rows]))
    kept, tree = raising.survivors(), copy(tree)
    tree.children, tree.n_node_samples = np.asarray(raising.links)[:-1], np.asarray(raising.sizes)
    if not divides_rows:
        tree.saw_missing = np.asarray(raising.lacking, bool)
    tree = tree._subset(kept, np.asarray(raising.is_leaf, bool))
    set_counts(tree, np.asarray(raising.counts)[kept], criterion, TOLERANCE * divides_rows)
    if divides_rows:
        tree.missing_branch = heaviest_branches(tree)
    return tree


def with_siblings_merged(tree: Tree, predictions: np.ndarray) -> Tree:
    """Join the leaves of a multiway split that predict the same class, under all their levels."""
    sizes, children = tree.n_children, tree.children
    owners = np.arange(tree.node_count).repeat(sizes)
    n_classes = tree.max_n_classes
    # Each link gets the first link of its group. An inner node is a group by itself.
    keys = np.where(sizes[children] == 0, owners * n_classes + predictions[children], -children)
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    leads = firsts[groups]
    stays = leads == np.arange(len(children))
    counts, n_rows = class_counts(tree), tree.n_node_samples.copy()
    for totals in counts, n_rows:
        np.add.at(totals, children[leads[~stays]], totals[children[~stays]])

    n_before = np.append(0, stays.cumsum())
    first_links = tree.child_offsets[:-1].repeat(np.diff(tree.level_offsets))
    branches = n_before[leads[first_links + tree.level_branches]] - n_before[first_links]
    kept = np.ones(tree.node_count, bool)
    kept[children[~stays]] = False
    tree = copy(tree)
    tree.children, tree.child_offsets = children[stays], n_before[tree.child_offsets]
    tree.level_branches = branches.astype(np.int32)
    tree.n_node_samples = np.minimum(n_rows, n_rows[np.append(0, owners[children.argsort()])])
    tree = tree._subset(kept, sizes == 0)
    set_counts(tree, counts[kept], "entropy")
    tree.missing_branch = heaviest_branches(tree)
    return tree
