"""An estimator's coefficients along a path of penalties, with its other parameters as they are."""

import inspect
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from sklin._estimator.features import Matrix, predict_features
from sklin._estimator.parameters import check_parameters
from sklin._estimator.targets import sample_weights
from sklin._solvers import elastic_net, glm
from sklin._threads import serial_blas
from sklin.linear_model import _descent, _newton
from sklin.linear_model._base import make_design
from sklin.linear_model._descent_base import DescentModel
from sklin.linear_model._glm import TweedieModel
from sklin.linear_model._glm_cv import TweedieRegressorCV
from sklin.linear_model._gram import make_problem, refuse_faint_data
from sklin.linear_model._lars import Lars, LassoLars, LeastAngleModel
from sklin.linear_model._logistic import LogisticClassifier
from sklin.linear_model._logistic_problem import LogisticProblem, l1_share
from sklin.linear_model._penalties import GRID, alpha_sequence, factor_penalty, split_strengths
from sklin.linear_model._ridge import Ridge, RidgeClassifier, RidgeModel


class Trace(NamedTuple):
    alphas: np.ndarray
    coefs: np.ndarray  # n_targets × n_features × n_alphas
    chosen: float | None  # the penalty of the model's own fit
    parameter: str = "alpha"


def trace(model: Any, X: Any, y: Any, weight: Any, offset: Any, alphas: Any) -> Trace:
    """The path of a fitted model. `alphas` lists the penalties, or counts them."""
    check_parameters("the path", GRID, {"alphas": alphas})
    X, model = predict_features(model, X), copy(model)  # reading data sets attributes
    if isinstance(model, LogisticClassifier | TweedieModel):
        if model._has_offset and offset is None:
            raise ValueError("The model was fitted with an offset, so its path needs one too.")
        follow = _logistic if isinstance(model, LogisticClassifier) else _tweedie
        return follow(model, X, y, weight, offset, alphas)
    if offset is not None:
        raise ValueError(f"{type(model).__name__} takes no offset.")
    if isinstance(model, DescentModel):
        return _lasso(model, X, y, weight, alphas)
    if isinstance(model, RidgeModel):
        return _ridge(model, X, y, weight, alphas)
    if isinstance(model, LeastAngleModel):
        return _least_angle(model, X, y, weight)
    raise TypeError(
        "Expected a model of sklin's lasso, LARS, ridge, logistic or GLM families, "
        f"but got {type(model).__name__}."
    )


def _lasso(model: Any, X: Matrix, y: Any, weight: Any, alphas: Any) -> Trace:
    X, y, weight = model._inputs(X, y, weight, multi_output=True)
    y, ratio = y.reshape(len(y), -1), _setting(model, "l1_ratio")
    penalty, control = model._penalty(X.shape[1]), model._control()
    parts = [slice(None)] if model._multi_task else [slice(t, t + 1) for t in range(y.shape[1])]
    with serial_blas:
        design = make_design(X, weight, model.fit_intercept, model)
        problem = make_problem(design, y, _descent.passes_for(100), model.precompute)
        alphas = _descent.alpha_grid(problem, penalty, alphas, ratio, getattr(model, "eps", 1e-3))
        refuse_faint_data(design, problem, alphas[-1])
        strengths = split_strengths(alphas, ratio)
        paths = [
            elastic_net.solve_path(problem, strengths, penalty, control, None, own) for own in parts
        ]
    _descent.warn_unless_converged(paths, control)
    return Trace(alphas, np.concatenate([path.coefs.T for path in paths]), _setting(model, "alpha"))


def _tweedie(model: Any, X: Matrix, y: Any, weight: Any, offset: Any, alphas: Any) -> Trace:
    ratio, penalty = _setting(model, "l1_ratio"), factor_penalty(model.penalty_factor, X.shape[1])
    control = _newton.make_control(model, model.solver)
    with serial_blas:
        risk = model._risk(X, y, weight, offset)
        (alphas,) = _like(model, TweedieRegressorCV, alphas=alphas)._grids(risk, penalty, [ratio])
        strengths = split_strengths(alphas, ratio) * risk.design.total_weight
        fits = glm.solve_path(risk, strengths, model.solver, control, penalty)
    _newton.warn_unless_converged(fits, model.solver, control)
    coefs = np.array([risk.unpack(fit.coef, float)[0] for fit in fits])
    return Trace(alphas, coefs.T, _setting(model, "alpha"))


