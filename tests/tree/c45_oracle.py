"""C4.5 by the book: slow and recursive, with nothing in common with the kernels.

X holds numbers or codes, with NaN for missing. `n_levels` is zero for a numeric column.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import norm


def above(a, b):
    return a - b > 1e-6


def information(weights):
    weights = np.array([w for w in weights if w > 0])
    return -(weights * np.log2(weights / weights.sum())).sum() if len(weights) else 0.0


def upper_limit(n, e, confidence=0.25):
    if n < 1e-6:
        return 0
    if e < 1:
        none = n * (1 - confidence ** (1 / n))
        return e + none + e * (upper_limit(n, 1, confidence) - 1 - none)
    if e + 0.5 >= n:
        return max(n, e)
    f, z = (e + 0.5) / n, norm.ppf(1 - confidence)
    spread = z * np.sqrt(f * (1 - f) / n + z * z / (4 * n * n))
    return n * (f + z * z / (2 * n) + spread) / (1 + z * z / n)


@dataclass
class Node:
    counts: np.ndarray
    feature: int = -2
    threshold: float | None = None
    children: list = field(default_factory=list)

    @property
    def errors(self):
        return self.counts.sum() - self.counts.max()

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


class Oracle:
    """A node's rows are a weight for each row of X. With `missing_branch`, none is divided."""

    def __init__(self, X, y, n_levels, least=2, confidence=0.25):
        self.X, self.y, self.n_levels, self.n_classes = X, y, n_levels, y.max() + 1
        self.least, self.confidence = least, confidence

    def counts(self, w):
        return np.bincount(self.y, w, self.n_classes)

    def sides(self, feature, threshold):
        x = self.X[:, feature]
        if threshold is None:
            return [x == level for level in range(self.n_levels[feature])]
        return [x <= threshold, x > threshold]

    def divide(self, w, node):
        sides = self.sides(node.feature, node.threshold)
        missing = np.isnan(self.X[:, node.feature])
        if hasattr(node, "missing_branch"):
            return [
                w * (side | missing & (b == node.missing_branch)) for b, side in enumerate(sides)
            ]
        shares = [w[side].sum() / w[~missing].sum() for side in sides]
        return [
            w * (side + missing * share * above(share, 0)) for side, share in zip(sides, shares)
        ]

    def gain(self, w, sides):
        branches = [self.counts(w * side) for side in sides]
        return (information(sum(branches)) - sum(map(information, branches))) / w.sum()

    def offer(self, w, feature):
        """The gain, gain ratio and threshold of a feature, or None."""
        x, threshold = self.X[:, feature], None
        known = ~np.isnan(x) & (w > 0)
        if self.n_levels[feature]:
            sides = self.sides(feature, None)
            if sum(not above(self.least, w[side].sum()) for side in sides) < 2:
                return None
            gain = self.gain(w, sides)
        else:
            least = 0.1 * w[known].sum() / self.n_classes
            least = min(least, 25) if above(least, self.least) else self.least
            values, gain, n_cuts = np.unique(x[known]), 0, 0
            for middle in (values[:-1] + values[1:]) / 2:
                sides = self.sides(feature, middle)
                if not above(least, min(w[side].sum() for side in sides)):
                    n_cuts += 1
                    if above(self.gain(w, sides), gain):
                        gain, threshold = self.gain(w, sides), x[x <= middle + 1e-12].max()
            gain -= np.log2(max(n_cuts, 1)) / w.sum()
            if above(2 * least, known.sum()) or not above(gain, 0):
                return None
            sides = self.sides(feature, threshold)
        split = information([*(w[side].sum() for side in sides), w[~known].sum()]) / w.sum()
        return gain, gain / split, threshold

    def grow(self, w):
        node = Node(self.counts(w))
        if above(2 * self.least, w.sum()) or not above(node.errors, 0):
            return node
        offers = {j: offer for j in range(self.X.shape[1]) if (offer := self.offer(w, j))}
        many = ~above(0.3 * len(w), self.n_levels)
        gains = [gain for j, (gain, _, _) in offers.items() if many.all() or not many[j]]
        best = 0
        for j, (gain, ratio, threshold) in offers.items():
            if gains and gain >= np.mean(gains) - 0.001 and above(ratio, best):
                best, node.feature, node.threshold = ratio, j, threshold
        if best:
            node.children = [self.grow(part) for part in self.divide(w, node)]
        return node

    def collapse(self, node):
        if not above(node.errors - 0.001, sum(leaf.errors for leaf in node.leaves())):
            return Node(node.counts)
        node.children = [self.collapse(child) for child in node.children]
        return node

    def estimate(self, node, w):
        if node.children:
            return sum(map(self.estimate, node.children, self.divide(w, node)))
        return upper_limit(w.sum(), Node(self.counts(w)).errors, self.confidence)

    def prune(self, node, w):
        node.counts = self.counts(w)
        if not node.children:
            return node
        node.children = list(map(self.prune, node.children, self.divide(w, node)))
        most = max(child.counts.sum() for child in node.children)
        heaviest = [child for child in node.children if not above(most, child.counts.sum())][-1]
        cut, kept, raised = (self.estimate(each, w) for each in (Node(node.counts), node, heaviest))
        if not above(cut, min(kept, raised) + 0.1):
            return Node(node.counts)
        return node if above(raised, kept + 0.1) else self.prune(heaviest, w)

    def probabilities(self, node, x, parent=None):
        if not node.children:
            counts = node.counts if above(node.counts.sum(), 0) else parent.counts
            return counts / counts.sum()
        value = x[node.feature]
        if np.isnan(value):
            parts = [c.counts.sum() * self.probabilities(c, x, node) for c in node.children]
            return sum(parts) / node.counts.sum()
        branch = int(value if node.threshold is None else value > node.threshold)
        return self.probabilities(node.children[branch], x, node)


def assert_matches(tree, expected, node=0):
    assert tree.feature[node] == expected.feature
    assert tree.threshold[node] == (-2 if expected.threshold is None else expected.threshold)
    counts = tree.value[node, 0] * tree.weighted_n_node_samples[node]
    assert_allclose(counts, expected.counts, atol=1e-6)
    for child, theirs in zip(tree.children_of(node), expected.children, strict=True):
        assert_matches(tree, theirs, child)
