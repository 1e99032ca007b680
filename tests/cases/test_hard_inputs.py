"""Ordinary inputs on which scikit-learn 1.9.1 returns a wrong answer or raises.

Every test asserts the right answer, taken from a closed form, an invariance,
optimality conditions or a small solver in this file.  Set LIB to choose the
library under test, for instance ``LIB=sklearn pytest test_hard_inputs.py``.
"""

import importlib
import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from scipy.special import expit

LIB = os.environ.get("LIB", "sklin")
lm = importlib.import_module(LIB + ".linear_model")
tree = importlib.import_module(LIB + ".tree")

EPOCH = 1.7e9  # a recent date, in seconds since 1970


# ---------------------------------------------------------------- oracles


def ridge_solution(X, y, alpha=0.0, weight=None):
    """Slopes of weighted ridge with a free intercept, solved on unit-norm columns."""
    X, y = np.asarray(X, float), np.asarray(y, float)
    weight = np.ones(len(y)) if weight is None else weight
    root = np.sqrt(weight)
    A = root[:, None] * (X - np.average(X, axis=0, weights=weight))
    b = root * (y - np.average(y, weights=weight))
    norm = np.linalg.norm(A, axis=0)
    A = np.vstack([A, np.sqrt(alpha) * np.eye(len(norm))]) / norm
    return np.linalg.lstsq(A, np.r_[b, np.zeros(len(norm))], rcond=None)[0] / norm


def glm_solution(X, derivatives, l2, start=0.0):
    """Minimise sum(loss) + l2 / 2 * |w|^2 by Newton steps; return (w, intercept)."""
    mean, std = X.mean(axis=0), X.std(axis=0)
    A = np.c_[(X - mean) / std, np.ones(len(X))]
    penalty = np.r_[l2 / std**2, 0.0]
    v = np.r_[np.zeros(X.shape[1]), start]
    for _ in range(200):
        g, h = derivatives(A @ v)
        step = np.linalg.solve((A.T * h) @ A + np.diag(penalty), A.T @ g + penalty * v)
        v -= step / max(1.0, np.abs(A @ step).max())
        if np.abs(step).max() < 1e-11:
            return v[:-1] / std, v[-1] - mean @ (v[:-1] / std)
    raise RuntimeError("the oracle did not converge")


def logistic_solution(X, y, C=1.0, weight=1.0):
    def derivatives(z):
        p = expit(z)
        return weight * (p - y), weight * p * (1 - p)

    return glm_solution(X, derivatives, 1 / C)


def tweedie_solution(X, y, power, alpha):
    def derivatives(z):
        a, b = np.exp((2 - power) * z), y * np.exp((1 - power) * z)
        return a - b, (2 - power) * a - (1 - power) * b

    return glm_solution(X, derivatives, alpha * len(y), np.log(y.mean()))


def huber_solution(X, y, epsilon=1.35, alpha=1e-4):
    """Slopes minimising the joint location and scale Huber objective."""
    std = X.std(axis=0)
    A = np.c_[(X - X.mean(axis=0)) / std, np.ones(len(X))]

    def objective(v):
        scale = np.exp(v[-1])
        r = np.abs(y - A @ v[:-1]) / scale
        loss = np.where(r < epsilon, r**2, 2 * epsilon * r - epsilon**2)
        return (scale * (1 + loss).sum() + alpha * ((v[:-2] / std) ** 2).sum()) / len(y)

    start = np.zeros(A.shape[1] + 1)
    return optimize.minimize(objective, start, jac="3-point", tol=1e-9).x[:-2] / std


def median_regression_solution(X, y):
    """Least absolute deviation slopes from the dual linear programme."""
    A = np.c_[X, np.ones(len(X))]
    fit = optimize.linprog(-y, A_eq=A.T, b_eq=np.zeros(A.shape[1]), bounds=(-1, 1))
    return -fit.eqlin.marginals[:-1]


def lasso_violation(model, X, y, alpha, positive=False):
    """Largest breach of the lasso optimality conditions, as a fraction of alpha."""
    w = model.coef_
    pull = (X - X.mean(axis=0)).T @ (y - X @ w - model.intercept_) / (len(y) * alpha)
    idle = (pull if positive else np.abs(pull)) - 1
    return np.where(np.abs(w) > 1e-12, np.abs(pull - np.sign(w)), idle).max()


