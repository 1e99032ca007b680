"""The one way in for X: from whatever users hold to a float array or a compressed matrix."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, validate_data

from sklin._design import Matrix
from sklin._estimator.base import Estimator
from sklin._kernels.common.scan import all_finite, inspect_indices

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
MAX_SPARSE_SIDE = 2**31 - 1


def fit_features(estimator: Estimator, X: Any) -> Matrix:
    """Convert X for a fit, and record its columns. Finiteness is left to the first pass over it."""
    matrix = to_matrix(X, estimator)
    record_columns(estimator, X, matrix.shape[1])
    return matrix


def predict_features(estimator: Estimator, X: Any) -> Matrix:
    """Convert X for a fitted estimator, whose columns it must have."""
    state = vars(estimator)
    if (
        _is_plain(X)
        and X.shape[1] == state.get("n_features_in_")
        and "feature_names_in_" not in state
    ):
        return X
    if is_frame(X):
        check_columns(estimator, X)
        return to_matrix(X, estimator)
    check_fitted(estimator)
    matrix = to_matrix(X, estimator)
    check_columns(estimator, matrix)
    return matrix


def check_fitted(estimator: Estimator) -> None:
    """Users also make models by assigning `coef_`, so any fitted attribute counts."""
    if not any(name[-1] == "_" and name[0] != "_" for name in reversed(vars(estimator))):
        raise NotFittedError(
            f"This {type(estimator).__name__} is not fitted yet. Call 'fit' first."
        )


def record_columns(estimator: Estimator, X: Any, n_features: int) -> None:
    """Set `n_features_in_`, and `feature_names_in_` if X has names."""
    estimator.__dict__.pop("feature_names_in_", None)
    if is_frame(X) and all(type(name) is str for name in _names(X)):
        estimator.feature_names_in_ = np.array(_names(X), dtype=object)
    elif not (isinstance(X, np.ndarray) or sp.issparse(X)):
        validate_data(estimator, X, skip_check_array=True, ensure_2d=False)
    estimator.n_features_in_ = n_features


def check_columns(estimator: Estimator, X: Any) -> None:
    """Refuse, or warn of, columns unlike those of the fit."""
    check_fitted(estimator)
    state = vars(estimator)
    if "feature_names_in_" in state:
        same = is_frame(X) and _names(X) == state["feature_names_in_"].tolist()
    else:
        same = not is_frame(X) and X.shape[1] == state.get("n_features_in_")
    if not same:
        validate_data(estimator, X, reset=False, skip_check_array=True)


def is_frame(X: Any) -> bool:
    """Whether X is a pandas or polars DataFrame, without importing either."""
    return hasattr(type(X), "dtypes") and hasattr(type(X), "columns") and hasattr(X, "to_numpy")


def to_matrix(X: Any, estimator: Estimator | None = None) -> Matrix:
    """X as a `Matrix`, without a copy if it is one already."""
    if _is_plain(X):
        return X
    if sp.issparse(X) and X.ndim == 2 and 0 not in X.shape and X.dtype.kind != "c":
        return _compress(X)
    if is_frame(X) and _is_plain(values := _frame_values(X)):
        return values
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    X = check_array(
        X,
        accept_sparse=True,
        dtype=FLOATS,
        ensure_all_finite=False,
        estimator=estimator,
        input_name="X",
    )
    return (
        _compress(X) if sp.issparse(X) else np.require(X, requirements=["ALIGNED", "ENSUREARRAY"])
    )


def check_finite(X: Matrix, estimator: Estimator | None = None, allow_nan: bool = False) -> None:
    """Refuse NaN and infinity, naming the first column that holds one."""
    values = X if isinstance(X, np.ndarray) else X.data
    if values.flags.forc and all_finite(values.ravel("K")):
        return
    bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
    if not bad.any():
        return
    first = int(bad.argmax())
    column = first % X.shape[1] if values is X else int(X.tocoo().col[first])
    names = getattr(estimator, "feature_names_in_", range(X.shape[1]))
    fault = "NaN" if np.isnan(values.flat[first]) else "infinity"
    raise ValueError(
        f"Input X contains {fault} in column {names[column]!r}. Impute it or drop those rows."
    )


def _is_plain(X: Any) -> bool:
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.dtype in FLOATS
        and X.size > 0
        and X.flags.aligned
    )


def _names(frame: Any) -> list[Any]:
    columns = frame.columns
    return columns if isinstance(columns, list) else columns.tolist()


def _frame_values(frame: Any) -> Any:
    """A DataFrame's numbers with NaN for the missing ones; None if it is for `check_array`."""
    is_pandas = hasattr(frame, "iloc")
    dtypes = set(frame.dtypes.to_numpy() if is_pandas else frame.dtypes)
    if not dtypes or any(str(dtype).startswith("Sparse") for dtype in dtypes - set(FLOATS)):
        return None
    if is_pandas and all(dtype.kind in "biuf" for dtype in dtypes):
        if dtypes <= set(FLOATS):
            return frame.to_numpy()
        return frame.to_numpy(dtype=float, na_value=np.nan)
    if not is_pandas and all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
        values = frame.to_numpy()
        return values if values.dtype in FLOATS else values.astype(float)
    values = np.empty(frame.shape, order="F")
    for j, name in enumerate(frame.columns):
        column = frame.iloc[:, j] if is_pandas else frame[name]
        try:
            if np.asarray(column[:0]).dtype.kind in "mMc":
                raise TypeError("dates, durations and complex values have no single numeric form")
            values[:, j] = (
                column.to_numpy(float, na_value=np.nan) if is_pandas else column.to_numpy()
            )
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {name!r} of X ({column.dtype}) is not numeric: {error}. Encode it first."
            ) from error
    return values


def _compress(X: Any) -> Matrix:
    """A sparse matrix as canonical CSR or CSC. SciPy trusts indices, so they are checked first."""
    if max(X.shape) > MAX_SPARSE_SIDE:
        raise ValueError(f"Sparse X may have at most {MAX_SPARSE_SIDE} rows and columns.")
    corrupt = ValueError("Sparse X is corrupt: its indices do not fit its shape or its data.")
    if X.format == "coo" and X.nnz:
        for index, size in zip(X.coords, X.shape):
            if index.min() < 0 or index.max() >= size:
                raise corrupt
    if X.format not in ("csr", "csc"):
        # Repeated entries are summed in the conversion, where small integers would overflow.
        X = (X if X.dtype in FLOATS else _with_float_values(X)).tocsr()
    major, minor = X.shape if X.format == "csr" else X.shape[::-1]
    starts = np.ascontiguousarray(X.indptr, np.int64)
    if len(starts) != major + 1 or starts[0] or starts[-1] > min(len(X.indices), len(X.data)):
        raise corrupt
    if (starts[1:] < starts[:-1]).any():
        raise corrupt
    in_range, canonical = inspect_indices(starts, np.ascontiguousarray(X.indices), minor)
    if not in_range:
        raise corrupt
    if not (canonical and X.data.flags.c_contiguous and starts[-1] == len(X.data)):
        values = X.data.astype(X.dtype if X.dtype in FLOATS else float)
        X = type(X)((values, X.indices.copy(), X.indptr.copy()), shape=X.shape)
        X.sum_duplicates()
    return X if X.dtype in FLOATS else _with_float_values(X)


def _with_float_values(X: Any) -> Any:
    if X.format in ("csr", "csc"):
        return type(X)((X.data.astype(float), X.indices, X.indptr), shape=X.shape)
    return X.astype(float)
