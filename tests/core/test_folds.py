import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GroupKFold

from sklin._estimator.base import Estimator
from sklin._estimator.folds import CrossValidated, choose, for_rows

X, y = np.zeros((6, 1)), np.array([0, 0, 0, 1, 1, 1])


class Search(ClassifierMixin, CrossValidated, Estimator):
    def __init__(self, cv=None, scoring=None):
        self.cv, self.scoring = cv, scoring

    def fit(self, X, y, sample_weight=None, **params):
        routed = self._route(params, sample_weight)
        return [fold.test.tolist() for fold in self._folds(X, y, routed)], routed.score


def test_classifiers_are_stratified():
    assert Search(3).fit(X, y)[0] == [[0, 3], [1, 4], [2, 5]]


def test_masks_and_negative_row_numbers():
    assert Search([([0], y == 1), ([0], [-1])]).fit(X, y)[0] == [[3, 4, 5], [5]]


@pytest.mark.parametrize("cv", [[], [([0], [6])], [([0], [-7])], [([], [1])], [([0.5], [1])]])
def test_bad_folds_are_refused(cv):
    with pytest.raises(ValueError, match="cv "):
        Search(cv).fit(X, y)


def test_routing():
    groups, weight = [0, 1, 0, 1, 0, 1], np.arange(6.0)
    with pytest.raises(ValueError, match="needs metadata routing"):
        Search(GroupKFold(2)).fit(X, y, groups=groups)
    assert Search(2, "accuracy").fit(X, y, weight)[1]["sample_weight"] is weight
    with config_context(enable_metadata_routing=True):
        tests, score = Search(GroupKFold(2)).fit(X, y, weight, groups=groups)
        assert sorted(tests) == [[0, 2, 4], [1, 3, 5]] and "sample_weight" in score
        for wanted in (True, False):
            scorer = make_scorer(accuracy_score).set_score_request(sample_weight=wanted)
            assert bool(Search(2, scorer).fit(X, y, weight)[1]) == wanted


def test_only_per_row_arguments_are_cut():
    cut = for_rows({"weight": [1, 2, 3], "beta": 2}, np.array([2]), 3)
    assert cut["weight"].tolist() == [3] and cut["beta"] == 2


def test_rules():
    errors = np.array([[np.nan, 0], [5, 5], [2.9, 2.9], [1, 3], [2, 2]])
    assert (choose(errors), choose(errors, "1se")) == (3, 2)
