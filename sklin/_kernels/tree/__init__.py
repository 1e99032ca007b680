"""Kernels of the decision trees."""

from sklin._kernels import compiled_folder

__path__.append(compiled_folder("tree"))
