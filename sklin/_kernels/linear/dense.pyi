import numpy as np

from sklin._kernels.linear.matrix import Matrix

class Dense(Matrix):
    by_rows: bool
    def __init__(self, X: np.ndarray, shift: np.ndarray | None) -> None: ...
