"""The trees as scikit-learn estimators, and at their limits."""

import copy
import io
import pickle
import pickletools
import signal
import threading
import time
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor, BaggingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from threadpoolctl import threadpool_limits
from tree.oracles import assert_same_tree, mixed_table

from sklin.tree import (
    DecisionTreeClassifier,
    DecisionTreeClassifierCV,
    DecisionTreeRegressor,
    DecisionTreeRegressorCV,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
    export_graphviz,
    export_rules,
    export_text,
)

ESTIMATORS = [
    DecisionTreeClassifier(),
    DecisionTreeRegressor(),
    DecisionTreeRegressor(criterion="absolute_error", max_bins=32),
    ExtraTreeClassifier(),
    ExtraTreeRegressor(),
    DecisionTreeClassifierCV(cv=3),
    DecisionTreeRegressorCV(cv=3),
]


@parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_ensembles():
    X, y = load_breast_cancer(return_X_y=True)
    bagged = BaggingClassifier(ExtraTreeClassifier(), 15, max_features=0.5, random_state=0)
    boosted = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=1), n_estimators=30, random_state=0
    )
    assert min(cross_val_score(model, X, y, cv=3).mean() for model in (bagged, boosted)) > 0.93
    boosted = AdaBoostRegressor(DecisionTreeRegressor(max_depth=3), n_estimators=20, random_state=0)
    assert cross_val_score(boosted, *load_diabetes(return_X_y=True), cv=3).mean() > 0.35


def test_balanced_classes_count_the_sample_weights():
    X, y = np.zeros((4, 1)), [0, 0, 0, 1]
    model = DecisionTreeClassifier(class_weight="balanced").fit(X, y, [5, 1, 1, 2])
    assert_allclose(model.predict_proba(X[:1]), 0.5)


def test_a_chain_of_20_000_levels():
    X, y = np.arange(20_001.0)[:, None], np.arange(20_001) % 2
    model = DecisionTreeClassifier(ccp_alpha=1e-9).fit(X, y)
    assert model.get_depth() == 20_000
    loaded = pickle.loads(pickle.dumps(model))
    assert_array_equal(loaded.predict(X[::9]), y[::9])
    assert loaded.decision_path(X[-2:]).shape == (2, 40_001)
    assert model.tree_.pruned(model.tree_.depths == 19_000).max_depth == 19_000
    assert "truncated branch of depth 19990" in export_text(model)
    assert export_rules(model).count("\n") == 20_001
    assert export_graphviz(model, max_depth=1500).count("->") == 3002


def test_too_many_rows_are_refused_at_once():
    X = np.broadcast_to(np.int8(0), (2**31, 1))
    with pytest.raises(ValueError, match="at most"):
        DecisionTreeRegressor().fit(X, X[:, 0])


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    "parameters", [{}, {"splitter": "random"}, {"max_bins": 4}, {"max_features": 1}]
)
@pytest.mark.parametrize("column", [0, 1, 2, 5])
def test_infinity_is_refused_and_the_model_kept(store, parameters, column):
    X, y = mixed_table(2100, np.random.default_rng(0))
    X = np.tile(X, 2)
    model = DecisionTreeRegressor(max_depth=2, **parameters).fit(store(X), y)
    before, bad = model.predict(X), X.copy()
    bad[1234, column] = -np.inf
    for call in (lambda: model.fit(store(bad), y), lambda: model.predict(store(bad))):
        with pytest.raises(ValueError, match=f"infinity in column {column}"):
            call()
    assert_array_equal(model.predict(X), before)


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X, y = mixed_table(200, rng)
    return DecisionTreeRegressor(categorical_features=[1], max_depth=4).fit(
        X, y + 5 * (X[:, 1] == 1)
    ), X


@pytest.mark.parametrize(
    "name",
    ["child_offsets", "children", "feature", "missing_branch", "level_offsets", "level_branches"],
)
@pytest.mark.parametrize("damage", [-7, 2**31 - 1, "short", "float", "none"])
def test_a_corrupt_tree_gives_an_error(fitted, name, damage):
    model, X = copy.deepcopy(fitted)
    model.predict(X)
    array = getattr(model.tree_, name)
    if isinstance(damage, int):
        array[:] = damage  # in place, behind the back of what has been cached
    else:
        setattr(
            model.tree_, name, {"short": array[:-1], "float": array + 0.5, "none": None}[damage]
        )
    with pytest.raises(ValueError, match="corrupt"):
        pickle.loads(pickle.dumps(model))
    for rows in (X, X[:3], sp.csr_array(X)):
        try:
            assert model.predict(rows).shape == (rows.shape[0],)
        except ValueError as error:
            assert "corrupt" in str(error)


def test_a_cycle_gives_an_error(fitted):
    model, X = copy.deepcopy(fitted)
    model.tree_.children[:2] = 0
    for rows in (X, X[:1]):
        with pytest.raises(ValueError, match="corrupt"):
            model.predict(rows)


def test_edited_thresholds_and_values_take_effect():
    model = DecisionTreeRegressor().fit([[0], [2]], [0, 1])
    assert model.predict([[1.5]]) == 1
    model.tree_.threshold[0], model.tree_.value[1] = 1.75, 7
    assert_array_equal(model.predict([[1.5]] * 100), 7)


def test_saved_models_name_only_public_classes(tmp_path):
    X = pd.DataFrame({"c": list("abcabc"), "t": pd.date_range("2020", periods=6)})
    model = DecisionTreeClassifierCV(cv=2, random_state=0).fit(X, list("xyzxyz"))
    assert model.get_n_leaves() == 3
    model.predict(X)
    words = {word for _, word, _ in pickletools.genops(io.BytesIO(pickle.dumps(model)))}
    assert {word for word in words if str(word).startswith(("sklin", "pandas"))} == {"sklin.tree"}
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_same_tree(model, loaded)
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_ctrl_c_stops_a_fit():
    X, y = np.arange(400_000.0).reshape(-1, 2), np.arange(200_000) % 2  # a chain: minutes of work
    model, sent = DecisionTreeClassifier(), []

    def interrupt():
        sent.append(time.process_time())
        signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    signal.signal(signal.SIGINT, previous)
    assert time.process_time() - sent[0] < 1
    assert not hasattr(model, "tree_")


@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize("store", [np.asarray, lambda X: pd.DataFrame(X).astype({0: int, 1: bool})])
def test_memory_stays_within_one_and_a_half_times_x(decimals, store):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40_000, 20)).round(decimals), rng.integers(2, size=40_000)
    X = store(X)
    with threadpool_limits(2):
        tracemalloc.start()
        DecisionTreeClassifier(max_depth=8).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 1.5 * 8 * X.size
