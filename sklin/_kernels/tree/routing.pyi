from typing import Any

import numpy as np

DAMAGE: str

class Router:
    def __init__(self, tree: Any) -> None: ...
    def ancestry(self) -> tuple[np.ndarray, np.ndarray]: ...
    def route_few(self, X: np.ndarray) -> np.ndarray | None: ...
    def pack(self, column_stride: int) -> np.ndarray: ...
    def route_many(self, packed: np.ndarray, X: np.ndarray, leaves: np.ndarray) -> bool: ...
    def route_sparse(
        self,
        packed: np.ndarray | None,
        starts: np.ndarray,
        indices: np.ndarray,
        data: np.ndarray,
        leaves: np.ndarray,
    ) -> None: ...

def list_paths(
    parents: np.ndarray, leaves: np.ndarray, starts: np.ndarray, nodes: np.ndarray
) -> None: ...
