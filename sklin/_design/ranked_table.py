"""X as ID3 and C4.5 read it: each value as its rank among the distinct ones of its column."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from sklin._design import Matrix
from sklin._design.bins import InfinityFound
from sklin._kernels.tree.ranking import rank_columns
from sklin._threads import parallel_map

CELLS_A_TASK = 2**16
MOST_ENTRIES = 2**31 - 1


class RankedTable(NamedTuple):
    """Feature j has the entries `ranks[starts[j]:starts[j + 1]]`, and NaN has rank `n_ranks[j]`.

    A dense table has an entry for each row. A sparse one has those that X stores and then one for
    zero, and `by_row` lists the features and entries of each row in the manner of a CSR matrix.
    A level's rank is its branch. The other ranks index the feature's part of `distinct`.
    """

    n_rows: int
    n_levels: np.ndarray
    starts: np.ndarray
    ranks: np.ndarray
    n_ranks: np.ndarray
    distinct: np.ndarray
    distinct_starts: np.ndarray
    by_row: tuple[np.ndarray, np.ndarray, np.ndarray] | None


def ranked_table(
    X: Matrix, rows: np.ndarray, n_levels: np.ndarray, origins: np.ndarray
) -> RankedTable:
    """Rank some `rows` of X. Code c of feature j takes branch (c + origins[j]) mod n_levels[j]."""
    n_rows, n_features = len(rows), X.shape[1]
    chosen = slice(None) if n_rows == X.shape[0] else rows
    if sp.issparse(X):
        starts, values, by_row = _sparse_entries(X[chosen].tocsc())
    else:
        starts, values, by_row = np.arange(n_features + 1, dtype=np.int64) * n_rows, None, None
    ranks = np.empty(starts[-1], np.uint32)
    width = max(1 + n_features // 32, CELLS_A_TASK * n_features // len(ranks))

    def rank(first: int) -> tuple[np.ndarray, np.ndarray]:
        features, bounds = slice(first, first + width), starts[first : first + width + 1]
        entries = slice(bounds[0], bounds[-1])
        block = X[chosen, features].T if values is None else values[entries]
        return rank_columns(
            bounds - bounds[0],
            np.ascontiguousarray(block, float).ravel(),
            n_levels[features],
            origins[features],
            ranks[entries],
        )

    found = parallel_map(rank, range(0, n_features, width), 25 * len(ranks))
    distinct, n_ranks = map(np.concatenate, zip(*found))
    if np.isinf(distinct).any():
        raise InfinityFound
    distinct_starts = np.append(0, np.where(n_levels, 0, n_ranks).cumsum()).astype(np.int64)
    return RankedTable(n_rows, n_levels, starts, ranks, n_ranks, distinct, distinct_starts, by_row)


def _sparse_entries(
    X: Matrix,
) -> tuple[np.ndarray, np.ndarray | None, tuple[np.ndarray, np.ndarray, np.ndarray] | None]:
    if X.nnz + X.shape[1] > MOST_ENTRIES:
        raise ValueError(f"ID3 and C4.5 take a sparse X of at most {MOST_ENTRIES} values.")
    lengths, features = np.diff(X.indptr), np.arange(X.shape[1] + 1, dtype=np.int64)
    # Zero must not become a threshold of a column that no row holds it in.
    values = np.insert(X.data, X.indptr[1:], np.where(lengths < X.shape[0], 0, np.nan))
    entries = (np.arange(X.nnz) + features[:-1].repeat(lengths)).astype(np.int32)
    by_row = sp.csc_array((entries, X.indices, X.indptr), X.shape).tocsr()
    row_starts, row_features = by_row.indptr.astype(np.int64), by_row.indices.astype(np.int32)
    return X.indptr + features, values, (row_starts, row_features, by_row.data)
