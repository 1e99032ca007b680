"""Decision trees, with the names and parameters of `sklearn.tree`."""
