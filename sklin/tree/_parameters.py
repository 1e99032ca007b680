"""The parameters of the trees."""

from sklin._design.bins import MOST_BINS
from sklin._estimator.parameters import (
    ARRAY,
    BOOL,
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

# The options that each method takes.
PRUNING_METHODS = {
    "pep": (),
    "mep": ("m", "priors"),
    "ebp": ("confidence", "subtree_raising"),
    "rep": ("validation_fraction",),
    "ccp": ("alpha", "risk", "cv", "rule"),
    "entropy": ("alpha", "cv", "rule"),
    "merge": (),
}

PRUNING_OPTIONS = {
    "alpha": Parameter(
        real("[0, inf]"),
        """The price of a leaf: for "ccp" in the units of `ccp_alpha`, and for "entropy" in bits
        times training weight. By default, it is chosen on held-out rows.""",
    ),
    "risk": Parameter(
        one_of("impurity", "error"),
        """What "ccp" charges for a leaf: its impurity (the default, as in scikit-learn), or its
        training errors (as in CART and rpart). In regression they are the same.""",
    ),
    "cv": TREE_PARAMETERS["cv"],
    "rule": TREE_PARAMETERS["rule"],
    "confidence": Parameter(
        real("(0, 0.5]"),
        """Error-based pruning expects of a leaf the error rate under which so few training errors
        would have this probability. Smaller values prune more.""",
    ),
    "subtree_raising": Parameter(
        BOOL, "Whether error-based pruning may put a node's heaviest subtree in its place."
    ),
    "m": Parameter(
        real("[0, inf)"),
        'How many rows "mep" adds to each leaf. By default, the number of classes.',
    ),
    "priors": Parameter(
        ARRAY,
        """The shares of `classes_` in those rows. By default they are equal, or if `m` is given,
        those of the training rows.""",
    ),
    "validation_fraction": Parameter(
        real("(0, 1)"), 'The share of the rows that "rep" holds out of growth; a third by default.'
    ),
}

_PRUNING_PARAMS = Parameter(
    NONE | instance("dict", dict),
    """Options of the pruning method: those of `prune`, `validation_fraction` (a third) for "rep",
    and `cv` (five folds) where alpha is chosen.""",
)

_CLASSIFIER_PRUNING = {
    "pruning": Parameter(
        NONE | one_of(*PRUNING_METHODS),
        """How to prune the grown tree; see `prune`. "rep" holds out some of the rows. "ccp" and
        "entropy" choose alpha by cross-validation, unless it is given.""",
    ),
    "pruning_params": _PRUNING_PARAMS,
}

CLASSIFIER_PARAMETERS = (
    TREE_PARAMETERS
    | _CLASSIFIER_PRUNING
    | {
        "criterion": Parameter(
            one_of("gini", "entropy", "log_loss"),
            "The impurity that splits lower. The last two both name entropy, in bits.",
        ),
    }
)

REGRESSOR_PARAMETERS = TREE_PARAMETERS | {
    "pruning": Parameter(
        NONE | one_of("rep", "ccp"),
        """How to prune the grown tree; see `prune`. "rep" holds out some of the rows. "ccp" chooses
        alpha by cross-validation, unless it is given.""",
    ),
    "pruning_params": _PRUNING_PARAMS,
    "criterion": Parameter(
        one_of("squared_error", "friedman_mse", "absolute_error", "poisson", "quantile"),
        """The loss that splits lower. Leaves predict the mean under squared error (which
        "friedman_mse" equals) and half the Poisson deviance, the median under absolute error, and
        the `quantile` under its pinball loss.""",
    ),
}

_MULTIWAY_PARAMETERS = _CLASSIFIER_PRUNING | {
    "max_depth": TREE_PARAMETERS["max_depth"],
    "class_weight": Parameter(
        NONE | one_of("balanced") | instance("dict", dict),
        'Factors for the weights of each class\'s rows. "balanced" gives all the same total.',
    ),
    "random_state": Parameter(SEED, 'Seeds the choice of the rows that `pruning="rep"` holds out.'),
}

ID3_PARAMETERS = _MULTIWAY_PARAMETERS | {
    "epsilon": Parameter(real("[0, inf)"), "A split must gain this many bits."),
    "n_bins": Parameter(
        integer(f"[2, {MOST_BINS}]"),
        "How many ranges of about equal weight a column of fractions or times is cut into.",
    ),
}

C45_PARAMETERS = _MULTIWAY_PARAMETERS | {
    "confidence": PRUNING_OPTIONS["confidence"],
    "subtree_raising": PRUNING_OPTIONS["subtree_raising"],
    "min_samples_leaf": Parameter(
        real("(0, inf)"),
        """The weight that two branches of a split must have. A numeric split of a large node needs
        a tenth of the weight of an average class instead, but never more than 25.""",
    ),
    "epsilon": Parameter(real("[0, inf)"), "A split must have this gain ratio."),
    "categorical_features": Parameter(
        one_of("auto") | ARRAY,
        """Strings, booleans and categories, ordered or not, get a branch for each level. Names,
        indices or a mask add columns of numbers to those.""",
    ),
}
