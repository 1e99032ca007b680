"""ID3 and C4.5 against the recorded trees and probabilities of Weka's Id3 and J48."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tree.recorded import read_json, read_table, walk

from sklin.tree import C45Classifier, ID3Classifier, export_rules, prune

NOMINAL = ["weather-nominal", "contact-lenses", "vote", "soybean"]
# Not glass: J48 takes some of its values for equal, as they are within 1e-5 of each other.
MIXED = ["weather-numeric", "iris", "labor", "credit-g", "penguins"]
RUNS = {"default": {}, "unpruned": {"pruning": None}, "no_raising": {"subtree_raising": False}}


def assert_same_as_j48(model, name, run, X, y):
    expected = read_json(f"j48/{name}.json")["runs"][run]
    columns = y.cat.categories.get_indexer(model.classes_)
    tree = model.tree_
    for node, theirs in walk(model, expected["tree"]):
        counts = tree.value[node, 0] * tree.weighted_n_node_samples[node]
        assert_allclose(counts, np.array(theirs["counts"])[columns], atol=1e-6)
    assert (model.get_n_leaves(), tree.node_count) == (expected["n_leaves"], expected["tree_size"])
    probabilities = np.array(read_json(f"j48/{name}.proba.json.gz")[run])
    assert_allclose(model.predict_proba(X), probabilities[:, columns], atol=1e-6)
    assert model.predict(X).tolist() == y.cat.categories[probabilities.argmax(axis=1)].tolist()
    assert_same_classes(model, expected["tree"])


def assert_same_classes(model, expected):
    leaves = sorted(
        (node, theirs["class"]) for node, theirs in walk(model, expected) if "class" in theirs
    )
    for (node, name), rule in zip(leaves, export_rules(model).splitlines(), strict=True):
        if name is None:
            assert model.tree_.n_node_samples[node] == 0
        else:
            assert f"then class = {name} (" in rule


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("name", NOMINAL + MIXED)
def test_j48(name, run):
    X, y = read_table(name)
    assert_same_as_j48(C45Classifier(**RUNS[run]).fit(X, y), name, run, X, y)


@pytest.mark.parametrize("name", NOMINAL + MIXED)
def test_pruning_afterwards(name):
    X, y = read_table(name)
    unpruned = C45Classifier(pruning=None).fit(X, y)
    assert_same_as_j48(prune(unpruned, "ebp", X, y), name, "default", X, y)
    assert_same_as_j48(prune(unpruned, "ebp"), name, "no_raising", X, y)
    assert_same_as_j48(unpruned, name, "unpruned", X, y)


@pytest.mark.parametrize("name", NOMINAL)
def test_id3(name):
    X, y = read_table(name)
    complete = X.notna().all(axis=1)
    model, expected = ID3Classifier().fit(X[complete], y[complete]), read_json(f"id3/{name}.json")
    assert_same_classes(model, expected["tree"])
    assert model.get_n_leaves() == expected["n_leaves"]
