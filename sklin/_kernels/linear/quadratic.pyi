import numpy as np

from sklin._kernels.linear.matrix import Matrix

class Quadratic:
    size: int
    n_tasks: int

class GramQuadratic(Quadratic):
    def __init__(
        self,
        gram: np.ndarray,
        square_norms: np.ndarray,
        correlation: np.ndarray,
        target_squares: float,
    ) -> None: ...

class ColumnQuadratic(Quadratic):
    def __init__(
        self,
        columns: Matrix,
        drift: np.ndarray,
        square_norms: np.ndarray,
        weight: np.ndarray | None,
        total_weight: float,
        weighted_targets: np.ndarray,
    ) -> None: ...
