"""Outer algorithms, which know neither how X is stored nor which estimator asks."""
