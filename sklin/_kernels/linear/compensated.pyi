import numpy as np

from sklin._kernels.linear.matrix import Matrix

def add_gradient(
    X: Matrix,
    y: np.ndarray,
    weight: np.ndarray | None,
    coef: np.ndarray,
    intercept: float,
    out: np.ndarray,
) -> None: ...
