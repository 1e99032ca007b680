import numpy as np

from sklin._kernels.linear.losses import Loss
from sklin._kernels.linear.matrix import Matrix

class Rows:
    def __init__(
        self,
        X: Matrix,
        loss: Loss,
        y: np.ndarray,
        weight: np.ndarray | None,
        offset: np.ndarray | None,
        intercept: bool,
        block: int,
    ) -> None: ...
    def expand(
        self, coef: np.ndarray, derivatives: np.ndarray, start: int, stop: int
    ) -> np.ndarray: ...
    def hessian_times(
        self, v: np.ndarray, curvature: np.ndarray, start: int, stop: int
    ) -> np.ndarray: ...

def draw_rows(weight: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, float]: ...
