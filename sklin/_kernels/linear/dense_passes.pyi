import numpy as np

from sklin._kernels.linear.dense import Dense

def choose_shift(X: Dense, weight: np.ndarray | None) -> np.ndarray | None: ...
def add_column_sums(
    X: Dense, weight: np.ndarray, u: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None: ...
def cross_products(
    X: Dense,
    left: np.ndarray,
    right: np.ndarray | None,
    extra: np.ndarray | None,
    weight: np.ndarray | None,
    rows: np.ndarray | None,
    start: int,
    stop: int,
) -> np.ndarray: ...
def copy_columns(
    X: np.ndarray, columns: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None: ...
def compress_lines(
    X: Dense, values: np.ndarray, indices: np.ndarray, sizes: np.ndarray, start: int, stop: int
) -> int: ...
