"""A fit's arrays, which are all NumPy's and so are traced, against the size of X."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from sklin import linear_model as lm


def peak_bytes(model, X, y):
    tracemalloc.start()
    try:
        with threadpool_limits(2):
            model.fit(X, y)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, np.float32])
@pytest.mark.parametrize(
    "model, shape",
    [
        (lm.Lasso(0.001), (30_000, 100)),
        (lm.Lasso(0.01), (20_000, 400)),
        (lm.LassoCV(), (30_000, 150)),
    ],
    ids=str,
)
def test_a_tall_array_is_not_copied(model, shape, form):
    X = form(np.random.default_rng(0).normal(size=shape) + 100)
    assert peak_bytes(model, X, X[:, ::2].sum(1)) < 0.4 * X.nbytes


def test_wide_and_sparse_data_are_copied_once_at_most():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(300, 6000))
    assert peak_bytes(lm.ElasticNet(0.05, l1_ratio=0.01), wide, wide[:, 0]) < 1.2 * wide.nbytes
    X = sp.random_array((20_000, 5000), density=0.01, rng=rng, format="csr")
    assert peak_bytes(lm.Lasso(1e-4), X, X @ rng.normal(size=5000)) < 1.3 * 12 * X.nnz
