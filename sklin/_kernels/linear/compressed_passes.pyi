import numpy as np

from sklin._kernels.linear.compressed import Compressed

def add_column_sums(
    X: Compressed,
    by_rows: bool,
    weight: np.ndarray,
    u: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None: ...
def gram_rows(
    X: Compressed,
    slots: np.ndarray,
    size: int,
    n_old: int,
    extra: np.ndarray | None,
    weight: np.ndarray | None,
    rows: np.ndarray | None,
    start: int,
    stop: int,
) -> np.ndarray: ...
def count_indices(indices: np.ndarray, bound: int) -> np.ndarray: ...
def transpose_lines(
    X: Compressed,
    slots: np.ndarray,
    cursors: np.ndarray,
    values: np.ndarray,
    indices: np.ndarray,
    start: int,
    stop: int,
) -> None: ...
