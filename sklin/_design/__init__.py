"""The design matrix: the only layer that knows how X is stored."""

from typing import Any, TypeAlias

# What this layer is given: two-dimensional and not empty, of float32 or float64. An array is
# aligned but may have any strides. A sparse matrix is CSR or CSC, with sorted, distinct indices
# that are in range. It may be the caller's own, so it is never written to.
Matrix: TypeAlias = Any
