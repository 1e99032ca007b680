"""Fast drop-in linear models and decision trees: see `sklin.linear_model` and `sklin.tree`."""

from sklin._about import __version__, show_versions

__all__ = ["__version__", "show_versions"]
