"""Quantile bins. A tree is grown on bin numbers, and its thresholds are then turned into edges."""

import numpy as np
import scipy.sparse as sp

from sklin._design import Matrix
from sklin._kernels.tree import binning
from sklin._threads import parallel_map

MOST_BINS = 65535  # codes have 16 bits, and NaN needs one
SAMPLE_SIZE = 2**17
CELLS_A_TASK = 2**19


class Bins:
    """Feature j has the edges `edges[offsets[j]:offsets[j + 1]]`, each the top of a bin."""

    def __init__(self, edges: np.ndarray, offsets: np.ndarray) -> None:
        self.edges, self.offsets = edges, offsets
        self.sizes = np.diff(offsets) + 1
        self.origins = np.zeros(len(self.sizes), np.intp)  # the bins that count as number zero

    def codes(self, X: Matrix) -> np.ndarray:
        """The bin of each value. NaN gets the number after its feature's last bin."""
        codes = np.empty(X.shape, np.uint16)
        step = max(256, CELLS_A_TASK // X.shape[1])

        def assign(start: int) -> bool:
            rows = slice(start, start + step)
            return binning.assign_bins(X[rows], self.edges, self.offsets, codes[rows])

        if not all(parallel_map(assign, range(0, len(X), step), 8 * X.size)):
            raise InfinityFound
        return codes

    def shifted(self, X: Matrix) -> Matrix:
        """The bins of a CSC matrix, counted from the bin of zero so that it stays sparse."""
        values = X.data.astype(float)
        if np.isinf(values).any():
            raise InfinityFound
        starts = X.indptr.astype(np.int64)
        self.origins = binning.shift_to_bins(starts, values, self.edges, self.offsets)
        return type(X)((values, X.indices, X.indptr), shape=X.shape)

    def thresholds(self, features: np.ndarray, between_bins: np.ndarray) -> np.ndarray:
        """The edges that part values as these finite thresholds part their bin numbers."""
        numbers = np.floor(between_bins).astype(np.intp) + self.origins[features]
        below_top = numbers < self.sizes[features] - 1
        thresholds = np.full(len(numbers), np.inf)
        thresholds[below_top] = self.edges[(self.offsets[features] + numbers)[below_top]]
        return thresholds


class InfinityFound(ValueError):
    """X holds an infinity. The estimator, which knows the names, says in which column."""


def quantile_bins(
    X: Matrix, weight: np.ndarray | None, n_levels: np.ndarray, max_bins: int
) -> Bins:
    """Bins of about equal weight. A nominal feature gets one for each of its levels."""
    if n_levels.max() > MOST_BINS:
        raise ValueError(
            f"With max_bins, a categorical column may have at most {MOST_BINS} levels."
        )
    rows, weight = _sample(X.shape[0], weight, max(SAMPLE_SIZE, 16 * max_bins))
    total = weight.sum()
    if not sp.issparse(X):
        width = max(4, 2**16 // len(rows))

        def find(first: int) -> tuple[np.ndarray, np.ndarray]:
            values = np.ascontiguousarray(X[rows, first : first + width].T, float)
            starts = np.arange(len(values) + 1, dtype=np.int64) * len(rows)
            weights = np.tile(weight, len(values))
            return binning.find_edges(starts, values.ravel(), weights, total, max_bins)

        found = parallel_map(find, range(0, X.shape[1], width), 25 * len(rows) * X.shape[1])
    else:
        X = X[rows].tocsc()
        starts, values = X.indptr.astype(np.int64), X.data.astype(float)
        found = [binning.find_edges(starts, values, weight[X.indices], total, max_bins)]
    edges = np.concatenate([edges for edges, _ in found])
    counts = np.concatenate([np.diff(offsets) for _, offsets in found])
    if n_levels.any():
        by_feature = np.split(edges, counts.cumsum()[:-1])
        for j in n_levels.nonzero()[0]:
            by_feature[j], counts[j] = np.arange(n_levels[j] - 1) + 0.5, n_levels[j] - 1
        edges = np.concatenate(by_feature)
    return Bins(edges, np.r_[0, counts.cumsum()].astype(np.int64))


def _sample(n_rows: int, weight: np.ndarray | None, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have weight if they are few, or one from each of `size` runs of weight."""
    if weight is None and n_rows <= size:
        return np.arange(n_rows), np.ones(n_rows)
    if weight is not None and np.count_nonzero(weight) <= size:
        return weight.nonzero()[0], weight[weight > 0]
    places = (np.arange(size) + np.random.default_rng(0).random(size)) / size
    if weight is None:
        rows = (places * n_rows).astype(np.intp)
    else:
        reached = weight.cumsum()
        rows = reached.searchsorted(places * reached[-1], "right")
    return rows.clip(max=n_rows - 1), np.ones(size)
