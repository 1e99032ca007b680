import numpy as np

from sklin._kernels.linear.matrix import Matrix

def draw_subsets(n_rows: int, size: int, seed: int, start: int, stop: int) -> np.ndarray: ...
def fit_subsets(
    X: Matrix,
    y: np.ndarray,
    weight: np.ndarray | None,
    subsets: np.ndarray,
    intercept: bool,
    norm_counts_intercept: bool,
) -> np.ndarray: ...
def count_inliers(
    X: Matrix,
    y: np.ndarray,
    slopes: np.ndarray,
    intercepts: np.ndarray,
    squared: bool,
    threshold: float,
    start: int,
    stop: int,
) -> np.ndarray: ...
