from typing import Any

import numpy as np

class ActiveSet:
    least_pivot: float
    def __init__(self, supplier: Any, capacity: int, dependence: float) -> None: ...
    @property
    def columns(self) -> np.ndarray: ...
