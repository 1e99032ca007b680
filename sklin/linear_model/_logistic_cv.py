"""Logistic regression with its penalty chosen by cross-validation."""

from itertools import product
from typing import Any, Self

import numpy as np
from sklearn import get_config, metrics
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from sklin._design.design import store
from sklin._estimator.base import fit_method
from sklin._estimator.callbacks import Task
from sklin._estimator.features import Matrix, fit_features
from sklin._estimator.folds import FOLDS, CrossValidated, Fold, choose_on_grid, for_rows
from sklin._estimator.parameters import ARRAY, BOOL, NONE, VERBOSITY, Parameter, integer, one_of
from sklin._estimator.progress import Progress
from sklin._threads import parallel_map, serial_blas
from sklin.linear_model._logistic import LOGISTIC, LogisticClassifier, LogisticRegression
from sklin.linear_model._logistic_problem import (
    LogisticPath,
    LogisticProblem,
    check_solver,
    l1_share,
)
from sklin.linear_model._newton import warn_unless_converged
from sklin.linear_model._offsets import with_offset

PROBABILITY_METRICS = {
    "neg_log_loss": metrics.log_loss,
    "neg_brier_score": metrics.brier_score_loss,
    "d2_log_loss_score": metrics.d2_log_loss_score,
    "d2_brier_score": metrics.d2_brier_score,
}
LOGISTIC_CV = {
    **LOGISTIC,
    **FOLDS,
    "Cs": Parameter(
        integer("[1, inf)") | ARRAY,
        "The values of C to try, or how many to spread from 1e-4 to 1e4 at equal ratios.",
    ),
    "l1_ratios": Parameter(
        ARRAY | NONE | one_of("warn"), 'The L1 shares to try. None and "warn" try 0 alone.'
    ),
    "penalty": Parameter(
        one_of("l1", "l2", "elasticnet", "deprecated"),
        '"l1" and "l2" override `l1_ratios`. The other two values change nothing.',
    ),
    "verbose": Parameter(VERBOSITY, "Whether to show a progress bar."),
    "refit": Parameter(
        BOOL,
        """Whether to fit all rows with the penalty that scored best over the folds. If not, each
        fold's best fit is found, and those are averaged.""",
    ),
    "use_legacy_attributes": Parameter(
        BOOL | one_of("warn"), 'Which of two layouts the attributes have. "warn" is True.'
    ),
}


