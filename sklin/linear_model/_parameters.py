"""Parameters that mean the same in several families of linear models."""

from sklin._estimator.parameters import BOOL, NONE, SEED, Parameter, integer

COMMON = {
    "fit_intercept": Parameter(BOOL, "Whether to fit an intercept, which is not penalised."),
    "copy_X": Parameter(
        BOOL, "Permits overwriting X. It has nothing to do: X is never written to."
    ),
    "warm_start": Parameter(BOOL, "Whether a fit starts from the coefficients of the one before."),
    "positive": Parameter(BOOL, "Whether to keep the coefficients from being negative."),
    "random_state": Parameter(SEED, "Seeds the solver's random choices."),
    "n_jobs": Parameter(
        NONE | integer(), "Permits threads. It has nothing to do: their number follows BLAS's."
    ),
}
