"""The design matrix: the only layer that knows how X is stored."""
