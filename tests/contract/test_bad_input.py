"""Every estimator meets bad or degenerate input with a clear error or a sound model."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from every_estimator import CLASSES, answers, make, table
from numpy.testing import assert_array_equal
from sklearn.utils import get_tags

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
every = pytest.mark.parametrize("name", CLASSES)


def with_value(X, value):
    X = X.copy()
    X[7, 2] = value
    return X


@every
def test_refusals_name_the_cause_and_keep_the_last_fit(name):
    X, y = table(name)
    model = make(name).fit(X, y)
    before = answers(model, X)
    corrupt = sp.csr_array(X)
    corrupt.indices[3] = 99
    refusals = [
        ((with_value(X, np.inf), y), {}, "infinity in column 2"),
        ((X[:0], y[:0]), {}, "0 sample|at least one row"),
        ((X, y), {"sample_weight": -np.ones(len(y))}, "sample_weight"),
        ((X, y), {"sample_weight": np.ones(3)}, "sample_weight"),
        ((corrupt, y), {}, "(?i)sparse"),
    ]
    if not get_tags(model).input_tags.allow_nan:
        refusals.append(((with_value(X, np.nan), y), {}, "(?i)(NaN|missing).*2|2.*(NaN|missing)"))
    if get_tags(model).target_tags.required:
        refusals.append(((X, y[1:]), {}, "inconsistent numbers of samples"))
        refusals.append(((X, y * np.nan), {}, "y contains NaN"))
    for arguments, keywords, message in refusals:
        with pytest.raises((ValueError, TypeError), match=message):
            model.fit(*arguments, **keywords)
    with pytest.raises(ValueError, match="infinity in column 2"):
        model.predict(with_value(X, np.inf))
    with pytest.raises(ValueError, match="4 features"):
        model.predict(X[:, :4])
    assert_array_equal(answers(model, X), before)


@every
def test_reordered_or_renamed_columns_are_refused(name):
    X, y = table(name)
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = make(name).fit(frame, y)
    for other in (frame[list("bacde")], frame.rename(columns={"a": "z"})):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(other)


DEGENERATE = {
    "one row": lambda X, y: (X[:1], y[:1]),
    "two rows": lambda X, y: (X[:2], y[:2]),
    "one column": lambda X, y: (X[:, :1], y),
    "more columns than rows": lambda X, y: (np.tile(X[:12], 4) + np.eye(12, 20), y[:12]),
    "constant target": lambda X, y: (X, np.ones_like(y)),
    "constant columns": lambda X, y: (np.full_like(X, 0.1), y),
    "zeros": lambda X, y: (sp.csr_array(X.shape), y),
    "repeated columns": lambda X, y: (np.tile(X, 2), y),
    "huge": lambda X, y: (X * 1e200, y),
    "tiny": lambda X, y: (X * 1e-200, y),
}


@every
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_data_gives_a_finite_model_or_our_own_error(name, case):
    X, y = DEGENERATE[case](*table(name))
    if sp.issparse(X) and not get_tags(make(name)).input_tags.sparse:
        X = X.toarray()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        warnings.filterwarnings("ignore", "The pursuit stopped short")
        try:
            model = make(name).fit(X, y)
        except ValueError as error:
            assert type(error) is ValueError, "a library's failure leaked"
            assert case not in ("one column", "constant columns", "zeros", "repeated columns")
            return
        assert np.isfinite(answers(model, X)).all()
