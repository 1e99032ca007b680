import numpy as np

def survivors(parents: np.ndarray, collapsed: np.ndarray) -> np.ndarray: ...
def weakest_links(parents: np.ndarray, gains: np.ndarray) -> np.ndarray: ...
def losses_as_leaf(
    parents: np.ndarray,
    leaves: np.ndarray,
    predictions: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    loss: str,
    quantile: float,
) -> np.ndarray: ...