# ---------------------------------------------------------------- inputs


def mixed_units(spread):
    """An amount of money, a yes/no flag and an age, all of which matter."""
    rng = np.random.default_rng(0)
    n = 300
    X = np.c_[spread * rng.normal(2.5, 1, n), rng.integers(2, size=n), rng.normal(40, 10, n)]
    return X, X @ [2 / spread, 5, 0.1] + rng.normal(0, 0.1, n)


def binary_problem():
    rng = np.random.default_rng(1)
    Z = rng.normal(size=(500, 3))
    return Z, (rng.random(500) < expit(Z @ [1, 2, -1])).astype(int)


def heavy_tailed_problem():
    rng = np.random.default_rng(2)
    Z = rng.normal(size=(301, 3))
    return Z, Z @ [1, 2, -1] + rng.standard_t(3, 301)


def four_plateaus():
    X = np.random.default_rng(0).integers(0, 100, (200, 3)).astype(float)
    return X, (X[:, 0] > 50) + 0.5 * (X[:, 1] > 50)


def indicator_rows():
    """One-hot rows with the 64-bit indices that NumPy integer arrays give them."""
    level = np.arange(120, dtype=np.int64) % 4
    X = sparse.csr_array((np.ones(120), level, np.arange(121, dtype=np.int64)))
    assert X.indices.dtype == np.int64
    return X, level


# ---------------------------------------------------------------- trees


def test_tree_splits_timestamps():
    """Lost precision: times one second apart collapse to one value."""
    X = EPOCH + np.arange(60.0)[:, None]
    y = np.arange(60) >= 25
    assert_array_equal(tree.DecisionTreeClassifier().fit(X, y).predict(X), y)


def test_tree_splits_closely_spaced_feature():
    """Absolute tolerance: a feature with small gaps between values is never split."""
    X = np.linspace(0, 1e-4, 2000)[:, None]
    y = X[:, 0] > 5e-5
    assert_array_equal(tree.DecisionTreeClassifier().fit(X, y).predict(X), y)


def test_tree_routes_rows_by_its_published_thresholds():
    """Inconsistency: apply() disagrees with the rule x <= tree_.threshold."""
    rng = np.random.default_rng(0)
    X, queries = rng.integers(0, 100, (2, 1000, 2)) / 10
    model = tree.DecisionTreeClassifier(random_state=0).fit(X[:300], rng.integers(2, size=300))
    t = model.tree_
    expected = []
    for row in queries:
        node = 0
        while t.children_left[node] >= 0:
            left = row[t.feature[node]] <= t.threshold[node]
            node = t.children_left[node] if left else t.children_right[node]
        expected.append(node)
    assert_array_equal(model.apply(queries), expected)


def test_regression_tree_target_with_offset():
    """Cancellation: adding a constant to the target changes the tree."""
    X, y = four_plateaus()
    model = tree.DecisionTreeRegressor(random_state=0).fit(X, y + EPOCH)
    assert_allclose(model.predict(X) - EPOCH, y, atol=1e-4)
    assert_allclose(model.tree_.impurity[0], y.var(), rtol=1e-4)


def test_regression_tree_constant_target_is_one_leaf():
    """Rounding noise: a constant target grows branches and feature importances."""
    X = np.random.default_rng(0).random((500, 3))
    for price in (3.3, 19.99, 1234.56):
        model = tree.DecisionTreeRegressor(random_state=0).fit(X, np.full(500, price))
        assert model.get_n_leaves() == 1
        assert_array_equal(model.feature_importances_, 0)


def test_tree_leaves_pure_nodes_alone_with_class_weights():
    """Rounding noise: with fractional weights, single-class nodes are split again."""
    for seed in range(5):
        X = np.random.default_rng(seed).random((1000, 3))
        y = (X[:, 0] > 0.3) & (X[:, 1] > 0.3)
        model = tree.DecisionTreeClassifier(class_weight="balanced", random_state=0).fit(X, y)
        inner = model.tree_.children_left >= 0
        visits = model.decision_path(X).toarray()[:, inner] > 0
        assert (visits[y].any(axis=0) & visits[~y].any(axis=0)).all()


