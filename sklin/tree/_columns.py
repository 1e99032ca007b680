"""X with strings, categories and dates as a matrix of numbers, and the record of how.

An estimator's `_encodings` maps the index of each column that is not plain numbers to a kind and
its levels. A "nominal" or "ordered" column becomes indices into its levels, with NaN for a value
that is missing or not among them. A "date" or "duration" column has no levels, and becomes seconds.
"""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from sklin._design.separate_columns import SeparateColumns, compact
from sklin._estimator.base import Estimator
from sklin._estimator.features import (
    Matrix,
    check_columns,
    fit_features,
    is_frame,
    predict_features,
    record_columns,
    to_matrix,
)
from sklin.tree._reading import Reading, read_column

Encoding: TypeAlias = tuple[str, np.ndarray | None]
Encodings: TypeAlias = dict[int, Encoding]

LONG_COLUMN = 20_000  # rows, from which the cost of handling a column on its own is small


def fit_columns(
    estimator: Estimator,
    X: Any,
    categorical: Any = "auto",
    declared_levels: bool = False,
    may_separate: bool = False,
) -> tuple[Matrix, Encodings]:
    """Convert X for a fit, and record its names and width on the estimator.

    `categorical` is as the parameter `categorical_features`. Nominal levels are those that occur,
    sorted, so that how a column is stored changes nothing; or with `declared_levels`, those that
    its type declares, in that order. With `may_separate`, the result can be `SeparateColumns`.
    """
    names_some = not (categorical is None or isinstance(categorical, str))
    separate = may_separate and _is_worth_separating(X)
    if not (names_some or separate) and (matrix := _plain_numbers(estimator, X)) is not None:
        return matrix, {}
    table = _as_table(X)
    record_columns(estimator, X if is_frame(X) else table, table.shape[1])
    named = _named_columns(estimator, categorical) if names_some else set()
    encodings: Encodings = {}

    def convert(j: int, reading: Reading) -> np.ndarray:
        if reading.kind != "text" and j not in named:
            if reading.kind in ("date", "duration"):
                encodings[j] = reading.kind, None
            return reading.as_numbers()
        if categorical is None:
            raise TypeError("it is not numeric, and categorical_features is None")
        if reading.kind in ("date", "duration"):
            raise TypeError("times cannot be categorical; format them as strings")
        reading = reading.as_levels()
        levels = _choose_levels(reading, declared_levels or reading.ordered)
        encodings[j] = "ordered" if reading.ordered else "nominal", levels
        return _codes(reading, levels)

    return _convert(estimator, table, named, convert, separate), encodings


def predict_columns(estimator: Estimator, X: Any, encodings: Encodings) -> Matrix:
    """Convert X as it was converted in the fit."""
    if not encodings:
        return predict_features(estimator, X)
    table = _as_table(X)
    check_columns(estimator, table)

    def convert(j: int, reading: Reading) -> np.ndarray:
        kind, levels = encodings.get(j, ("number", None))
        if levels is not None:
            kind = read_column(levels[:1, None], 0, True).kind if len(levels) else reading.kind
        if reading.kind == kind:
            return reading.as_numbers() if levels is None else _codes(reading.as_levels(), levels)
        if (reading.as_levels().values >= 0).any():
            raise TypeError(f"it held values of the kind {kind} in the fit, and {reading.kind} now")
        return np.full(table.shape[0], np.nan)

    levelled = {j for j, (_, levels) in encodings.items() if levels is not None}
    return _convert(estimator, table, levelled, convert, separate=False)


def count_levels(encodings: Encodings, n_features: int) -> np.ndarray:
    """The number of levels of each nominal column, and zero for the others."""
    counts = np.zeros(n_features, np.intp)
    for j, (kind, levels) in encodings.items():
        if kind == "nominal" and levels is not None:
            counts[j] = len(levels)
    return counts


def _is_worth_separating(X: Any) -> bool:
    """Whether a matrix of floats would be a copy of X, and its columns are long."""
    if is_frame(X):
        return len(X) >= LONG_COLUMN and not any("Sparse" in str(dtype) for dtype in set(X.dtypes))
    return type(X) is np.ndarray and X.ndim == 2 and len(X) >= LONG_COLUMN and X.dtype.kind == "i"


