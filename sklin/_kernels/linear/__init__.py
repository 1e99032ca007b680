"""Kernels of the linear models."""

from sklin._kernels import compiled_folder

__path__.append(compiled_folder("linear"))
