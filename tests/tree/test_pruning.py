"""The classic pruning methods: worked examples, and searches over all subtrees."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from tree.c45_oracle import Node, Oracle, assert_matches, information, upper_limit
from tree.oracles import assert_same_tree

from sklin._kernels.tree.raising import estimated_errors
from sklin.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeClassifierCV,
    DecisionTreeRegressor,
    DecisionTreeRegressorCV,
    ID3Classifier,
    export_rules,
    prune,
)

METHODS = ["pep", "mep", "ebp", "rep", "ccp", "entropy", "merge"]
UNPRUNED = [ID3Classifier(), C45Classifier(pruning=None), DecisionTreeClassifier(random_state=0)]
kinds = pytest.mark.parametrize("model", UNPRUNED, ids=["ID3", "C4.5", "CART"])


def table(*counts):
    """A column with a level for each pair of counts of the two classes."""
    x = np.repeat(np.arange(len(counts)), np.sum(counts, axis=1))
    return x[:, None], np.repeat(np.tile([0, 1], len(counts)), np.ravel(counts))


def stump(*counts):
    return ID3Classifier(epsilon=0).fit(*table(*counts))


def is_kept(model, *arguments, **options):
    return prune(model, *arguments, **options).get_depth() > 0


def noisy(n, seed, model=None):
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(n, 4)).astype(float)
    y = (X[:, 0] + X[:, 1] * X[:, 2] + (rng.random(n) < 0.35)).astype(int) % 3
    if model is not None and not isinstance(model, ID3Classifier):
        X[rng.random(X.shape) < 0.08] = np.nan
    return X, y, rng.integers(1, 4, n) * 1.0


@kinds
def test_worked_examples(model):
    X, y = table((9, 3), (1, 7))
    model = clone(model).fit(X, y)
    assert all(is_kept(model, method) for method in ("pep", "mep", "ebp", "merge"))
    assert is_kept(model, "mep", m=8)
    assert is_kept(model, "ebp", X, y)
    assert not is_kept(model, "rep", *table((2, 1), (1, 1)))
    assert is_kept(model, "rep", *table((2, 1), (1, 2)))
    assert [is_kept(model, "ccp", alpha=a, risk="error") for a in (0.2999, 0.3)] == [True, False]
    bound = 0.1875 if hasattr(model, "criterion") else 0.295807349
    assert [is_kept(model, "ccp", alpha=a) for a in (bound - 1e-8, bound)] == [True, False]
    assert [is_kept(model, "entropy", alpha=a) for a in (5.91614, 5.91615)] == [True, False]


def test_error_limits():
    limits = estimated_errors(np.array([20.0, 12, 8]), np.array([10.0, 3, 1]), 0.25)
    assert_allclose(limits, [11.978, 4.638, 2.371], atol=5e-4)
    n, e = np.array([[0, 0], [6, 0], [6, 0.4], [1.2, 0.6], [1.4, 1], [300, 17]]).T.copy()
    assert_allclose(estimated_errors(n, e, 0.1), [upper_limit(*each, 0.1) for each in zip(n, e)])


def test_ties_prune():
    assert not is_kept(stump((7, 2), (5, 2)), "ccp", alpha=0, risk="error")
    assert not is_kept(stump((2, 1), (4, 2)), "entropy", alpha=0)
    assert not is_kept(stump((7, 2), (5, 2)), "mep", m=0)
    # The subtree is charged 1 of a weight of 50/18, with a standard error of 0.8.
    for errors, kept in (1.3, False), (1.301, True):
        model = ID3Classifier().fit([[0], [1]], [0, 1], [50 / 18 - errors, errors])
        assert is_kept(model, "pep") == kept


def subtrees(tree, node=0):
    """The leaves of every subtree that shares the root."""
    below = product(*(subtrees(tree, child) for child in tree.children_of(node)))
    return [[node]] + [leaves for parts in below if (leaves := [n for part in parts for n in part])]


def assert_is_optimal(pruned, tree, costs):
    """It must be the smallest of the subtrees whose leaves cost least."""
    options = subtrees(tree)
    totals = np.array([np.asarray(costs)[leaves].sum() for leaves in options])
    best = min((options[i] for i in np.flatnonzero(totals < totals.min() + 1e-9)), key=len)
    assert len(options) > 3
    assert_array_equal(pruned.tree_.depths[pruned.tree_.n_children == 0], tree.depths[best])
    assert_array_equal(pruned.tree_.value[pruned.tree_.n_children == 0], tree.value[best])


def shares_reaching(model, X):
    """How much of each row gets to each node."""
    tree = model.tree_
    if not isinstance(model, C45Classifier):
        return model.decision_path(X).toarray()
    reach, weights = np.ones((len(X), tree.node_count)), tree.weighted_n_node_samples
    for node, parent in list(enumerate(tree.parents))[1:]:
        x = X[:, tree.feature[parent]]
        taken = (x > tree.threshold[parent]) == (node == tree.children_of(parent)[1])
        reach[:, node] = reach[:, parent] * np.where(
            np.isnan(x), weights[node] / weights[parent], taken
        )
    return reach


@kinds
@pytest.mark.parametrize("seed", range(3))
def test_against_all_subtrees(model, seed):
    model = clone(model).set_params(max_depth=3 + (not isinstance(model, ID3Classifier)))
    tree = model.fit(*noisy(300, seed, model)).tree_
    n = tree.weighted_n_node_samples
    counts = tree.value[:, 0] * n[:, None]
    errors = n - counts.max(axis=1)
    for alpha in 0, 1, 4, 9, 20:
        assert_is_optimal(
            prune(model, "entropy", alpha=alpha), tree, np.add([*map(information, counts)], alpha)
        )
        assert_is_optimal(prune(model, "ccp", alpha=alpha / n[0]), tree, n * tree.impurity + alpha)
        assert_is_optimal(
            prune(model, "ccp", alpha=alpha / n[0], risk="error"), tree, errors + alpha
        )
    assert_is_optimal(prune(model, "mep"), tree, n * (errors + 2) / (n + 3))
    for priors in None, [0.7, 0.2, 0.1]:
        added = 20 * (tree.value[0, 0] if priors is None else np.array(priors))
        static = 1 - (counts + added).max(axis=1) / (n + 20)
        assert_is_optimal(prune(model, "mep", m=20, priors=priors), tree, n * static)
    X, y, w = noisy(80, 9, model)
    wrong = y[:, None] != tree.value[:, 0].argmax(axis=1)
    assert_is_optimal(prune(model, "rep", X, y, w), tree, w @ (wrong * shares_reaching(model, X)))


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_regression_against_all_subtrees(criterion):
    model = DecisionTreeRegressor(criterion=criterion, max_depth=4).fit(*noisy(200, 0))
    tree, (X, y, w) = model.tree_, noisy(50, 1)
    losses = abs(y[:, None] - tree.value[:, 0, 0]) ** (2 if criterion == "squared_error" else 1)
    assert_is_optimal(prune(model, "rep", X, y, w), tree, w @ (losses * shares_reaching(model, X)))
    assert_is_optimal(prune(model, "ccp", alpha=0.005), tree, tree.risks() + 0.005)


def as_nodes(tree, node=0):
    copy = Node(tree.value[node, 0] * tree.weighted_n_node_samples[node], tree.feature[node])
    copy.children = [as_nodes(tree, child) for child in tree.children_of(node)]
    if copy.children and not len(tree.levels_of(node)[0]):
        copy.threshold = tree.threshold[node]
    copy.missing_branch = tree.missing_branch[node]
    return copy


@kinds
def test_pessimistic_pruning_goes_top_down(model):
    def by_the_book(node):
        n, charged = node.counts.sum(), sum(leaf.errors + 0.5 for leaf in node.leaves())
        if (
            not node.children
            or node.errors + 0.5 <= charged + max(charged * (n - charged) / n, 0) ** 0.5
        ):
            return Node(node.counts)
        return Node(node.counts, node.feature, node.threshold, [*map(by_the_book, node.children)])

    model = clone(model).fit(*noisy(400, 0, model))
    assert 1 < prune(model, "pep").get_n_leaves() < model.get_n_leaves()
    assert_matches(prune(model, "pep").tree_, by_the_book(as_nodes(model.tree_)))


@pytest.mark.parametrize("model", UNPRUNED[::2], ids=["ID3", "CART"])
def test_raising_in_other_trees(model):
    raises = 0
    for seed in range(5):
        X, y, _ = noisy(100, seed, model)
        unpruned = clone(model).fit(X, y)
        oracle, raised = Oracle(X, y, np.full(4, 3)), prune(unpruned, "ebp", sp.csr_array(X), y)
        assert_matches(raised.tree_, oracle.prune(as_nodes(unpruned.tree_), np.ones(100)))
        assert_array_equal(raised.decision_path(X).sum(axis=0).flat, raised.tree_.n_node_samples)
        raises += export_rules(raised) != export_rules(prune(unpruned, "ebp"))
    assert raises


@kinds
def test_merging_changes_no_prediction(model):
    model = clone(model).set_params(max_depth=4).fit(*noisy(200, 0, model))
    merged, X = prune(model, "merge"), noisy(500, 1)[0]
    tree = merged.tree_
    assert_array_equal(merged.predict(X), model.predict(X))
    leaves = np.flatnonzero(tree.n_children == 0)
    assert len({(tree.parents[leaf], tree.value[leaf].argmax()) for leaf in leaves}) == len(leaves)
    assert tree.weighted_n_node_samples[leaves].sum() == pytest.approx(
        tree.weighted_n_node_samples[0]
    )


def test_merging_joins_the_levels_of_a_split():
    merged = prune(stump((3, 1), (0, 2), (4, 0), (1, 5)), "merge")
    assert export_rules(merged, feature_names=["x"]).splitlines() == [
        "if x in {0, 2} then class = 0 (samples = 8, probability = 0.875)",
        "if x in {1, 3} then class = 1 (samples = 8, probability = 0.875)",
    ]


@kinds
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("pep", {}),
        ("mep", {"m": 9}),
        ("merge", {}),
        ("ccp", {"alpha": 0.01}),
        ("entropy", {"alpha": 5}),
        ("ebp", {"confidence": 0.1}),
    ],
)
def test_the_parameter_prunes_as_the_function_does(model, method, options):
    rows = noisy(200, 0, model)
    model = clone(model).set_params(class_weight="balanced").fit(*rows)
    before = model.tree_
    after = prune(model, method, *(rows if method == "ebp" else ()), **options)
    assert model.tree_ is before
    assert_same_tree(
        after, clone(model).set_params(pruning=method, pruning_params=options).fit(*rows)
    )


@kinds
def test_a_search_compares_the_methods(model):
    X, y, _ = noisy(300, 0, model)
    search = GridSearchCV(
        clone(model).set_params(random_state=0), {"pruning": METHODS}, cv=2, error_score="raise"
    )
    assert search.fit(X, y).cv_results_["mean_test_score"].min() > 0.35


def weakest_links(tree):
    """The alphas at which the best of all subtrees changes, if risk is the error rate."""
    errors = (1 - tree.value[:, 0].max(axis=1)) * tree.weighted_n_node_samples
    options = {(round(errors[leaves].sum()), len(leaves)) for leaves in subtrees(tree)}
    (loss, size), alphas = min(options), [0]
    while size > 1:
        alpha, size, loss = min(((e - loss) / (size - n), n, e) for e, n in options if n < size)
        alphas.append(alpha / tree.weighted_n_node_samples[0])
    return np.array(alphas)


@pytest.mark.parametrize("model", UNPRUNED[::2], ids=["ID3", "CART"])
@pytest.mark.parametrize("rule", ["min", "1se"])
def test_alpha_by_cross_validation(model, rule):
    X, y, _ = noisy(120, 3)
    model, folds = clone(model).set_params(max_depth=3), list(KFold(3).split(X))
    whole = clone(model).fit(X, y)
    bends = weakest_links(whole.tree_)
    alphas = [*np.sqrt(bends[:-1] * bends[1:]), np.inf]
    grown = [clone(model).fit(X[train], y[train]) for train, _ in folds]
    rates = np.mean(
        [
            [1 - prune(each, "ccp", alpha=a, risk="error").score(X[test], y[test]) for a in alphas]
            for each, (_, test) in zip(grown, folds)
        ],
        axis=0,
    )
    limit = rates.min() + 1e-9 + (rule == "1se") * np.sqrt(rates.min() * (1 - rates.min()) / 120)
    expected = prune(whole, "ccp", alpha=alphas[np.flatnonzero(rates <= limit)[-1]], risk="error")
    model.set_params(pruning="ccp", pruning_params={"risk": "error", "cv": folds, "rule": rule})
    assert_same_tree(model.fit(X, y), expected)


@pytest.mark.parametrize(
    ("plain", "chooser"),
    [
        (DecisionTreeClassifier, DecisionTreeClassifierCV),
        (DecisionTreeRegressor, DecisionTreeRegressorCV),
    ],
)
def test_ccp_agrees_with_the_other_spellings(plain, chooser):
    rows = noisy(300, 0)
    assert_same_tree(
        plain(pruning="ccp", random_state=0).fit(*rows), chooser(random_state=0).fit(*rows)
    )
    fixed = plain(ccp_alpha=0.002, random_state=0)
    assert_same_tree(clone(fixed).set_params(pruning="ccp").fit(*rows), fixed.fit(*rows))


def test_alpha_on_validation_rows():
    model, (X, y, _) = DecisionTreeClassifier(random_state=0).fit(*noisy(300, 0)), noisy(300, 1)
    path = model.cost_complexity_pruning_path(*noisy(300, 0))
    scores = [prune(model, "ccp", alpha=alpha).score(X, y) for alpha in path.ccp_alphas]
    assert prune(model, "ccp", X, y).score(X, y) == max(scores)


@kinds
def test_reduced_error_pruning_holds_out_each_class(model):
    X, y, _ = noisy(400, 0, model)
    model = clone(model).set_params(
        pruning="rep", pruning_params={"validation_fraction": 0.25}, random_state=1
    )
    assert_allclose(model.fit(X, y).tree_.value[0, 0] * 300, np.bincount(y) * 0.75, atol=1)
    assert model.tree_.n_node_samples[0] == 300
    assert_same_tree(model, clone(model).fit(X, y))


def test_validation_rows_of_a_new_class_decide_nothing():
    X = pd.DataFrame({"c": list("aabb")})
    model = C45Classifier().fit(X, list("xxyy"))
    assert [is_kept(model, "rep", X, list(y)) for y in ("zzzy", "zzxz")] == [True, False]


def test_several_outputs():
    X, y, _ = noisy(200, 0)
    twice = DecisionTreeClassifier(random_state=0, pruning="rep").fit(X, np.c_[y, y])
    assert twice.get_n_leaves() < 40
    with pytest.raises(ValueError, match="single output"):
        prune(twice, "pep")


def test_monotonic_trees_are_not_raised():
    X, y, _ = noisy(200, 0)
    model = DecisionTreeClassifier(monotonic_cst=[1, 0, 0, 0], random_state=0).fit(X, y > 0)
    assert_same_tree(prune(model, "ebp", X, y > 0), prune(model, "ebp"))
    with pytest.raises(ValueError, match="monotonic_cst"):
        prune(model, "ebp", X, y > 0, subtree_raising=True)


def test_a_deep_tree():
    x = np.arange(3000.0)[:, None]
    y, w = np.arange(3000) % 2, np.full(3000, 50)
    model = DecisionTreeClassifier().fit(x, y, w)
    for arguments in (
        ["pep"],
        ["mep"],
        ["merge"],
        ["ebp", x, y, w],
        ["rep", x, y],
        ["entropy", x, y],
    ):
        assert prune(model, *arguments).get_depth() == 2999


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["best"], {}, "must be one of"),
        (["rep"], {}, "needs validation rows"),
        (["entropy"], {}, "or else alpha"),
        (["pep", *table((1, 1))], {}, "would not use them"),
        (["pep"], {"m": 3}, r"no use for \['m'\]"),
        (["ccp"], {"alpha": 1, "rule": "1se"}, r"no use for \['rule'\]"),
        (["ccp"], {"alpha": -1}, "'alpha' parameter"),
        (["ebp"], {"confidence": 0.6}, "'confidence' parameter"),
        (["mep"], {"priors": [0.5, 0.6]}, "add up to one"),
        (["ebp"], {"subtree_raising": True}, "needs the training rows"),
        (["ebp", *table((1, 1))], {}, "class totals"),
        (["rep", [[0]], ["other"]], {}, "none of the classes"),
        (["rep", [[0, 0]], [0]], {}, "features"),
    ],
)
def test_bad_requests(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        prune(stump((9, 3), (1, 7)), *arguments, **options)


def test_bad_models():
    X, y = table((9, 3), (1, 7))
    with pytest.raises(ValueError, match="for classifiers"):
        prune(DecisionTreeRegressor().fit(X, y), "pep")
    with pytest.raises(ValueError, match="not fitted"):
        prune(C45Classifier(), "pep")
    with pytest.raises(TypeError, match="sklin's tree estimators"):
        prune(object(), "pep")
    with pytest.raises(ValueError, match="pruning is None"):
        ID3Classifier(pruning_params={"m": 2}).fit(X, y)
