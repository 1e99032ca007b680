"""The ways users hold a table. Each takes a float64 array whose values float32 can hold."""

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse as sp


def read_only(X):
    X = X.copy()
    X.setflags(write=False)
    return X


def unaligned(X):
    out = np.empty(X.nbytes + 1, np.uint8)[1:].view(float).reshape(X.shape)
    out[:] = X
    return out


def wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def repeated_and_unsorted(X):
    """Each entry is stored as two halves, and the columns of a row fall."""
    rows, columns = np.nonzero(X[:, ::-1])
    rows, columns = rows.repeat(2), X.shape[1] - 1 - columns.repeat(2)
    starts = np.searchsorted(rows, np.arange(len(X) + 1))
    return sp.csr_array((X[rows, columns] / 2, columns, starts), shape=X.shape)


def names(X):
    return [f"x{j}" for j in range(X.shape[1])]


def contents(X):
    """The bytes of a table's values and indices, to show that a fit left them alone."""
    if sp.issparse(X):
        indices = X.coords if X.format == "coo" else (X.indices, X.indptr)
        return [part.tobytes() for part in (X.data, *indices)]
    return np.asarray(X, float).tobytes()


ARRAYS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "Fortran float32": lambda X: np.asfortranarray(X, np.float32),
    "row slice": lambda X: X.repeat(2, axis=0)[::2],
    "column slice": lambda X: np.asfortranarray(X.repeat(2, axis=1))[:, ::2],
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "read-only": read_only,
    "CSR": sp.csr_array,
    "CSC": sp.csc_matrix,
    "CSR float32": lambda X: sp.csr_matrix(X, dtype=np.float32),
    "CSC float32": lambda X: sp.csc_array(X, dtype=np.float32),
    "64-bit indices": wide_indices,
}
FORMS = ARRAYS | {
    "list": np.ndarray.tolist,
    "big-endian": lambda X: X.astype(">f8"),
    "unaligned": unaligned,
    "COO": sp.coo_array,
    "repeated entries": repeated_and_unsorted,
    "pandas": lambda X: pd.DataFrame(X, columns=names(X)),
    "pandas nullable": lambda X: pd.DataFrame(X, columns=names(X)).astype("Float64"),
    "polars": lambda X: pl.DataFrame(X, schema=names(X), orient="row"),
}