def _plain_numbers(estimator: Estimator, X: Any) -> Matrix | None:
    """X as a matrix, unless a column may hold something other than numbers."""
    if is_frame(X):
        if hasattr(X, "iloc"):
            plain = all(dtype.kind in "biuf" for dtype in set(X.dtypes))
        else:
            plain = all(dtype.is_float() or dtype.is_integer() for dtype in X.dtypes)
        return fit_features(estimator, X) if plain else None
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size:
        if X.dtype.kind in "mM":
            return None
        if X.dtype.kind in "biu" and max(-int(X.min()), int(X.max())) <= 2**24:
            X = X.astype(np.float32)  # exact, in half the memory
    try:
        return fit_features(estimator, X)
    except (TypeError, ValueError):
        if sp.issparse(X) or (table := np.asarray(X, object)).ndim != 2:
            raise
        if not any(isinstance(value, str | date | timedelta) for value in table.flat):
            raise
        return None


def _as_table(X: Any) -> Any:
    """A DataFrame, a sparse matrix or an array of any type, with two dimensions and some cells."""
    if sp.issparse(X) or isinstance(X, np.ma.MaskedArray):
        return to_matrix(X)
    if not is_frame(X):
        X = np.asarray(X) if hasattr(X, "__array__") else np.array(X, object)
    if len(X.shape) != 2 or 0 in X.shape:
        raise ValueError(
            f"X must be a 2D table with at least one row and column, but has shape {X.shape}. "
            "Reshape your data if it is a single row or column."
        )
    return X


def _named_columns(estimator: Estimator, categorical: Any) -> set[int]:
    n_features = estimator.n_features_in_
    given = [key.item() if isinstance(key, np.generic) else key for key in categorical]
    if given and all(isinstance(key, bool) for key in given):
        if len(given) != n_features:
            raise ValueError(
                f"categorical_features is a mask of {len(given)}, but X has {n_features} columns."
            )
        return set(np.flatnonzero(given).tolist())
    names = {name: j for j, name in enumerate(getattr(estimator, "feature_names_in_", ()))}
    for key in given:
        if not (-n_features <= key < n_features if type(key) is int else key in names):
            raise ValueError(f"categorical_features names {key!r}, which is no column of X.")
    return {key % n_features if type(key) is int else names[key] for key in given}


def _choose_levels(reading: Reading, as_declared: bool) -> np.ndarray:
    levels = np.fromiter(reading.levels or (), object)
    if reading.declared and as_declared:
        return levels
    counts = np.bincount(reading.values.astype(np.intp) + 1, minlength=len(levels) + 1)
    return np.sort(levels[counts[1:] > 0])


def _codes(reading: Reading, levels: np.ndarray) -> np.ndarray:
    code_of = {level: code for code, level in enumerate(levels.tolist())}
    codes = [code_of.get(level, np.nan) for level in reading.levels or ()]
    return np.array([*codes, np.nan])[reading.values]


def _convert(
    estimator: Estimator,
    table: Any,
    levelled: set[int],
    convert: Callable[[int, Reading], np.ndarray],
    separate: bool,
) -> Matrix:
    """Apply `convert` to the columns; of a sparse matrix, only to the `levelled` ones."""

    def converted(j: int, source: Any, index: int) -> np.ndarray:
        try:
            return convert(j, read_column(source, index, j in levelled))
        except TypeError as error:
            name = getattr(estimator, "feature_names_in_", range(table.shape[1]))[j]
            raise ValueError(f"Column {name!r} of X cannot be used: {error}.") from error

    if sp.issparse(table):
        table, chosen = sp.csc_array(table), sorted(levelled)
        others = np.setdiff1d(np.arange(table.shape[1]), chosen)
        coded = [sp.csc_array(converted(j, table[:, [j]].toarray(), 0)[:, None]) for j in chosen]
        joined = sp.hstack([table[:, others], *coded], "csc")
        return to_matrix(joined[:, np.r_[others, chosen].argsort()])
    columns = SeparateColumns([compact(converted(j, table, j)) for j in range(table.shape[1])])
    return columns if separate else columns[:]
