"""What is installed and how it will run."""

import platform
from importlib.metadata import version

from sklin import _kernels, _threads

__version__ = version("sklin")


def show_versions() -> None:
    """Print the CPU level of the kernels, the threads a fit may use, and library versions."""
    facts = {
        "sklin": __version__,
        "CPU level": f"{_kernels.LEVEL} (available: {', '.join(_kernels.AVAILABLE_LEVELS)})",
        "threads": _threads.budget(),
        "BLAS": ", ".join(f"{lib.internal_api} {lib.version}" for lib in _threads.blas_libraries()),
        "Python": platform.python_version(),
        "system": platform.platform(),
    }
    facts |= {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "threadpoolctl")}
    for name, fact in facts.items():
        print(f"{name:>13}: {fact}")
