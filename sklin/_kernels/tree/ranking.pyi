import numpy as np

def rank_columns(
    starts: np.ndarray,
    values: np.ndarray,
    n_levels: np.ndarray,
    origins: np.ndarray,
    ranks: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]: ...