def test_tree_read_only_input_with_missing_values():
    """Crash: a read-only float32 array holding a NaN cannot be used."""
    X = np.array([[1, 0], [2, 0], [np.nan, 0], [4, 0]], dtype=np.float32)
    X.setflags(write=False)
    y = [0, 0, 1, 0]
    assert_array_equal(tree.DecisionTreeClassifier().fit(X, y).predict(X), y)


def test_extra_tree_grows_fully_with_missing_values():
    """Early stop: an unlimited tree leaves present and missing values in one leaf."""
    X = np.tile([0, 1, np.nan], 4)[:, None]
    y = np.tile([0, 1, 2], 4)
    for seed in range(10):
        assert_array_equal(tree.ExtraTreeClassifier(random_state=seed).fit(X, y).predict(X), y)


def test_pruning_path_matches_refitted_trees():
    """Inconsistency: the path lists impurities that its own alphas do not produce."""
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 1000, (200, 3)).astype(float), rng.integers(2, size=200)
    path = tree.DecisionTreeClassifier(random_state=0).cost_complexity_pruning_path(X, y)
    refitted = []
    for alpha in path.ccp_alphas:
        model = tree.DecisionTreeClassifier(random_state=0, ccp_alpha=alpha * (1 + 1e-9))
        t = model.fit(X, y).tree_
        refitted.append((t.impurity * t.n_node_samples)[t.children_left < 0].sum() / len(y))
    assert_allclose(path.impurities, refitted, atol=1e-9)


def test_tree_sparse_64_bit_indices():
    """Crash: a small sparse array is refused because of its index type."""
    X, level = indicator_rows()
    assert_array_equal(tree.DecisionTreeClassifier().fit(X, level).predict(X), level)


# ---------------------------------------------------------------- least squares


def test_ols_columns_in_different_units():
    """Rank cut-off: a yes/no flag next to an amount in millions is dropped."""
    X, y = mixed_units(2e6)
    assert_allclose(lm.LinearRegression().fit(X, y).coef_, ridge_solution(X, y), rtol=1e-6)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "BayesianRidge"])
def test_single_precision_column_means(name):
    """Accumulated rounding: centring many float32 rows biases the slope."""
    rng = np.random.default_rng(0)
    n = 200_000
    X = np.c_[rng.integers(2015, 2025, n), rng.normal(size=n)].astype(np.float32)
    y = (X @ [2, -1] - 4000 + rng.normal(size=n)).astype(np.float32)
    assert_allclose(getattr(lm, name)().fit(X, y).coef_, ridge_solution(X, y), rtol=1e-3)


def test_sparse_ols_columns_in_different_units():
    """Silent early stop: the sparse solver quits before fitting the small column."""
    X, y = mixed_units(2e6)
    model = lm.LinearRegression().fit(sparse.csr_array(X), y)
    assert_allclose(model.coef_, ridge_solution(X, y), rtol=1e-3)


def test_positive_ridge_with_inactive_constraint():
    """Silent early stop: a constraint that does not bind changes the answer."""
    X, y = mixed_units(2e6)
    expected = ridge_solution(X, y, 1.0)
    assert (expected > 0).all()
    assert_allclose(lm.Ridge(positive=True).fit(X, y).coef_, expected, rtol=1e-2)


def test_ridge_cv_columns_in_different_units():
    """Lost precision: with one candidate alpha, RidgeCV is not the ridge solution."""
    X, y = mixed_units(2e10)
    X = X[:, [1, 0, 2]]
    assert_allclose(lm.RidgeCV(alphas=[1.0]).fit(X, y).coef_, ridge_solution(X, y, 1.0), rtol=1e-4)


def test_ridge_cv_zero_weights_with_scoring():
    """Crash: a zero sample weight makes leave-one-out scoring divide by zero."""
    X, y = heavy_tailed_problem()
    weight = (np.arange(len(y)) % 5 > 0).astype(float)
    model = lm.RidgeCV(scoring="neg_mean_absolute_error").fit(X, y, sample_weight=weight)
    assert_allclose(model.coef_, ridge_solution(X, y, model.alpha_, weight), rtol=1e-6)


# ---------------------------------------------------------------- sparse models


