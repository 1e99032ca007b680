"""The parameters of the estimators that learn row by row."""

from sklin._estimator.parameters import (
    BOOL,
    NONE,
    VERBOSITY,
    Parameter,
    instance,
    integer,
    one_of,
    real,
)
from sklin._kernels.linear.sgd import SCHEDULES
from sklin.linear_model._parameters import COMMON

ONLINE = COMMON | {
    "penalty": Parameter(
        one_of("l2", "l1", "elasticnet", "none") | NONE, "The penalty on the slopes."
    ),
    "alpha": Parameter(
        real("[0, inf)"), 'The strength of the penalty. It also sets the "optimal" schedule.'
    ),
    "l1_ratio": Parameter(real("[0, 1]") | NONE, 'The share of L1 in the "elasticnet" penalty.'),
    "max_iter": Parameter(
        integer("[1, inf)"), "The most passes over the rows in `fit`. `partial_fit` makes one."
    ),
    "tol": Parameter(
        real("[0, inf)") | NONE,
        """A pass stalls if it betters the best objective, or validation score, by less than this.
        None makes all `max_iter` passes.""",
    ),
    "shuffle": Parameter(BOOL, "Whether each pass takes the rows in a new random order."),
    "verbose": Parameter(
        VERBOSITY, "1 shows a bar in `fit`. Above 1, and in `partial_fit`, each pass prints a line."
    ),
    "epsilon": Parameter(
        real("[0, inf)"),
        'The error at which "huber" turns linear, or up to which the insensitive losses are zero.',
    ),
    "n_jobs": Parameter(
        NONE | integer(), "A hint with nothing to do: classes share as many threads as BLAS has."
    ),
    "learning_rate": Parameter(
        one_of(*SCHEDULES),
        """The size of step t: `eta0` if "constant"; 1 / (alpha (t + t0)) if "optimal", where
        t0 = alpha ** -0.75 - 1; eta0 / t ** power_t if "invscaling". "adaptive" starts at `eta0`,
        and divides it by 5 where the others would stop. "pa1" and "pa2" are the passive-aggressive
        steps, for the losses "hinge" and "epsilon_insensitive".""",
    ),
    "eta0": Parameter(
        real("[0, inf)"), 'The first step, or for "pa1" and "pa2" the aggressiveness C.'
    ),
    "power_t": Parameter(real(), 'The exponent of the "invscaling" schedule.'),
    "early_stopping": Parameter(
        BOOL, "Whether to hold out some rows, and stop on their score instead of the objective."
    ),
    "validation_fraction": Parameter(real("(0, 1)"), "The share of rows that is held out."),
    "n_iter_no_change": Parameter(
        integer("[1, inf)"), "How many passes in a row must stall for the fit to stop."
    ),
    "class_weight": Parameter(
        instance("dict", dict) | one_of("balanced") | NONE,
        'A weight for the rows of each class. "balanced" is inverse to their numbers.',
    ),
    "average": Parameter(
        BOOL | integer("[0, inf)"),
        "Whether `coef_` is the mean of the weights over all steps, or from that step on.",
    ),
    "C": Parameter(real("(0, inf)"), "The aggressiveness: noisy data wants a small one."),
    "nu": Parameter(real("(0, 1]"), "About the share of training rows that end up outside."),
}
