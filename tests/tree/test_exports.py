"""Text, rules, DOT and plots."""

import io
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes, load_wine
from tree.oracles import make_tree

from sklin.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    DecisionTreeRegressorCV,
    Tree,
    export_graphviz,
    export_rules,
    export_text,
    plot_pruning_curve,
    plot_tree,
)

matplotlib.use("Agg")
ODD_NAMES = ['say "$x$" \\n', "<b>&amp;", "цена λ"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def shop():
    X = pd.DataFrame(
        {
            "colour": ["red", "blue", "green", "grey", "red", "blue", "green", "grey"],
            "size": pd.Categorical(list("SSSSLLMM"), list("SML"), ordered=True),
            "sold": pd.to_datetime(["2024-01-01"] * 7 + ["2024-01-03"]),
        }
    )
    return DecisionTreeRegressor(random_state=0).fit(X, [0, 4, 0, 4, 20, 20, 20, 20])


@pytest.fixture
def multiway():
    """A root with one branch for each of three levels, as ID3 makes."""
    model = DecisionTreeClassifier().fit(
        pd.DataFrame({"sky": ["clear", "fog", "rain"]}), list("aba")
    )
    model.tree_ = Tree(
        1,
        np.array([2]),
        child_offsets=np.array([0, 3, 3, 3, 3]),
        children=np.arange(1, 4),
        feature=np.array([0, -2, -2, -2]),
        threshold=np.full(4, -2.0),
        missing_branch=np.array([2, -1, -1, -1]),
        level_offsets=np.array([0, 3, 3, 3, 3]),
        level_codes=np.arange(3),
        level_branches=np.arange(3),
        impurity=np.array([4 / 9, 0, 0, 0]),
        n_node_samples=np.array([3, 1, 1, 1]),
        weighted_n_node_samples=np.array([3.0, 1, 1, 1]),
        value=np.array([[[2 / 3, 1 / 3]], [[1, 0]], [[0, 1]], [[1, 0]]]),
    )
    return model


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize(
    "export, options",
    [
        (export_text, {}),
        (export_text, {"max_depth": 1, "show_weights": True, "spacing": 2, "decimals": 4}),
        (export_graphviz, {}),
        (export_graphviz, {"filled": True, "class_names": ["a", "b", "c"], "node_ids": True}),
        (export_graphviz, {"special_characters": True, "proportion": True, "label": "root"}),
        (export_graphviz, {"rotate": True, "leaves_parallel": True, "rounded": True}),
        (export_graphviz, {"max_depth": 1, "class_names": True, "impurity": False, "filled": True}),
    ],
)
def test_same_text_as_scikit_learn(criterion, export, options):
    X, y = (load_wine if criterion == "gini" else load_diabetes)(return_X_y=True)
    X, settings = X.astype(np.float32), {"max_depth": 3, "min_samples_leaf": 25}
    w = np.random.default_rng(0).uniform(1, 2, len(y))
    ours = make_tree(criterion, **settings).fit(X, y, w)
    theirs = getattr(sklearn.tree, type(ours).__name__)(**settings, random_state=0).fit(X, y, w)
    expected = getattr(sklearn.tree, export.__name__)(theirs, **options)
    assert export(theirs, **options) == expected
    if criterion != "gini":  # pure nodes of the wine tree tie
        assert export(ours, **options) == expected


def test_levels_are_named(shop):
    assert export_text(shop, decimals=0).splitlines() == [
        "|--- size <= S",
        "|   |--- colour in {green, red}",
        "|   |   |--- value: [0]",
        "|   |--- colour in {blue, grey}",
        "|   |   |--- value: [4]",
        "|--- size >  S",
        "|   |--- value: [20]",
    ]
    assert "colour in {green, red}" in export_graphviz(shop)
    assert "colour in {green, red}" in plot_tree(shop)[1].get_text()
    assert "if size <= S and colour in {blue, grey} then value = 4 (samples = 2)" in export_rules(
        shop
    )


def test_times_and_missing_values_are_named():
    days = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-01-03", "2024-01-04", None])})
    text = export_text(DecisionTreeRegressor().fit(days, [0, 1, 5, 50]))
    assert {"day is missing", "day <= 2024-01-02", "day >  2024-01-03 12:00"} <= set(
        re.findall("day.*", text)
    )
    waits = pd.DataFrame({"wait": pd.to_timedelta(["1 day", "2 days 00:01:01"])})
    assert "wait <= 1 days 12:00:30.5\n" in export_text(DecisionTreeRegressor().fit(waits, [0, 1]))


def test_rules_are_merged_and_select_their_leaves():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=300), "b": rng.choice(list("pqrst"), 300)})
    X = X.mask(rng.random(X.shape) < 0.1)
    model = DecisionTreeRegressor(max_depth=6, random_state=0).fit(X, rng.normal(size=300))
    rules, leaves = export_rules(model).splitlines(), model.apply(X)
    assert len(rules) == model.get_n_leaves()
    for rule, leaf in zip(rules, np.unique(leaves)):
        test, value, support = re.fullmatch(
            r"if (.*) then value = (\S+) \(samples = (\d+)\)", rule
        ).groups()
        selected = np.ones(300, bool)
        for condition in test.split(" and "):
            (name,) = re.findall(r"\b[ab]\b", condition)
            assert len(re.findall(rf"\b{name}\b", test)) == 1
            condition = re.sub(r"or missing|is missing", rf"| ({name} != {name})", condition)
            condition = re.sub(r"^\w \|", "", condition).replace("is not missing", f"== {name}")
            condition = re.sub(r"\b([p-t])\b", r"'\1'", condition).replace(" = ", " == ")
            selected &= X.eval(condition.replace("{", "[").replace("}", "]"))
        assert_array_equal(selected, leaves == leaf)
        assert int(support) == selected.sum()
        assert_allclose(model.predict(X[selected]), float(value), rtol=1e-5)


