"""What ID3 and C4.5 promise alike: conformance, and a tree that only the data decides."""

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
from conformance import assert_conforms
from numpy.testing import assert_allclose, assert_array_equal
from storage_forms import FORMS, contents
from threadpoolctl import threadpool_limits
from tree.oracles import assert_same_tree, make_targets, mixed_table

from sklin import _threads
from sklin.tree import C45Classifier, ID3Classifier, export_graphviz, export_text, plot_tree

both = pytest.mark.parametrize("cls", [ID3Classifier, C45Classifier])


def problem(cls, n):
    rng = np.random.default_rng(n)
    X, signal = mixed_table(n, rng, missing=0.1 * (cls is C45Classifier))
    return X.astype(np.float32).astype(float), make_targets("gini", signal, rng), rng


def test_id3_conforms():
    assert_conforms(ID3Classifier())


def test_c45_conforms():
    reason = "A numeric split needs a number of rows, whatever they weigh."
    checks = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    assert_conforms(C45Classifier(), dict.fromkeys(checks, reason))


@both
@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_threads(cls, store, monkeypatch):
    X, y, rng = problem(cls, 4000)
    X, w = store(X), rng.lognormal(size=len(y)) * (rng.random(len(y)) < 0.9)
    with threadpool_limits(1):
        alone = cls().fit(X, y, w)
        probabilities = alone.predict_proba(X)
    monkeypatch.setattr(_threads, "MIN_WORK_PER_THREAD", 2_000)
    with threadpool_limits(3):
        assert_same_tree(alone, cls().fit(X, y, w))
        assert_array_equal(alone.predict_proba(X), probabilities)


@both
@pytest.mark.parametrize("form", FORMS)
def test_storage(cls, form):
    X, y, _ = problem(cls, 600)
    stored = FORMS[form](X)
    clean, model = cls().fit(X, y), cls().fit(stored, y)
    assert_same_tree(clean, model)
    assert_array_equal(model.predict_proba(stored), clean.predict_proba(X))
    assert_array_equal(model.apply(stored), clean.apply(X))


@both
@pytest.mark.parametrize("form", ["Fortran", "CSR", "CSC"])
def test_inputs_are_not_written_to(cls, form):
    X, y, _ = problem(cls, 300)
    X = FORMS[form](X)
    before = contents(X)
    cls().fit(X, y).predict(X)
    assert contents(X) == before


@both
def test_sparse_input_stays_sparse(cls):
    rng = np.random.default_rng(0)
    X = sp.random_array(
        (8000, 500), density=0.002, rng=rng, data_sampler=rng.standard_normal
    ).tocsr()
    y = X[:, :30].sum(axis=1) > 0
    tracemalloc.start()
    assert cls(max_depth=8).fit(X, y, np.where(y, 30, 1)).predict(X).any()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000 * 500


@both
def test_a_zero_weight_is_a_dropped_row(cls):
    X, y, rng = problem(cls, 500)
    X = (
        pd.DataFrame(X)
        .assign(text=np.where(y == 0, "b", rng.choice(["b", "c"], 500)))
        .rename(columns=str)
    )
    kept = rng.random(500) < 0.7
    X.loc[~kept, "text"] = "a"
    weighted, dropped = cls().fit(X, y, kept), cls().fit(X[kept], y[kept])
    assert_same_tree(weighted, dropped)
    assert_array_equal(weighted.predict_proba(X), dropped.predict_proba(X))


@both
def test_class_weights_are_sample_weights(cls):
    X, y, _ = problem(cls, 300)
    assert_same_tree(cls(class_weight={0: 3}).fit(X, y), cls().fit(X, y, 1 + 2 * (y == 0)))


@both
def test_reading_a_tree(cls):
    X = pd.DataFrame({"colour": list("rrrgggbbb") * 2, "big": np.repeat([True, False], 9)})
    y = np.where((X["colour"] == "g") & X["big"], "x", X["colour"])
    model = cls().fit(X, y)
    assert (model.get_depth(), model.get_n_leaves()) == (2, 4)
    assert cls(max_depth=1).fit(X, y).get_depth() == 1
    assert_allclose(
        model.feature_importances_, np.array([np.log2(3), 1 / 3]) / (np.log2(3) + 1 / 3)
    )
    assert_array_equal(model.decision_path(X).sum(axis=1).flat, 2 + (X["colour"] == "g"))
    assert "|--- colour = g\n|   |--- big = False\n|   |   |--- class: g\n" in export_text(model)
    assert export_graphviz(model).count("->") == 5
    pyplot = pytest.importorskip("matplotlib.pyplot")
    assert len(plot_tree(model)) >= 6
    pyplot.close("all")


@both
def test_saved_models_name_only_public_classes(cls, tmp_path):
    X = pd.DataFrame({"c": pd.Categorical(list("abc") * 4), "t": pd.date_range("2020", periods=12)})
    model = cls().fit(X.assign(x=np.arange(12) / 5), y := pd.Categorical(list("xyz") * 4))
    words = {word for _, word, _ in pickletools.genops(pickle.dumps(model))}
    assert {word for word in words if str(word).startswith(("sklin", "pandas"))} == {"sklin.tree"}
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(loaded.predict(X.assign(x=1.0)), y)
    assert_allclose(loaded.predict_proba(X.assign(x=1.0, c="new")), 1 / 3)


@both
@pytest.mark.parametrize("store", [np.asarray, sp.csc_array])
def test_infinity_is_refused(cls, store):
    model, X = cls().fit(np.eye(2), [0, 1]), store(np.array([[0, 1], [2, np.inf]]))
    for call in lambda: model.fit(X, [0, 1]), lambda: model.predict(X):
        with pytest.raises(ValueError, match="infinity in column 1"):
            call()


def test_ctrl_c_stops_a_fit():
    x = np.arange(400_000.0)[:, None]
    model, y, sent = C45Classifier(), x[:, 0] // 40 % 2, []  # a chain: a long time

    def interrupt():
        sent.append(time.process_time())
        signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(x, y)
    signal.signal(signal.SIGINT, previous)
    assert time.process_time() - sent[0] < 1
    assert not hasattr(model, "tree_")
