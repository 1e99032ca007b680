"""Kernels that every model family uses."""

from sklin._kernels import compiled_folder

__path__.append(compiled_folder("common"))
