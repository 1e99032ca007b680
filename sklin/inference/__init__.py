"""Standard errors, tests and confidence limits for unpenalised linear models."""

from sklin.inference._summary import summary
from sklin.inference._table import Summary

__all__ = ["Summary", "summary"]
