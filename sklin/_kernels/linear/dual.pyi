import numpy as np

from sklin._kernels.linear.rows import Rows

class Multipliers:
    def __init__(self, rows: Rows, l2: np.ndarray, seed: int) -> None: ...
    def epoch(self) -> np.ndarray: ...
