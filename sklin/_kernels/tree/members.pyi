import numpy as np

def list_members(
    rows: np.ndarray, labels: np.ndarray, weights: np.ndarray | float
) -> np.ndarray: ...
