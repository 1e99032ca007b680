import pickle

import pytest

from sklin._estimator import saving
from sklin.linear_model import Lasso


def test_a_pickle_names_only_the_public_class():
    saved = pickle.dumps(Lasso(0.1).fit([[0], [1]], [0, 1]))
    assert b"sklin.linear_model" in saved
    assert b"sklin._" not in saved and b"linear_model._" not in saved
    assert pickle.loads(saved).coef_ == pytest.approx([0.6])


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(saving, "FORMAT", saving.FORMAT + 1)
        saved = pickle.dumps(Lasso())
    with pytest.raises(ValueError, match=f"saved in format {saving.FORMAT + 1}.*Upgrade sklin"):
        pickle.loads(saved)