def test_lasso_sparse_repeated_entries():
    """Wrong result: counts stored as repeated ones are not summed before squaring."""
    counts = np.random.default_rng(0).integers(0, 4, (40, 3))
    columns = np.concatenate([np.repeat(np.arange(3), row) for row in counts]).astype(np.int32)
    starts = np.r_[0, counts.sum(axis=1).cumsum()].astype(np.int32)
    X = sparse.csr_array((np.ones(len(columns)), columns, starts), shape=counts.shape)
    assert_array_equal(X.toarray(), counts)
    y = counts @ [1.0, 2.0, 3.0]
    model = lm.Lasso(alpha=0.01, tol=1e-8).fit(X, y)
    assert lasso_violation(model, counts, y, 0.01) < 1e-2


def test_lasso_sparse_timestamp_column():
    """Cancellation: a sparse column with a large mean ruins every coefficient."""
    rng = np.random.default_rng(0)
    Z = np.c_[rng.integers(0, 60, 100), rng.normal(size=100)]
    y = Z @ [0.1, 1.0]
    centred = Z - Z.mean(axis=0)
    expected = np.linalg.solve(centred.T @ centred, centred.T @ y - len(y) * 0.01)
    model = lm.Lasso(alpha=0.01).fit(sparse.csc_array(Z + [EPOCH, 0]), y)
    assert_allclose(model.coef_, expected, rtol=1e-2)


def test_lasso_cv_given_gram_matrix():
    """Crash: a correct Gram matrix is checked against a single fold and refused."""
    X, y = heavy_tailed_problem()
    plain = lm.LassoCV(fit_intercept=False, precompute=False).fit(X, y)
    given = lm.LassoCV(fit_intercept=False, precompute=X.T @ X).fit(X, y)
    assert_allclose(given.coef_, plain.coef_, rtol=1e-2)


def test_lars_ends_at_least_squares():
    """Wrong path: after a coefficient crosses zero, LARS misses its end point."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(60, 10)) @ (np.eye(10) + 0.5 * rng.normal(size=(10, 10)))
    y = X @ rng.normal(size=10) + rng.normal(size=60)
    assert_allclose(lm.Lars().fit(X, y).coef_, ridge_solution(X, y), atol=1e-6)


def test_lasso_lars_duplicate_columns():
    """Wrong path: repeated columns lead to a point that is not a lasso solution."""
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(30, 6))[:, [0, 1, 2, 3, 4, 5, 0, 1, 2]]
        y = X @ rng.normal(size=9) + rng.normal(size=30)
        assert lasso_violation(lm.LassoLars(alpha=0.01).fit(X, y), X, y, 0.01) < 1e-4


def test_lasso_lars_positive_small_alpha():
    """Wrong path: the last stretch of the non-negative path is not optimal."""
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(30, 6))
        y = X @ rng.normal(size=6) + rng.normal(size=30)
        model = lm.LassoLars(alpha=0.01, positive=True).fit(X, y)
        assert model.coef_.min() >= -1e-12
        assert lasso_violation(model, X, y, 0.01, positive=True) < 1e-4


def test_lars_data_in_small_units():
    """Absolute tolerance: shrinking X and y together zeroes the coefficients."""
    X, y = heavy_tailed_problem()
    assert_allclose(lm.Lars().fit(X * 1e-4, y * 1e-4).coef_, ridge_solution(X, y), rtol=1e-6)


# ---------------------------------------------------------------- logistic and GLM


@pytest.mark.parametrize("spread, mean", [(1e6, 5e6), (1e7, EPOCH)], ids=["money", "timestamp"])
def test_logistic_one_large_column(spread, mean):
    """Silent early stop: one unscaled column leaves the fit far from the optimum."""
    Z, y = binary_problem()
    X = Z * [spread, 1, 1] + [mean, 0, 0]
    assert_allclose(
        lm.LogisticRegression().fit(X, y).coef_[0], logistic_solution(X, y)[0], rtol=1e-2
    )


def test_logistic_rare_indicator():
    """Silent early stop: a rare but strong risk factor keeps a near-zero weight."""
    rng = np.random.default_rng(0)
    n = 50_000
    X = np.c_[rng.normal(size=n), rng.random(n) < 0.001]
    y = (rng.random(n) < expit(X @ [0.5, 3] - 6)).astype(int)
    assert_allclose(
        lm.LogisticRegression().fit(X, y).coef_[0], logistic_solution(X, y)[0], rtol=5e-2
    )


def test_logistic_saga_balanced_classes():
    """Divergence: the step size ignores the large weights of a rare class."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = (rng.random(2000) < expit(X @ [1, 1, 0] - 6)).astype(int)
    expected = logistic_solution(X, y, weight=len(y) / (2 * np.bincount(y)[y]))[0]
    model = lm.LogisticRegression(
        solver="saga", class_weight="balanced", max_iter=1000, random_state=0
    )
    assert_allclose(model.fit(X, y).coef_[0], expected, rtol=5e-2)


