from typing import Any

import numpy as np

def estimated_errors(weights: np.ndarray, errors: np.ndarray, confidence: float) -> np.ndarray: ...

class Raising:
    links: memoryview
    counts: memoryview
    sizes: memoryview
    is_leaf: memoryview
    lacking: memoryview
    def __init__(self, tree: Any, X: Any, divides_rows: bool, confidence: float) -> None: ...
    def prune(self, members: np.ndarray) -> None: ...
    def survivors(self) -> np.ndarray: ...
