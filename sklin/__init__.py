"""Fast drop-in linear models and decision trees: see `sklin.linear_model` and `sklin.tree`."""

from sklin._about import __version__, show_versions
from sklin._interop import to_sklearn

__all__ = ["__version__", "show_versions", "to_sklearn"]
