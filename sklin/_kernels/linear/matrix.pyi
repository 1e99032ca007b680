import numpy as np

def aligned_lines(n_lines: int, length: int, dtype: np.dtype) -> np.ndarray: ...

class Matrix:
    n_rows: int
    n_columns: int
    def multiply(self, v: np.ndarray, out: np.ndarray, start: int, stop: int) -> None: ...
    def add_multiply_transposed(
        self, u: np.ndarray, out: np.ndarray, start: int, stop: int
    ) -> None: ...
