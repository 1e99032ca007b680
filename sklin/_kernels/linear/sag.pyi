import numpy as np

from sklin._kernels.linear.rows import Rows

class Averages:
    scales: np.ndarray
    def __init__(
        self,
        rows: Rows,
        start: np.ndarray,
        l1: np.ndarray,
        l2: np.ndarray,
        unbiased: bool,
        seed: int,
    ) -> None: ...
    def epoch(self) -> np.ndarray: ...
