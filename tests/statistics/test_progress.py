"""The bar that `verbose` shows, and scikit-learn's callbacks."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.callback import ProgressBar, ScoringMonitor
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklin import linear_model as lm

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 4))
CLASSES = (X[:, :3] + rng.gumbel(size=(120, 3))).argmax(1)
BINARY = (CLASSES == 0).astype(int)
EPOCHS = {"max_iter": 7, "tol": None, "random_state": 0}
SAG = {"max_iter": 900, "random_state": 0}
CV = {"Cs": 4, "cv": 3, "use_legacy_attributes": False}


@pytest.mark.parametrize(
    "model, y, count",
    [
        (lm.LogisticRegression(solver="saga", **SAG), BINARY, "{}/900"),
        (lm.LogisticRegression(solver="sag", multi_class="ovr", **SAG), CLASSES, "{}/2700"),
        (lm.LogisticRegressionCV(l1_ratios=[0, 1], **CV), CLASSES, "24/24"),
        (lm.PoissonRegressorCV(alphas=4, l1_ratio=[0, 1]), CLASSES, "40/40"),
        (lm.Ridge(solver="sag", **SAG), CLASSES, "{}/900"),
        (lm.RidgeClassifier(solver="saga", **SAG), CLASSES, "{}/2700"),
        (lm.SGDClassifier(**EPOCHS), CLASSES, "7/7"),
        (lm.SGDRegressor(**EPOCHS), CLASSES, "7/7"),
        (lm.Perceptron(**EPOCHS), BINARY, "7/7"),
        (lm.SGDOneClassSVM(**EPOCHS), None, "7/7"),
        (lm.LassoLarsCV(), CLASSES, "5/5"),
    ],
)
def test_verbose_shows_a_bar_and_changes_nothing_else(model, y, count, capsys):
    quiet = clone(model).fit(X, y)
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=1).fit(X, y)
    bar = capsys.readouterr().err
    assert f"] {count.format(np.sum(model.n_iter_))} " in bar.split("\r")[-1]
    assert bar.count("\n") == 1
    assert_allclose(model.coef_, quiet.coef_)


class Recorder:
    """Keeps the tasks that end, and asks to stop after the one that has this name and number."""

    def __init__(self, last=None):
        self.last, self.open, self.ended, self.models = last, 0, [], []

    def setup(self, estimator, context):
        self.open += 1

    def teardown(self, estimator, context):
        self.open -= 1

    def on_fit_task_begin(self, estimator, context):
        self.open += 1

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        self.open -= 1
        self.ended.append((context.task_name, context.task_id))
        self.models.append(fitted_estimator)
        return self.ended[-1] == self.last


@pytest.mark.parametrize(
    "options",
    [{}, {"l1_ratio": 1}, {"solver": "saga"}, {"solver": "liblinear"}, {"solver": "newton-cg"}],
)
def test_a_callback_sees_each_iterate_and_can_stop_the_fit(options, recwarn):
    recorder, model = Recorder(), lm.LogisticRegression(random_state=0, **options)
    plain = clone(model).fit(X, BINARY)
    model.set_callbacks(recorder).fit(X, BINARY)
    steps = plain.n_iter_[0]
    assert recorder.ended == [*(("iteration", i) for i in range(steps + 1)), ("fit", 0)]
    for seen in (model, recorder.models[steps - 1], recorder.models[-1]):
        assert_allclose(seen.predict_proba(X), plain.predict_proba(X))

    stopper = Recorder(("iteration", 1))
    model.set_callbacks(stopper).fit(X, BINARY)
    assert model.n_iter_ == 2 and not recwarn
    assert recorder.open == stopper.open == 0
    assert_allclose(model.coef_, recorder.models[1].coef_)
    assert_allclose(model.coef_, plain.set_params(max_iter=2).fit(X, BINARY).coef_)


def test_separate_fits_of_each_class_are_one_task():
    recorder = Recorder()
    model = lm.LogisticRegression(multi_class="ovr").set_callbacks(recorder).fit(X, CLASSES)
    assert recorder.ended == [("fit", 0)]
    assert_allclose(recorder.models[0].coef_, model.coef_)


def test_cross_validation_reports_its_folds_and_its_refit():
    recorder, model = Recorder(), lm.LogisticRegressionCV(l1_ratios=[0, 1], **CV)
    plain = clone(model).fit(X, CLASSES)
    model.set_callbacks(recorder).fit(X, CLASSES)
    tasks = [task for task in recorder.ended if task[0] != "iteration"]
    assert tasks == [("fold", 0), ("fold", 1), ("fold", 2), ("refit", 3), ("fit", 0)]
    assert_allclose(model.coef_, plain.coef_)

    model.set_callbacks(stopper := Recorder(("fold", 1))).fit(X, CLASSES)
    assert_allclose(model.scores_, plain.scores_[:2])
    assert recorder.open == stopper.open == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [lm.LogisticRegression(), lm.LogisticRegressionCV(**CV)])
def test_scoring_monitor_and_saving(model):
    frame, offset, weight = pd.DataFrame(X, columns=list("abcd")), X[:, 0] ** 2, X[:, 1] ** 2
    monitor = ScoringMonitor(scoring={"loss": lm.OffsetScorer("neg_log_loss")})
    model.set_callbacks(monitor).fit(frame, BINARY, offset=offset)
    losses = [-row["loss"] for row in monitor.get_logs().data]
    assert len(losses) > 2 and losses[0] >= losses[-1] - 1e-3
    assert_allclose(losses[-1], log_loss(BINARY, model.predict_proba(frame, offset=offset)))

    monitor = ScoringMonitor(scoring="accuracy")
    model.set_callbacks(monitor).fit(frame, BINARY, weight)
    assert monitor.get_logs().data[-1]["accuracy"] == model.score(frame, BINARY, weight)
    assert b"callback" not in pickle.dumps(model)
    assert b"ScoringMonitor" in pickle.dumps(clone(model))


def test_progress_bar_alone_and_handed_down_by_a_search(capsys):
    lm.LogisticRegressionCV(**CV).set_callbacks(ProgressBar()).fit(X, CLASSES)
    assert "LogisticRegressionCV - fit" in capsys.readouterr().out
    steps = make_pipeline(StandardScaler(), lm.LogisticRegression())
    search = GridSearchCV(steps, {"logisticregression__C": [1]}, cv=2)
    search.set_callbacks(ProgressBar(max_propagation_depth=None)).fit(X, CLASSES)
    assert "LogisticRegr" in capsys.readouterr().out
    assert b"callback" not in pickle.dumps(search.best_estimator_[-1])


def test_a_failure_tears_the_callbacks_down():
    recorder = Recorder()
    recorder.teardown = lambda estimator, context: recorder.ended.append("torn down")
    model = lm.LogisticRegression().set_callbacks(recorder)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.where(X > 2, np.nan, X), BINARY)
    assert recorder.ended == ["torn down"]
    assert model.fit(X, BINARY).score(X, BINARY) > 0.5