def _logistic(model: Any, X: Matrix, y: Any, weight: Any, offset: Any, Cs: Any) -> Trace:
    ratio = l1_share(model, "l1_ratio", _setting(model, "l1_ratio"))
    with serial_blas:
        problem = LogisticProblem(model, X, y, weight, offset)
        if np.ndim(Cs):
            Cs = _listed(Cs)[::-1]
            if not Cs.all():
                raise ValueError("For a logistic model, alphas are values of C: above zero.")
        else:
            # The loss curves by at most a quarter, and an L1 term first gives way at a C of about
            # the inverse of a column's norm times that of the residuals.
            squares = _column_squares(problem.design) * problem.weight_unit / 4
            rows = problem.design.total_weight * problem.weight_unit
            first = ratio / np.sqrt(squares.max() * rows) + (1 - ratio) * 1e-2 / squares.max()
            last = ratio * 1e3 / np.sqrt(squares.min() * rows) + (1 - ratio) * 1e3 / squares.min()
            Cs = np.geomspace(first, last, Cs)
        path = problem.solve(Cs, ratio)
    _newton.warn_unless_converged(path.fits, model.solver, problem.control)
    chosen = None if model.penalty in (None, "none") else _setting(model, "C")
    return Trace(Cs, path.coefs.transpose(1, 2, 0), chosen, "C")


def _ridge(model: Any, X: Matrix, y: Any, weight: Any, alphas: Any) -> Trace:
    if np.ndim(alphas):
        alphas = _listed(alphas)
    else:  # a coefficient on its own is halved when alpha equals its column's sum of squares
        design = make_design(X, sample_weights(weight, X.shape[0]), model.fit_intercept, model)
        squares = _column_squares(design)
        alphas = np.geomspace(1e2 * squares.max(), 1e-3 * squares.min(), alphas)
    single = _like(model, RidgeClassifier if is_classifier(model) else Ridge)
    coefs = [single.set_params(alpha=alpha).fit(X, y, weight).coef_ for alpha in alphas]
    stacked = np.reshape(coefs, (len(alphas), -1, X.shape[1])).transpose(1, 2, 0)
    several = np.size(getattr(model, "alpha_", getattr(model, "alpha", 0))) > 1
    return Trace(alphas, stacked, None if several else _setting(model, "alpha"))


def _least_angle(model: Any, X: Matrix, y: Any, weight: Any) -> Trace:
    if np.ndim(y) == 2 and np.shape(y)[1] > 1:
        raise ValueError("Each target's LARS path has its own knots. Pass one column of y.")
    cls = LassoLars if model.method == "lasso" else Lars
    whole = _like(model, cls, alpha=0.0, n_nonzero_coefs=X.shape[1], fit_path=True, verbose=False)
    whole.fit(X, np.ravel(y), sample_weight=weight)
    chosen = _setting(model, "alpha") if hasattr(model, "alpha_") or cls is LassoLars else None
    return Trace(whole.alphas_, whole.coef_path_[None], chosen)


def _setting(model: Any, name: str) -> Any:
    """The value that a search chose for a parameter, or else the one that was given."""
    return np.ravel(getattr(model, name + "_" * hasattr(model, name + "_")))[0]


def _like(model: Any, cls: type, **changes: Any) -> Any:
    """A `cls` with those of the model's parameters that it takes."""
    params, names = model.get_params() | changes, inspect.signature(cls).parameters
    return cls(**{name: params[name] for name in names if name in params})


def _listed(alphas: Any) -> np.ndarray:
    """Checked, and falling."""
    return alpha_sequence(alphas, 1, 1, float)


def _column_squares(design: Any) -> np.ndarray:
    """The sums of squares of the columns that vary."""
    squares = design.square_norms
    return squares[squares > 0] if squares.any() else np.ones(1)
