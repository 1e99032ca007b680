import numpy as np

def survivors(parents: np.ndarray, collapsed: np.ndarray) -> np.ndarray: ...
def leaf_sums(parents: np.ndarray, values: np.ndarray) -> np.ndarray: ...
def least_costs(
    parents: np.ndarray, costs: np.ndarray, relative: float, absolute: float
) -> tuple[np.ndarray, np.ndarray]: ...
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
