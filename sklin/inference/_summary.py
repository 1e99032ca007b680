"""Inference on a fitted least-squares, logistic or Tweedie model."""

from typing import Any

import numpy as np

from sklin._estimator.features import check_fitted, predict_features
from sklin._estimator.parameters import Parameter, check_parameters, documented, one_of, real
from sklin._estimator.pipelines import last_step, last_step_inputs
from sklin._estimator.targets import (
    encode_labels,
    label_targets,
    offsets,
    real_targets,
    sample_weights,
)
from sklin._kernels.linear.losses import LogLoss, Loss, MultinomialLoss, SquaredLoss
from sklin._solvers.covariance import CollinearError
from sklin._solvers.likelihood import Likelihood
from sklin._solvers.risk import Risk
from sklin._threads import serial_blas
from sklin.inference._table import Summary
from sklin.linear_model import ElasticNet, LinearRegression, LogisticRegression, Ridge
from sklin.linear_model._base import checked_start, make_design
from sklin.linear_model._glm import TweedieFamily
from sklin.linear_model._logistic_problem import is_one_vs_rest

SUMMARY = {
    "cov_type": Parameter(
        one_of("classical", "nonrobust", "HC0", "HC1", "HC2", "HC3"),
        """"classical", also spelt "nonrobust", trusts the family's variance. The others are
        sandwich estimates, which do not: HC1 scales HC0 by n / (n - k), and HC2 and HC3 divide a
        row's squared residual by one minus its leverage, or by the square of that.""",
    ),
    "confidence": Parameter(real("(0, 1)"), "The level of the confidence limits."),
    "weights_are": Parameter(
        one_of("repeats", "precisions"),
        """Whether a row of weight 3 stands for three observations, or for one whose variance is a
        third, such as an average over three years of exposure.""",
    ),
}


@documented(SUMMARY)
def summary(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    offset: Any = None,
    cov_type: str = "classical",
    confidence: float = 0.95,
    weights_are: str = "repeats",
) -> Summary:
    """Standard errors, tests and confidence limits for the coefficients of an unpenalised model.

    The coefficients are first refined to full precision, so `tol` does not limit the result.
    With three or more classes, they are each class's difference from the first.

    Parameters
    ----------
    model : fitted estimator, or a Pipeline that ends in one
        `LinearRegression`, `LogisticRegression(C=np.inf)`, or a Poisson, gamma, Tweedie, ridge or
        lasso regressor with `alpha=0`.
    X, y, sample_weight, offset : array-like
        As they were given to `fit`.
    {parameters}
    """
    check_parameters("summary", SUMMARY, locals())
    whole, model = model, last_step(model)
    _require_maximum_likelihood(model)
    check_fitted(model)
    X, names = last_step_inputs(whole, X)
    X = predict_features(model, X)
    weight = sample_weights(sample_weight, X.shape[0])
    loss, y = _loss_and_targets(model, y, weight, X.shape[0])
    k = loss.n_scores
    if k > 1 and cov_type in ("HC2", "HC3"):
        raise ValueError(f"{cov_type} needs leverages, which three or more classes lack. Use HC1.")
    repeats = np.ones(len(y)) if weight is None else weight
    if weights_are == "precisions":
        repeats = np.sign(repeats)

    with serial_blas:
        design = make_design(X, weight, model.fit_intercept, model)
        # Two multinomial scores are ±z, so the log odds are 2z.
        scale = 2 if k == 1 and getattr(model, "multi_class", None) == "multinomial" else 1
        offset = offsets(offset, len(y), k)
        risk = Risk(design, loss, y, None if offset is None else scale * offset)
        slopes = checked_start(model.coef_, "coef_", k, X.shape[1])
        guess = scale * risk.pack(slopes, model.intercept_)
        try:
            fit = Likelihood(risk, guess, repeats)
        except CollinearError as error:
            raise ValueError(
                f"The columns {[names[j] for j in error.args[0]]} are constant or collinear, so "
                "their coefficients cannot be told apart. Drop one; with one-hot encoding, drop "
                "the first level."
            ) from None
        if is_robust := cov_type.startswith("HC"):
            covariance = fit.sandwich_covariance({"HC2": 1, "HC3": 2}.get(cov_type, 0))
            covariance *= fit.n_samples / fit.df_residual if cov_type == "HC1" else 1
        else:
            covariance = fit.classical_covariance()

    names = ["intercept", *names] if model.fit_intercept else names
    if k > 1:
        names = [f"{label}: {name}" for label in model.classes_[1:] for name in names]
    is_exact = not (is_robust or isinstance(model, TweedieFamily | LogisticRegression))
    return Summary(
        type(model).__name__,
        names,
        fit.coefficients(),
        covariance,
        cov_type if is_robust else "classical",
        "t" if is_exact else "z",
        confidence,
        fit.n_samples,
        fit.dispersion,
        fit.deviance,
        fit.log_likelihood(),
    )


def _require_maximum_likelihood(model: Any) -> None:
    if isinstance(model, LogisticRegression):
        penalised, remedy = np.inf > model.C and model.penalty not in (None, "none"), "C=np.inf"
    elif isinstance(model, LinearRegression | Ridge | ElasticNet | TweedieFamily):
        penalised, remedy = bool(np.any(getattr(model, "alpha", 0))), "alpha=0"
    else:
        raise ValueError(
            f"summary takes sklin's unpenalised least squares, logistic regression and GLMs, not "
            f"{type(model).__module__}.{type(model).__name__}."
        )
    if penalised:
        raise ValueError(
            "The model is penalised, which biases its coefficients, so the usual standard errors "
            f"and p-values would be wrong. Refit it with {remedy}."
        )
    if getattr(model, "positive", False):
        raise ValueError("The usual standard errors do not hold under positive=True.")
    if getattr(model, "class_weight", None) is not None:
        raise ValueError(
            "With class_weight the fit is not one of maximum likelihood. Refit it without."
        )


def _loss_and_targets(
    model: Any, y: Any, weight: np.ndarray | None, n_samples: int
) -> tuple[Loss, np.ndarray]:
    if isinstance(model, TweedieFamily):
        return model._loss(), model._targets(y, weight, n_samples)[0]
    if not isinstance(model, LogisticRegression):
        if np.size(model.coef_) != model.n_features_in_:
            raise ValueError("The model has several targets. Fit and summarise one at a time.")
        return SquaredLoss(), real_targets(y, n_samples, multi_output=True).ravel()
    classes, codes = encode_labels(label_targets(y, n_samples))
    if not np.array_equal(classes, model.classes_):
        raise ValueError(f"y has the classes {classes}, but the model has {model.classes_}.")
    if len(classes) == 2:
        return LogLoss(), 2.0 * codes - 1
    if is_one_vs_rest(model):
        raise ValueError("One-vs-rest fits have no joint likelihood. Fit a multinomial model.")
    return MultinomialLoss(len(classes)), codes.astype(float)
