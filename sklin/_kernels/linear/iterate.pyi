import numpy as np

from sklin._kernels.linear.quadratic import Quadratic

class Iterate:
    def __init__(
        self,
        quadratic: Quadratic,
        l1_factors: np.ndarray | None,
        l2_factors: np.ndarray | None,
        starts: np.ndarray | None,
        positive: bool,
    ) -> None: ...
