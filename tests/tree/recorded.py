"""Public tables and Weka's results on them, from the folder that SKLIN_TREE_DATA names."""

import gzip
import json
import os
from pathlib import Path

import pandas as pd
import pytest


def folder():
    if not os.environ.get("SKLIN_TREE_DATA"):
        pytest.skip("SKLIN_TREE_DATA is not set")
    return Path(os.environ["SKLIN_TREE_DATA"])


def read_json(name):
    content = (folder() / name).read_bytes()
    return json.loads(gzip.decompress(content) if name.endswith(".gz") else content)


def read_table(name):
    """X and y, with the declared levels and classes as categories."""
    about = read_json("datasets.json")[name]
    declared = about["nominal"] | {about["target"]: about["classes"]}
    table = pd.read_csv(
        folder() / about["file"],
        dtype={column: pd.CategoricalDtype(levels) for column, levels in declared.items()},
        keep_default_na=False,
        na_values=[""],
    )
    return table, table.pop(about["target"])


def walk(model, expected):
    """Pair each node with Weka's, having checked that they test the same."""
    tree, stack = model.tree_, [(0, expected)]
    while stack:
        node, theirs = stack.pop()
        yield node, theirs
        assert len(tree.children_of(node)) == len(theirs.get("children", ()))
        if "children" in theirs:
            assert model.feature_names_in_[tree.feature[node]] == theirs["feature"]
            if "levels" in theirs:
                assert model.categories_[tree.feature[node]].tolist() == theirs["levels"]
            else:
                assert tree.threshold[node] == pytest.approx(theirs["threshold"], abs=1e-9)
            stack += zip(tree.children_of(node), theirs["children"])
