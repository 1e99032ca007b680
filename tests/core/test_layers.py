"""Imports run one way through the layers, and reach only scikit-learn's public names."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "sklin"
LAYERS = ["_threads", "_kernels", "_design", "_solvers", "_estimator"]


def imports(folder):
    """The modules that a folder's files import at their top."""
    for path in (SOURCE / folder).rglob("*.p[xy]*"):
        if path.suffix != ".pyc":
            yield from re.findall(r"^from ([\w.]+) c?import", path.read_text("utf-8"), re.M)


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_a_layer_imports_only_those_below_it(layer):
    reached = {name.split(".")[1] for name in imports(layer) if name.startswith("sklin.")}
    # `_interop` imports nothing until it is called.
    assert reached - {"_interop"} <= set(LAYERS[: LAYERS.index(layer) + 1])


@pytest.mark.parametrize("folder", [*LAYERS[1:], "linear_model", "tree", "inference"])
def test_no_private_module_or_model_of_scikit_learn_is_used(folder):
    forbidden = re.compile(r"sklearn(.*\._|\.linear_model|\.tree)")
    assert not list(filter(forbidden.match, imports(folder)))
