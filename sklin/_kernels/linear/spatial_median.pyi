import numpy as np

def spatial_median(
    points: np.ndarray, max_iter: int, tol: float, floor: float
) -> tuple[np.ndarray, int, bool]: ...
