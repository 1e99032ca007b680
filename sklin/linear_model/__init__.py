"""Linear models, with the names and parameters of `sklearn.linear_model`."""
