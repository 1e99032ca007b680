"""Linear models as scikit-learn's."""

from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import LabelBinarizer

from sklin._conversion.twins import FITTED, refusal, twin
from sklin.linear_model._glm import TweedieModel
from sklin.linear_model._logistic import LogisticClassifier
from sklin.linear_model._logistic_problem import NAMED_RATIOS, is_one_vs_rest
from sklin.linear_model._ridge import SignedTargets

NEAREST = {"GroupLasso": "Lasso", "GroupLassoCV": "LassoCV"}
SPELLINGS: dict[str, dict[str, str | None]] = {
    "loss": {"log": "log_loss", "squared_loss": "squared_error"},
    "penalty": {"none": None},
    "solver": {"interior-point": "highs", "revised simplex": "highs"},
}
SOLUTION = ("coef_", "intercept_", "n_iter_")


def convert_linear(model: Any) -> Any:
    if getattr(model, "_has_offset", False):
        raise refusal(
            model,
            "it was fitted with an offset, which scikit-learn's models cannot add. For counts, fit "
            "y / exposure with sample_weight=exposure instead.",
        )
    if isinstance(model, LogisticClassifier):
        return _logistic(model)
    if isinstance(model, TweedieModel):
        return _tweedie(model)
    name = type(model).__name__
    if name.startswith("PassiveAggressive"):
        return _passive_aggressive(model)
    respelt = {
        key: spellings[value]
        for key, spellings in SPELLINGS.items()
        if isinstance(value := getattr(model, key, None), str) and value in spellings
    }
    other = twin(model, getattr(linear_model, NEAREST.get(name, name)), None, **respelt)
    if isinstance(model, SignedTargets) and hasattr(model, "classes_"):
        labels = np.eye(len(model.classes_), dtype=int) if model._multilabel else model.classes_
        other._label_binarizer = LabelBinarizer(neg_label=-1).fit(labels)
    return other


def _passive_aggressive(model: Any) -> Any:
    """scikit-learn has deprecated these classes for two schedules of its SGD estimators."""
    cls = getattr(linear_model, type(model).__name__.replace("PassiveAggressive", "SGD"))
    schedule = "pa2" if model.loss.startswith("squared_") else "pa1"
    loss = model.loss.removeprefix("squared_")
    return twin(model, cls, loss=loss, penalty=None, learning_rate=schedule, eta0=model.C)


def _tweedie(model: Any) -> Any:
    cls = getattr(linear_model, type(model).__name__.removesuffix("CV"))
    chosen = {"alpha": model.alpha_} if hasattr(model, "alpha_") else {}
    other = twin(model, cls, SOLUTION, **chosen)
    other._base_loss = other._get_loss()
    return other


def _logistic(model: Any) -> Any:
    """scikit-learn has one form: a single score for two classes, and a softmax for more."""
    n_classes = len(getattr(model, "classes_", ()))
    apart = n_classes > 2 and is_one_vs_rest(model)
    doubled = n_classes == 2 and model.multi_class == "multinomial"
    if hasattr(model, "Cs") and not (apart or doubled):
        given = None if isinstance(model.l1_ratios, str) else model.l1_ratios
        ratios = np.ravel(_l1_share(model, given)).tolist()
        changes = _logistic_parameters(model, np.max(model.Cs), ratios)
        return twin(model, linear_model.LogisticRegressionCV, l1_ratios=ratios, **changes)

    if hasattr(model, "C_"):
        C, ratio = np.ravel(model.C_)[0], _l1_share(model, np.ravel(model.l1_ratio_)[0])
    else:
        C = np.inf if model.penalty in (None, "none") else model.C
        ratio = _l1_share(model, model.l1_ratio)
    if doubled:  # the scores ±w differ by 2w, on which the same L2 term weighs half as much
        C, ratio = 2 * C / (1 + ratio), 2 * ratio / (1 + ratio)
    changes = {"C": C, "l1_ratio": ratio, "n_jobs": None} | _logistic_parameters(model, C, [ratio])
    other = twin(model, linear_model.LogisticRegression, SOLUTION, **changes)
    if doubled:
        other.coef_, other.intercept_ = 2 * model.coef_, 2 * model.intercept_
    return _one_vs_rest(model, other) if apart else other


def _l1_share(model: Any, given: Any) -> Any:
    return NAMED_RATIOS.get(model.penalty, 0.0 if given is None else given)


def _logistic_parameters(model: Any, C: float, ratios: list[float]) -> dict[str, Any]:
    """The penalty in today's spelling, and a solver that can fit it."""
    beyond_liblinear = np.isinf(C) or not set(ratios) <= {0, 1}
    solver = model.solver
    if solver == "auto" or (solver == "liblinear" and beyond_liblinear):
        solver = "saga" if any(ratios) else "lbfgs"
    return {"penalty": "deprecated", "solver": solver}


def _one_vs_rest(model: Any, joint: Any) -> OneVsRestClassifier:
    """`joint` has the parameters of the parts, and all their coefficients."""
    cls, by_label = type(joint), isinstance(model.class_weight, dict)
    changes = {"class_weight": None} if by_label else {}  # the parts know only 0 and 1
    whole = OneVsRestClassifier(cls(**joint.get_params() | changes))
    vars(whole).update({name: vars(joint)[name] for name in FITTED if name in vars(joint)})
    whole.label_binarizer_ = LabelBinarizer(sparse_output=True).fit(model.classes_)
    whole.estimators_ = [twin(joint, cls, SOLUTION, **changes) for _ in model.classes_]
    for row, part in enumerate(whole.estimators_):
        part.classes_ = np.arange(2)
        part.coef_, part.intercept_ = joint.coef_[[row]], joint.intercept_[[row]]
    return whole
