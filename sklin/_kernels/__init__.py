"""Compiled loops. Each is built for several CPU levels, and one level is chosen at import."""

import os

from sklin._kernels import _cpu

_LEVELS = ("baseline", "avx2", "avx512")
_HOME = os.path.dirname(_cpu.__file__)

AVAILABLE_LEVELS = [
    level
    for level in _LEVELS[: _cpu.highest_level() + 1]
    if os.path.isdir(os.path.join(_HOME, level))
]


def _choose_level() -> str:
    ceiling = os.environ.get("SKLIN_CPU_LEVEL") or _LEVELS[-1]
    if ceiling not in _LEVELS:
        raise ImportError(f"SKLIN_CPU_LEVEL is {ceiling!r}; use one of {', '.join(_LEVELS)}.")
    return [level for level in AVAILABLE_LEVELS if level in _LEVELS[: _LEVELS.index(ceiling) + 1]][
        -1
    ]


LEVEL = _choose_level()


def compiled_folder(family: str) -> str:
    """Where a subpackage finds its modules, so that neither imports nor cimports name a level."""
    return os.path.join(_HOME, LEVEL, family)
