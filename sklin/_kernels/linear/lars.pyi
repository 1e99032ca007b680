import numpy as np

from sklin._kernels.linear.active_set import ActiveSet

class Homotopy:
    level: float
    finished: bool
    degenerate: bool
    def __init__(
        self,
        active: ActiveSet,
        correlation: np.ndarray,
        target_norm: float,
        floor: float,
        lasso: bool,
        positive: bool,
    ) -> None: ...
    @property
    def pulls(self) -> np.ndarray: ...
    def advance(self, levels: np.ndarray, coefs: np.ndarray) -> int: ...
