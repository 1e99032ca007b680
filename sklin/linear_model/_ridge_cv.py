"""Ridge with its penalty chosen by cross-validation."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import MultiOutputMixin, is_classifier
from sklearn.metrics import check_scoring

from sklin._design.moments import Moments
from sklin._design.splits import Splits
from sklin._design.squares import Squares
from sklin._estimator.base import fit_method
from sklin._estimator.features import Matrix, fit_features
from sklin._estimator.folds import FOLDS, CrossValidated, Fold, Routed, choose, for_rows
from sklin._estimator.parameters import ARRAY, BOOL, NONE, Parameter, one_of, real
from sklin._solvers import direct
from sklin._solvers.leave_one_out import leave_one_out
from sklin._solvers.spectrum import decompose
from sklin.linear_model._base import LinearRegressor
from sklin.linear_model._ridge import (
    RIDGE,
    Ridge,
    RidgeClassifier,
    RidgeModel,
    SignedTargets,
    checked_alphas,
    solve_ridge,
)
from sklin.linear_model._squares import split_unit

RIDGE_CV = RIDGE | {
    "alphas": Parameter(
        ARRAY | real("(0, inf)"), "The penalties to try. Leave-one-out needs them above zero."
    ),
    "cv": Parameter(
        FOLDS["cv"].rule,
        """None for exact leave-one-out, at about the cost of two fits. Otherwise a number of
        folds, a scikit-learn splitter, or pairs of training and test indices.""",
    ),
    "scoring": Parameter(
        FOLDS["scoring"].rule,
        """A scikit-learn scorer, or its name. By default, the negative mean squared error for
        leave-one-out, and the estimator's own `score` for folds.""",
    ),
    "gcv_mode": Parameter(
        NONE | one_of("auto", "svd", "eigen"),
        """With "svd", leave-one-out uses an orthogonal factorisation of X. Otherwise it does so
        only if a Gram matrix would be inaccurate.""",
    ),
    "rule": FOLDS["rule"],
    "store_cv_results": Parameter(BOOL, "Whether leave-one-out keeps `cv_results_`."),
    "alpha_per_target": Parameter(BOOL, "Whether leave-one-out chooses for each target apart."),
}


class _GivenScores(RidgeModel):
    """Lets a scorer judge leave-one-out predictions, which it passes in the place of X."""

    def _linear_predictor(self, X: Any) -> np.ndarray:
        return X


class _GivenValues(_GivenScores, Ridge):
    pass


class _GivenDecisions(_GivenScores, RidgeClassifier):
    pass


def _training_problems(problem: Squares, folds: list[Fold], spectral: bool) -> Iterator[Squares]:
    """Each is the whole X with no weight on the other rows. Tall ones share one pass over it."""
    design, y = problem.design, problem.raw_y
    splits = Splits(design, y, folds, np.inf) if spectral and problem.is_tall else None
    design = design if splits is None else splits.design
    for index, fold in enumerate(folds):
        weight = design.weighted(np.bincount(fold.train, minlength=len(y)).astype(float))
        if not weight.any():
            raise ValueError("cv gave a fold whose training rows all have zero weight.")
        summary = None if splits is None else splits.training(index)
        moments = summary if isinstance(summary, Moments) else None
        yield Squares(design.reweighted(weight), y, problem.epsilon, moments)


