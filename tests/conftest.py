import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

# The source tree holds no compiled kernels, so it must not hide the installed package.
ROOT = Path(__file__).resolve().parent.parent
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT]
os.environ["PYTHONSAFEPATH"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seeded():
    """`random_state=None` draws from NumPy's global generator."""
    np.random.seed(0)
