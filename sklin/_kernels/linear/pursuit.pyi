import numpy as np

from sklin._kernels.linear.active_set import ActiveSet

def pursue(
    active: ActiveSet,
    correlations: np.ndarray,
    target_squares: np.ndarray,
    max_size: int,
    tol: float,
    coefs: np.ndarray,
    reports: np.ndarray,
) -> None: ...
