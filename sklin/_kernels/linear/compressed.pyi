import numpy as np

from sklin._kernels.linear.matrix import Matrix

class Compressed(Matrix):
    def __init__(
        self, values: np.ndarray, indices: np.ndarray, starts: np.ndarray, n_columns: int
    ) -> None: ...