def test_multiway_splits(multiway):
    assert_array_equal(
        multiway.predict(pd.DataFrame({"sky": ["fog", "snow"] * 30})), ["b", "a"] * 30
    )
    assert export_text(multiway).count("sky = ") == 3
    assert "if sky = fog then class = b (samples = 1, probability = 1)" in export_rules(multiway)
    assert '0 -> 3 [label="rain"]' in export_graphviz(multiway)
    assert {"clear", "fog", "rain"} <= {artist.get_text() for artist in plot_tree(multiway)}
    with pytest.raises(ValueError, match="multiway"):
        multiway.tree_.children_left  # noqa: B018


def odd_tree():
    X = pd.DataFrame({ODD_NAMES[0]: [ODD_NAMES[1], "z"]})
    return DecisionTreeRegressor().fit(X, [0, 1]), f"{ODD_NAMES[0]} = {ODD_NAMES[1]}"


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
@pytest.mark.parametrize("special_characters", [False, True])
def test_graphviz_shows_text_as_typed(special_characters):
    model, test = odd_tree()
    dot = export_graphviz(model, special_characters=special_characters)
    svg = subprocess.run(
        ["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True
    ).stdout
    assert test in [text.text for text in ET.fromstring(svg).findall(".//{*}text")]


def test_plots_show_text_as_typed():
    model, test = odd_tree()
    plot_tree(model)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        pyplot.savefig(svg := io.BytesIO(), format="svg")
    assert test in [text.text for text in ET.fromstring(svg.getvalue()).findall(".//{*}text")]


def test_graphviz_writes_files(tmp_path):
    model = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    assert export_graphviz(model, tmp_path / "tree.dot", feature_names=ODD_NAMES[2:]) is None
    assert ODD_NAMES[2] in (tmp_path / "tree.dot").read_text("utf-8")


@pytest.mark.parametrize("size", [None, (4, 3)])
def test_boxes_do_not_overlap(size):
    model = DecisionTreeRegressor(max_depth=5).fit(*load_diabetes(return_X_y=True, as_frame=True))
    artists = plot_tree(model, ax=size and pyplot.figure(figsize=size).gca())
    pyplot.gcf().canvas.draw()
    frames = [
        artist.get_bbox_patch().get_window_extent() for artist in artists if artist.get_bbox_patch()
    ]
    assert len(frames) == model.tree_.node_count
    assert not any(first.overlaps(second) for first, second in combinations(frames, 2))
    assert all(
        pyplot.gcf().bbox.contains(*corner) for frame in frames for corner in frame.corners()
    )


def test_pruning_curve():
    model = DecisionTreeRegressorCV(rule="1se", max_depth=4).fit(*load_diabetes(return_X_y=True))
    curve, _, chosen = plot_pruning_curve(model).lines
    assert_array_equal(curve.get_xydata(), np.c_[model.n_leaves_path_, model.cv_loss_])
    assert chosen.get_xdata() == model.get_n_leaves()
