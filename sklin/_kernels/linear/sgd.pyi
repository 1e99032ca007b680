from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sklin._kernels.linear.matrix import Matrix

LOSSES: dict[str, int]
SCHEDULES: dict[str, int]

class Run:
    finite: bool
    clipped: bool
    last_loss: float
    def __init__(
        self,
        X: Matrix,
        y: np.ndarray,
        weight: np.ndarray | None,
        recipe: tuple[Any, ...],
        t: float,
        slopes: np.ndarray,
        means: np.ndarray | None,
        memory: np.ndarray,
        labels: Sequence[tuple[int, float]] | None,
    ) -> None: ...
    def train(
        self,
        seed: int | None,
        max_epochs: int,
        tol: float | None,
        patience: int,
        held_out: np.ndarray | None,
        report: Callable[[int, int, float], None] | None,
    ) -> int: ...