def test_logistic_saga_sparse_intercept():
    """Slow convergence: sparse storage alone leaves the intercept far from its optimum."""
    Z, _ = binary_problem()
    X = Z * (np.abs(Z) > 0.5)
    y = (np.random.default_rng(0).random(500) < expit(X @ [1, 2, -1] - 3)).astype(int)
    model = lm.LogisticRegression(solver="saga", random_state=0).fit(sparse.csr_array(X), y)
    assert_allclose(model.intercept_[0], logistic_solution(X, y)[1], rtol=2e-2)


def test_logistic_saga_intercept_when_all_slopes_vanish():
    """Silent early stop: the stopping rule looks at the slopes but not the intercept."""
    Z, _ = binary_problem()
    y = (np.arange(500) % 10 == 0).astype(int)
    for seed in range(5):
        model = lm.LogisticRegression(solver="saga", l1_ratio=1, C=1e-3, random_state=seed).fit(
            Z, y
        )
        assert_array_equal(model.coef_, 0)
        assert_allclose(model.predict_proba(Z[:1])[0, 1], 0.1, rtol=2e-2)


@pytest.mark.parametrize("power", [1, 1.5], ids=["poisson", "tweedie"])
def test_log_link_column_in_thousands(power):
    """Overflow: a column in the thousands returns all-zero coefficients."""
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(0, 3000, 200), rng.normal(size=200)]
    y = rng.poisson(np.exp(2 + X @ [1e-3, 0.5])).astype(float)
    model = lm.PoissonRegressor() if power == 1 else lm.TweedieRegressor(power=power)
    assert_allclose(model.fit(X, y).coef_, tweedie_solution(X, y, power, 1.0)[0], rtol=1e-2)


def test_poisson_small_rates():
    """Silent early stop: rates of a few per 100,000 return all-zero coefficients."""
    Z, _ = binary_problem()
    model = lm.PoissonRegressor(alpha=0).fit(Z, 1e-5 * np.exp(Z @ [0.5, 0.3, 0]))
    assert_allclose(model.coef_, [0.5, 0.3, 0], atol=5e-3)


# ---------------------------------------------------------------- robust models


def test_huber_one_large_column():
    """Silent early stop: one column in the millions hides the other columns."""
    Z, y = heavy_tailed_problem()
    X = Z * [1e6, 1, 1] + [5e6, 0, 0]
    assert_allclose(lm.HuberRegressor().fit(X, y).coef_, huber_solution(X, y), rtol=1e-2)


def test_huber_constant_target():
    """Crash: the line search can fail when the target is fitted exactly."""
    rng = np.random.default_rng(97)
    n = rng.integers(3, 8)
    X, y = rng.integers(1, 40, (n, 1)), np.full(n, np.log(1000.0 * rng.integers(2, 9)))
    model = lm.HuberRegressor().fit(X, y, sample_weight=np.full(n, 2.0))
    assert_allclose(model.predict(X), y, rtol=1e-4)


def test_quantile_target_in_small_units():
    """Absolute tolerance: a target measured in nano-units gives zero slopes."""
    X, y = heavy_tailed_problem()
    model = lm.QuantileRegressor(alpha=0).fit(X, y * 1e-9)
    assert_allclose(model.coef_ / 1e-9, median_regression_solution(X, y), rtol=1e-3)


def test_ransac_ignores_rows_of_zero_weight():
    """Crash: rows of zero weight are still drawn and counted."""
    X = np.random.default_rng(0).random((100, 1))
    counted = np.arange(100) >= 70
    y = np.where(counted, X[:, 0], 9 - X[:, 0])
    model = lm.RANSACRegressor(random_state=0).fit(X, y, sample_weight=counted.astype(float))
    assert_allclose(model.predict(X), X[:, 0], atol=1e-8)