class LogisticRegressionCV(CrossValidated, LogisticClassifier):
    """`LogisticRegression`, with C and the L1 share chosen by cross-validation.

    Each fold follows the values of C upwards, starting each fit from the one before.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_, coef_, intercept_
        As for `LogisticRegression`.
    Cs_, l1_ratios_ : ndarray
        The values tried. `l1_ratios_` is `[None]` if none were given.
    C_, l1_ratio_ : float
        The values chosen, or without `refit` the means of each fold's choice.
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs)
        Each fit's score on its test rows, and its steps.
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs, len(coef_), n_features + 1)
        Each fit's slopes, then its intercept if there is one.

    Notes
    -----
    Those shapes are for `use_legacy_attributes=False`. Otherwise `C_` and `l1_ratio_` repeat their
    value for each row of `coef_`; `scores_` and `coefs_paths_` are dicts with an entry for each
    such row's class; `n_iter_` has a leading axis of one; and the axis of L1 shares comes after
    that of C, or is left out if none were given.
    """

    _parameters = LOGISTIC_CV

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = None,
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: Any = None,
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool = True,
        multi_class: str = "auto",
        penalty_factor: Any = None,
        rule: str = "min",
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes
        self.multi_class = multi_class
        self.penalty_factor = penalty_factor
        self.rule = rule

    @fit_method
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, **params: Any
    ) -> Self:
        """Fit to dense or sparse X. Weights and an `offset` count in the fits and in their scores.

        With metadata routing, `params` go to the splitter and the scorer.
        """
        Cs, given = self._grid()
        ratios = np.atleast_1d(l1_share(self, "l1_ratios", given))
        check_solver(self, bool(ratios.any()), bool(np.isfinite(Cs).all()))
        if self.rule == "1se" and not self.refit:
            raise ValueError("rule='1se' needs refit=True, since one fold has no standard error.")
        matrix = fit_features(self, X)
        with serial_blas:
            problem = LogisticProblem(self, matrix, y, sample_weight, offset)
        routed = self._route(params, problem.sample_weight)
        folds = self._folds(X, problem.labels, routed)

        n_tasks = len(folds) + self.refit
        with self._root_task(n_tasks, X, y, sample_weight, offset) as task:
            paths = self._follow(problem, folds, np.sort(Cs), ratios, task)
            folds = folds[: len(paths) // len(ratios)]
            fits = [fit for path in paths for fit in path.fits]

            def gather(arrays: list[np.ndarray]) -> np.ndarray:
                by_path = np.array(arrays)[:, Cs.argsort().argsort()]
                return by_path.reshape(len(folds), len(ratios), *by_path.shape[1:])

            scores = gather(
                [
                    self._score_path(problem, path, matrix, fold.test, routed.score)
                    for path, (fold, _) in zip(paths, product(folds, ratios))
                ]
            )
            coefs = gather([np.dstack([path.coefs, path.intercepts]) for path in paths])
            n_iter = gather([path.n_iter.max(1) for path in paths])

            ratio_at, C_at = self._choose(-scores.transpose(1, 2, 0), Cs)
            mean = coefs[np.arange(len(folds)), ratio_at, C_at].mean(0)
            solution = mean[:, :-1].copy(), mean[:, -1].copy()
            C, ratio = Cs[C_at].mean(), ratios[ratio_at].mean()
            if self.refit:
                C, ratio = Cs[C_at[0]], ratios[ratio_at[0]]
                path = _refit(problem, C, ratio, solution, task)
                solution, fits = (path.coefs[0], path.intercepts[0]), fits + path.fits

            self.__dict__.update(problem.attributes(*solution))
            self.Cs_, self.l1_ratios_ = Cs, np.array([None]) if given is None else ratios
            self._store_search(
                C, ratio, scores, coefs if self.fit_intercept else coefs[..., :-1], n_iter
            )
        warn_unless_converged(fits, self.solver, problem.control)
        return self

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, **score_params: Any
    ) -> float:
        """Score predictions for X as `scoring` says: by default, their accuracy."""
        self._require_offset(offset)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if self.scoring is not None and get_config()["enable_metadata_routing"]:
            params = process_routing(self, "score", **score_params, **weights).scorer.score
            if weights and not params:
                raise TypeError(
                    "The scorer has not requested sample_weight: see set_score_request."
                )
        elif score_params:
            raise ValueError(
                f"Passing {sorted(score_params)} to score needs a `scoring` that takes them, and "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        else:
            params = weights
        return get_scorer(self.scoring or "accuracy")(with_offset(self, offset), X, y, **params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Say that metadata goes on to the splitter, and from `score` too to the scorer."""
        router = super().get_metadata_routing()
        if self.scoring is not None:
            mapping = MethodMapping().add(caller="fit", callee="score")
            mapping.add(caller="score", callee="score")
            router.add(scorer=get_scorer(self.scoring), method_mapping=mapping)
        return router

    def _grid(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The values of C, and the L1 shares if any were given."""
        Cs = np.logspace(-4, 4, self.Cs) if np.ndim(self.Cs) == 0 else np.array(self.Cs, float)
        if Cs.ndim != 1 or not len(Cs) or not (Cs > 0).all():
            raise ValueError(f"Cs must be a list of positive numbers. Got {self.Cs!r} instead.")
        if self.l1_ratios is None or isinstance(self.l1_ratios, str):
            return Cs, None
        ratios = np.array(self.l1_ratios)
        numeric = ratios.ndim == 1 and len(ratios) and ratios.dtype.kind in "iuf"
        if not numeric or not ((ratios >= 0) & (ratios <= 1)).all():
            raise ValueError(
                f"l1_ratios must be a list of numbers in [0, 1]. Got {self.l1_ratios!r} instead."
            )
        return Cs, ratios

    def _follow(
        self,
        problem: LogisticProblem,
        folds: list[Fold],
        Cs: np.ndarray,
        ratios: np.ndarray,
        parent: Task | None,
    ) -> list[LogisticPath]:
        """The path of each fold and L1 share. Callbacks see the folds in turn, and may end them."""

        def follow(some: list[Fold]) -> list[LogisticPath]:
            return parallel_map(
                lambda job: problem.solve(Cs, job[1], rows=job[0].train, advance=progress.advance),
                list(product(some, ratios)),
                10 * len(some) * len(ratios) * problem.design.storage.entries,
            )

        n_fits, paths = len(folds) * len(ratios) * len(Cs) * problem.n_parts, []
        with serial_blas, Progress(self.verbose, type(self).__name__, n_fits) as progress:
            if parent is None:
                return follow(folds)
            for fold in folds:
                task = parent.subtask("fold")
                paths += follow([fold])
                if task.end():
                    break
        return paths

    def _choose(self, errors: np.ndarray, Cs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each fold's choice lies among the L1 shares and the Cs, given their errors."""
        order = Cs.argsort() if self.rule == "1se" else np.arange(len(Cs))
        errors, n_folds = errors[:, order], errors.shape[2]
        if self.refit:
            choices = [choose_on_grid(errors, self.rule)] * n_folds
        else:
            choices = [choose_on_grid(errors[..., [fold]], "min") for fold in range(n_folds)]
        ratio_at, position = np.transpose(choices)
        return ratio_at, order[position]

    def _score_path(
        self,
        problem: LogisticProblem,
        path: LogisticPath,
        X: Matrix,
        test: np.ndarray,
        params: dict[str, Any],
    ) -> np.ndarray:
        """The score of each fit along a path on the `test` rows."""
        params = for_rows(params, test, X.shape[0])
        offset = None if problem.offset is None else problem.offset[test]
        if self.scoring in (None, "accuracy"):  # one product serves the whole path
            slopes = np.ascontiguousarray(path.coefs.reshape(-1, X.shape[1]).T)
            with serial_blas:
                scores = store(X[test]).times(slopes).reshape(-1, *path.intercepts.shape)
            scores += path.intercepts
            if offset is not None:
                scores += offset[:, None]
            predicted = scores[..., 0] > 0 if problem.n_scores == 1 else scores.argmax(2)
            right = predicted == problem.codes[test, None]
            return np.average(right, 0, params.get("sample_weight"))
        model = LogisticRegression(solver=self.solver, multi_class=self.multi_class)
        model.classes_, model.n_features_in_ = problem.classes, X.shape[1]
        scorer, X, y, results = get_scorer(self.scoring), X[test], problem.labels[test], []
        if isinstance(self.scoring, str) and self.scoring in PROBABILITY_METRICS:
            # These must be told of the classes that a fold lacks.
            metric, y = PROBABILITY_METRICS[self.scoring], problem.codes[test]
            model.classes_ = labels = np.arange(len(problem.classes))
            sign = -1 if self.scoring.startswith("neg_") else 1

            def scorer(model: Any, X: Matrix, y: np.ndarray, **params: Any) -> float:
                return sign * metric(y, model.predict_proba(X), labels=labels, **params)

        for model.coef_, model.intercept_ in zip(path.coefs, path.intercepts):
            results.append(scorer(with_offset(model, offset), X, y, **params))
        return np.array(results, float)

    def _store_search(
        self, C: float, ratio: float, scores: np.ndarray, coefs: np.ndarray, n_iter: np.ndarray
    ) -> None:
        """Lay out what the search found. The arrays' axes are fold, L1 share and C."""
        self.C_: Any = float(C)
        self.l1_ratio_: Any = float(ratio)
        self.scores_: Any = scores
        self.coefs_paths_: Any = coefs
        self.n_iter_ = n_iter
        if not self.use_legacy_attributes:
            return
        has_ratios = self.l1_ratios_[0] is not None
        scores, coefs, n_iter = (
            array.swapaxes(1, 2) if has_ratios else array[:, 0] for array in (scores, coefs, n_iter)
        )
        labels = self.classes_[-len(self.coef_) :]
        self.C_ = np.full(len(labels), C)
        self.l1_ratio_ = np.full(len(labels), ratio if has_ratios or not self.refit else None)
        self.scores_ = dict.fromkeys(labels, scores)
        self.coefs_paths_ = {label: coefs[..., row, :] for row, label in enumerate(labels)}
        self.n_iter_ = n_iter[None]


def _refit(
    problem: LogisticProblem,
    C: float,
    l1_ratio: float,
    start: tuple[np.ndarray, np.ndarray],
    parent: Task | None,
) -> LogisticPath:
    task = parent.subtask("refit", problem.n_watched) if parent else None
    with serial_blas:
        path = problem.solve(np.array([C]), l1_ratio, start, task=task)
    if task:
        task.end()
    return path
