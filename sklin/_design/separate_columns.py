"""A dense table whose columns stay where they are, so that a DataFrame need not be copied."""

from typing import Any

import numpy as np

from sklin._kernels.tree.table import TYPES


class SeparateColumns:
    """Aligned vectors of one length and of the `TYPES`. Indexing gives a float array."""

    def __init__(self, columns: list[np.ndarray]) -> None:
        self.columns = columns
        self.shape = len(columns[0]), len(columns)
        self.size = self.shape[0] * self.shape[1]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        rows, which = key if isinstance(key, tuple) else (key, slice(None))
        columns = [column[rows] for column in self.columns[which]]
        single = all(column.dtype == np.float32 for column in columns)
        return np.array(columns, np.float32 if single else float).T


def compact(column: np.ndarray) -> np.ndarray:
    """A vector as one of the `TYPES`. If it is a copy anyway, as float32 where that is exact."""
    if column.dtype in TYPES and column.flags.aligned and not column.flags.owndata:
        return column
    column = np.require(column, float, "A")
    with np.errstate(over="ignore"):
        single = column.astype(np.float32)
    return column if ((single != column) & (column == column)).any() else single
