import numpy as np

class Cholesky:
    rcond: float
    rank: int
    def __init__(self, matrix: np.ndarray, added: np.ndarray) -> None: ...
    def solve(self, right: np.ndarray) -> np.ndarray: ...
