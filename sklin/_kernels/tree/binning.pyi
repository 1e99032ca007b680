import numpy as np

def find_edges(
    starts: np.ndarray, values: np.ndarray, weights: np.ndarray, total_weight: float, max_bins: int
) -> tuple[np.ndarray, np.ndarray]: ...
def assign_bins(
    X: np.ndarray, edges: np.ndarray, offsets: np.ndarray, codes: np.ndarray
) -> bool: ...
def shift_to_bins(
    starts: np.ndarray, values: np.ndarray, edges: np.ndarray, offsets: np.ndarray
) -> np.ndarray: ...
