"""The parameters of the trees."""

from sklin._design.bins import MOST_BINS
from sklin._estimator.parameters import (
    ARRAY,
    NONE,
    SEED,
    Parameter,
    fraction,
    has_methods,
    instance,
    integer,
    one_of,
    real,
)

TREE_PARAMETERS = {
    "splitter": Parameter(
        one_of("best", "random"),
        "Whether a feature offers its best split, or one drawn at random between its extremes.",
    ),
    "max_depth": Parameter(NONE | integer("[1, inf)"), "The most splits from the root to a leaf."),
    "min_samples_split": Parameter(
        integer("[2, inf)") | fraction("(0, 1]"),
        "A node with fewer rows is a leaf. A float is a share of the rows of X, rounded up.",
    ),
    "min_samples_leaf": Parameter(
        integer("[1, inf)") | fraction("(0, 1)"),
        "No split may leave a child fewer rows. A float is a share of the rows of X, rounded up.",
    ),
    "min_weight_fraction_leaf": Parameter(
        real("[0, 0.5]"), "No split may leave a child a smaller share of the total weight."
    ),
    "max_features": Parameter(
        NONE | integer("[1, inf)") | fraction("(0, 1]") | one_of("sqrt", "log2"),
        """How many features each node draws: all, a number, a share, or a function of their
        number. If none of them can split the node, it goes on to others.""",
    ),
    "random_state": Parameter(
        SEED, "Seeds the draws of features and random splits, and the choice among equal splits."
    ),
    "max_leaf_nodes": Parameter(
        NONE | integer("[2, inf)"),
        "Stop at this many leaves, always making the split that lowers the impurity most.",
    ),
    "min_impurity_decrease": Parameter(
        real("[0, inf)"),
        """A split must lower the tree's impurity by this much, which is the mean of its leaves'
        impurities, weighted by their training weight.""",
    ),
    "class_weight": Parameter(
        NONE | one_of("balanced") | instance("dict", dict) | instance("list of dict", list),
        """Factors for the weights of each class's rows, with a dict for each output. "balanced"
        gives every class the same total weight.""",
    ),
    "ccp_alpha": Parameter(
        real("[0, inf]"),
        """Prune to the smallest subtree with the least impurity plus this price for each leaf.
        Zero prunes nothing.""",
    ),
    "monotonic_cst": Parameter(
        NONE | ARRAY | instance("dict", dict),
        """For each feature, or by name for some, 1 or -1 if the prediction may only rise or fall
        with it, and otherwise 0. For one output; a classifier must have two classes, and the
        probability of the second is constrained.""",
    ),
    "categorical_features": Parameter(
        one_of("auto", "from_dtype") | ARRAY | NONE,
        """Strings and categories of strings are split by their levels. Names, indices or a mask
        add columns of numbers or booleans to those. None allows no categorical column.""",
    ),
    "max_bins": Parameter(
        NONE | integer(f"[2, {MOST_BINS}]"),
        "If given, thresholds are chosen among the edges of so many quantile bins of each feature.",
    ),
    "quantile": Parameter(real("(0, 1)"), 'The quantile that `criterion="quantile"` predicts.'),
    "cv": Parameter(
        NONE
        | integer("[2, inf)")
        | has_methods("splitter", "split")
        | has_methods("iterable", "__iter__"),
        """The folds, as in `sklearn.model_selection.check_cv`. None is five; a classifier's are
        stratified.""",
    ),
    "rule": Parameter(
        one_of("min", "1se"),
        """Choose the smallest tree with the least held-out loss, or the smallest whose loss is
        within one standard error of the least.""",
    ),
}

CLASSIFIER_PARAMETERS = TREE_PARAMETERS | {
    "criterion": Parameter(
        one_of("gini", "entropy", "log_loss"),
        "The impurity that splits lower. The last two both name entropy, in bits.",
    ),
}

REGRESSOR_PARAMETERS = TREE_PARAMETERS | {
    "criterion": Parameter(
        one_of("squared_error", "friedman_mse", "absolute_error", "poisson", "quantile"),
        """The loss that splits lower. Leaves predict the mean under squared error (which
        "friedman_mse" equals) and half the Poisson deviance, the median under absolute error, and
        the `quantile` under its pinball loss.""",
    ),
}
