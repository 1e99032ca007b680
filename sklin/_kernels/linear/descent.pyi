import numpy as np

from sklin._kernels.linear.iterate import Iterate

def descend(
    point: Iterate,
    strengths: np.ndarray,
    coefs: np.ndarray,
    reports: np.ndarray,
    first: int,
    n_guessed: int,
    tol: float,
    max_sweeps: int,
    max_work: float,
    seed: int | None,
) -> tuple[int, int]: ...
