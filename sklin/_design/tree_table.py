"""X as the tree kernels read it: sorted lists, codes to count, or the array as it is."""

import numpy as np
import scipy.sparse as sp

from sklin._design import Matrix
from sklin._design.bins import Bins, InfinityFound
from sklin._design.separate_columns import SeparateColumns
from sklin._kernels.common.scan import all_finite
from sklin._kernels.tree.table import TrainingTable
from sklin._threads import map_ranges, parallel_map, threads_for

# A histogram may take one part in so many of the memory of its column.
EXACT_HISTOGRAM_SHARE = 32
BINNED_HISTOGRAM_SHARE = 8
MOST_COUNTED_VALUES = 8192  # beyond these, a feature's histogram leaves the cache
FEWEST_COUNTED_ROWS = 2000
# Sorting a feature at a node costs about as much as handing this many lists down.
SORT_TO_PARTITION = 12


def parts_for(n_features: int, work: float) -> int:
    """How many threads share the features. Each needs a few columns' worth of scratch memory."""
    return min(threads_for(work), n_features, max(2, n_features // 8))


def training_table(
    X: Matrix,
    rows: np.ndarray,
    n_levels: np.ndarray,
    bins: Bins | None,
    *,
    tally_length: int,
    max_features: int,
    needs_order: bool,
) -> TrainingTable:
    """Arrange some `rows` of X, or their bin numbers if there are `bins`.

    `tally_length` is what a histogram would hold in a bin, or zero if the search cannot use one.
    Nodes that try few features, or need no order, had better read X than inherit sorted lists.
    """
    tries_few = SORT_TO_PARTITION * max_features < X.shape[1]
    on_demand = tries_few or not needs_order
    if sp.issparse(X):
        X = (X if len(rows) == X.shape[0] else X[rows]).tocsc()
        return _sparse_table(X if bins is None else bins.shifted(X), n_levels, tries_few)
    if bins is not None:
        codes = bins.codes(X)
        histogram_size = tally_length * bins.sizes.mean()
        if 0 < histogram_size * BINNED_HISTOGRAM_SHARE <= len(rows):
            table = TrainingTable(None, rows, n_levels, False, 0)
            table.use_bins(codes, (bins.sizes + 1).tolist())
            return table
        X = codes.astype(np.float32)
        X[codes == bins.sizes] = np.nan
        del codes
    source = X.columns if isinstance(X, SeparateColumns) else X
    # No other step sees every value that nodes read on demand.
    if on_demand and any(map(_has_infinity, source if isinstance(source, list) else [source])):
        raise InfinityFound
    most_distinct = 0
    if tally_length and len(rows) >= FEWEST_COUNTED_ROWS:
        most_distinct = min(
            len(rows) // (EXACT_HISTOGRAM_SHARE * tally_length), MOST_COUNTED_VALUES
        )
    table = TrainingTable(source, rows, n_levels, on_demand, most_distinct)
    map_ranges(table.survey, X.shape[1], len(rows) * X.shape[1] * bool(most_distinct or on_demand))
    n_counted, n_entries = table.reserve()
    if n_counted:
        map_ranges(table.encode, len(rows), len(rows) * n_counted)
    table.forget_survey()
    return _sorted(table, X.shape[1], n_entries)


def _has_infinity(values: np.ndarray) -> bool:
    if values.dtype.kind != "f" or (values.flags.forc and all_finite(values.ravel("K"))):
        return False
    return bool(np.isinf(values).any())


def _sparse_table(X: Matrix, n_levels: np.ndarray, on_demand: bool) -> TrainingTable:
    table = TrainingTable(None, np.arange(X.shape[0], dtype=np.int32), n_levels, False, 0)
    arrays = X.indptr.astype(np.int64), np.ascontiguousarray(X.indices, np.int32), X.data
    if on_demand:
        table.use_sparse(*arrays)
        return table
    table.copy_sparse(*arrays)
    return _sorted(table, X.shape[1], X.nnz)


def _sorted(table: TrainingTable, n_features: int, n_entries: int) -> TrainingTable:
    parts = parts_for(n_features, 25 * n_entries)
    parallel_map(lambda part: table.sort(part, parts), range(parts))
    return table