class _RidgeSearch(CrossValidated, RidgeModel):
    _parameters = RIDGE_CV

    gcv_mode: str | None = None
    alpha_per_target = False

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose alpha and fit to all of dense or sparse X.

        With metadata routing, `params` go to the splitter and the scorer.
        """
        routed = self._route(params, sample_weight)
        alphas = checked_alphas(self.alphas, "alphas")
        X = fit_features(self, X)
        targets, weight = self._pose(X, y, sample_weight)
        truth = targets
        if is_classifier(self):
            truth = np.asarray(y.toarray() if sp.issparse(y) else y)
        truth = truth.ravel() if truth.size == len(truth) else truth
        weight, unit = split_unit(weight)
        problem, scales = self._scaled_problem(X, targets, weight, alphas.max() / unit)
        self.__dict__.pop("cv_results_", None)
        with direct.blas_threads(problem.design):
            if self.cv is None:
                coef = self._leave_one_out(problem, alphas, unit, truth, routed, targets.ndim)
            else:
                coef = self._search_folds(X, problem, scales, alphas, unit, truth, routed)
        self._store_ridge(problem, coef, scales, targets.ndim, X.dtype)
        return self

    def _leave_one_out(
        self,
        problem: Squares,
        alphas: np.ndarray,
        unit: float,
        truth: np.ndarray,
        routed: Routed,
        y_ndim: int,
    ) -> np.ndarray:
        if self.rule != "min" and self.scoring is not None:
            raise ValueError("rule='1se' needs a score for each fold. Set cv, or drop scoring.")
        if not alphas.all():
            raise ValueError("Leave-one-out needs alphas above zero. To try zero, set cv.")
        if np.count_nonzero(problem.roots) < 2:
            raise ValueError("Leave-one-out needs two rows or more, but got 1 sample.")
        spectrum = decompose(problem, orthogonal=self.gcv_mode == "svd")
        results, k = leave_one_out(spectrum, alphas / unit), problem.y.shape[1]
        apart = self.alpha_per_target and k > 1
        if self.scoring is None:
            results *= (problem.roots * unit**0.5)[:, :, None]
            scores = -np.einsum("ita,ita->ta", results, results) / len(results)
            scores = scores if apart else scores.mean(0, keepdims=True)
        else:
            results = problem.raw_y[:, :, None] - results
            if apart:
                pairs = [(results[:, t], truth[:, t]) for t in range(k)]
            else:
                pairs = [(results[:, 0] if k == 1 else results, truth)]
            scores = np.array([self._score_given(*pair, routed) for pair in pairs])
        if self.store_cv_results:
            results = results**2 if self.scoring is None else results
            self.cv_results_ = results[:, 0] if y_ndim == 1 else results
        if self.rule == "min":
            best = [choose(-row[:, None]) for row in scores]
        else:  # each row that has weight is a fold
            squares = results[problem.roots[:, 0] > 0] ** (1 if self.store_cv_results else 2)
            squares = squares if apart else squares.mean(1, keepdims=True)
            best = [self._choose(alphas, errors) for errors in squares.transpose(1, 2, 0)]
        chosen, best_scores = alphas[best], scores[range(len(best)), best]
        self.alpha_ = chosen if apart else float(chosen[0])
        self.best_score_ = best_scores if apart else float(best_scores[0])
        return direct.solve_by_spectrum(spectrum, np.resize(chosen / unit, k)).coef

    def _choose(self, alphas: np.ndarray, errors: np.ndarray) -> int:
        """The index that `rule` picks, given n_alphas × n_folds errors."""
        order = np.arange(len(alphas)) if self.rule == "min" else np.argsort(-alphas)
        return int(order[choose(errors[order], self.rule)])

    def _score_given(
        self, predictions: np.ndarray, truth: np.ndarray, routed: Routed
    ) -> list[float]:
        """The score for each alpha, along the last axis of `predictions`."""
        model = self._stand_in(_GivenValues, _GivenDecisions)
        scorer = check_scoring(model, self.scoring)
        return [
            scorer(model, one, truth, **routed.score) for one in np.moveaxis(predictions, -1, 0)
        ]

    def _search_folds(
        self,
        X: Matrix,
        problem: Squares,
        scales: np.ndarray | None,
        alphas: np.ndarray,
        unit: float,
        truth: np.ndarray,
        routed: Routed,
    ) -> np.ndarray:
        if self.store_cv_results or self.alpha_per_target:
            raise ValueError("store_cv_results and alpha_per_target need cv=None.")
        design, k = problem.design, problem.y.shape[1]
        folds = self._folds(X, truth, routed)
        spectral = direct.is_affordable(design, 10 * k * len(alphas), allowance=3e6)
        model = self._stand_in(Ridge, RidgeClassifier)
        model.n_features_in_ = X.shape[1]
        scorer, scores = check_scoring(model, self.scoring), np.empty((len(alphas), len(folds)))
        for fold, train in enumerate(_training_problems(problem, folds, spectral)):
            test = folds[fold].test
            spectrum = decompose(train) if spectral else None
            held_out, extras = (X[test], truth[test]), for_rows(routed.score, test, len(truth))
            for index, l2 in enumerate(alphas / unit):
                coef = spectrum.ridge(l2) if spectrum else solve_ridge(train, np.full(k, l2)).coef
                model._store_ridge(train, coef, scales, 2, float)
                scores[index, fold] = scorer(model, *held_out, **extras)
        # R² is undefined on a single row, and its scorer has said so. As a grid search does, go on.
        best = 0 if np.isnan(scores.mean(1)).all() else self._choose(alphas, -scores)
        self.alpha_, self.best_score_ = float(alphas[best]), float(scores[best].mean())
        return solve_ridge(problem, np.full(k, self.alpha_ / unit)).coef

    def _stand_in(self, regressor: type, classifier: type) -> Any:
        """A model for the scorer, which knows the classes."""
        if not isinstance(self, SignedTargets):
            return regressor()
        model = classifier()
        model.classes_, model._multilabel = self.classes_, self._multilabel
        return model


class RidgeCV(MultiOutputMixin, LinearRegressor, _RidgeSearch):
    """`Ridge` with the best of several penalties, by default by exact leave-one-out.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    alpha_, best_score_ : float, or ndarray of shape (n_targets,) with `alpha_per_target`
        The chosen penalty and its score.
    coef_, intercept_
        As for `Ridge`, fitted to all rows with `alpha_`.
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        With `store_cv_results`: each row's weighted squared error when it is left out or, with
        `scoring`, its prediction.
    """

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        penalty_factor: Any = None,
        rule: str = "min",
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target
        self.penalty_factor = penalty_factor
        self.rule = rule


class RidgeClassifierCV(SignedTargets, _RidgeSearch):
    """`RidgeClassifier` with the best of several penalties, by default by exact leave-one-out.

    It has `classes_` and the attributes of `RidgeCV`.

    Parameters
    ----------
    {parameters}
    """

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        class_weight: Any = None,
        store_cv_results: bool = False,
        penalty_factor: Any = None,
        rule: str = "min",
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.class_weight = class_weight
        self.store_cv_results = store_cv_results
        self.penalty_factor = penalty_factor
        self.rule = rule
