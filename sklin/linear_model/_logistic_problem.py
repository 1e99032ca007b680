"""From a logistic estimator's parameters and data to the solvers' terms, and back."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sklin._design.design import Design
from sklin._estimator.callbacks import Attributes, Task
from sklin._estimator.features import Matrix
from sklin._estimator.targets import (
    class_weights,
    encode_labels,
    label_targets,
    offsets,
    sample_weights,
)
from sklin._kernels.linear.losses import LogLoss, MultinomialLoss
from sklin._solvers.glm import Fit, solve_path
from sklin._solvers.newton import Control
from sklin._solvers.penalty import Penalty
from sklin._solvers.risk import Risk
from sklin._threads import parallel_map
from sklin.linear_model._base import make_design
from sklin.linear_model._newton import ROW_SOLVERS, make_control
from sklin.linear_model._penalties import factors

NAMED_RATIOS = {"l2": 0.0, "l1": 1.0, "none": 0.0, None: 0.0}


class LogisticPath(NamedTuple):
    """The fits for m penalties, each with a row for every score."""

    coefs: np.ndarray  # m × n_scores × n_features
    intercepts: np.ndarray  # m × n_scores
    n_iter: np.ndarray  # m × the number of separate fits: one, or one a class against the rest
    fits: list[Fit]


def is_one_vs_rest(model: Any) -> bool:
    return model.multi_class == "ovr" or model.solver == "liblinear"


def l1_share(model: Any, name: str, given: Any) -> Any:
    """The L1 share: what `penalty` names, or else what was `given` as the parameter `name`."""
    if model.penalty not in NAMED_RATIOS:
        if given is None and model.penalty == "elasticnet":
            raise ValueError(f"{name} must be given when penalty is 'elasticnet'.")
        return 0.0 if given is None else given
    ratio = NAMED_RATIOS[model.penalty]
    if given is not None and np.any(np.not_equal(given, 0) & np.not_equal(given, ratio)):
        warnings.warn(
            f"{name}={given} is ignored, because penalty={model.penalty!r}. Leave penalty unset.",
            stacklevel=4,
        )
    return ratio


def check_solver(model: Any, has_l1: bool, penalised: bool) -> None:
    """Refuse a solver that cannot do what the other parameters ask."""
    solver = model.solver
    if has_l1 and penalised and solver not in ("auto", "liblinear", "saga"):
        raise ValueError(
            f"Solver {solver!r} cannot fit an L1 penalty. Use 'auto', 'liblinear' or 'saga'."
        )
    if model.dual and (solver != "liblinear" or has_l1 or not penalised):
        raise ValueError("dual=True needs solver='liblinear' and a pure L2 penalty.")
    if model.dual and model.penalty_factor is not None and not np.all(model.penalty_factor):
        raise ValueError("dual=True cannot take a penalty_factor of zero. Set dual=False.")
    if solver == "liblinear" and model.multi_class == "multinomial":
        raise ValueError("Solver 'liblinear' cannot fit multi_class='multinomial'. Use 'auto'.")


class LogisticProblem:
    """The rows, labels and weights of a fit, ready to be solved for any penalties."""

    def __init__(
        self,
        model: Any,
        X: Matrix,
        y: Any,
        sample_weight: Any,
        offset: Any,
        prints: bool | int = False,
    ) -> None:
        self.labels = label_targets(y, X.shape[0])
        self.classes, self.codes = encode_labels(self.labels)
        self.n_features = X.shape[1]
        self.sample_weight = weight = sample_weights(sample_weight, len(self.codes))
        if model.class_weight is not None:
            by_class = class_weights(model.class_weight, self.classes, self.codes, weight)
            weight = by_class[self.codes] * (1 if weight is None else weight)
        self._require_two_classes(weight)
        self.weight_unit = 1.0 if weight is None else weight.max()  # so that no sum overflows
        weight = None if weight is None else weight / self.weight_unit

        self.solver = (
            "dual" if model.dual else "auto" if model.solver == "liblinear" else model.solver
        )
        self.control = make_control(model, self.solver, prints and self.solver not in ROW_SOLVERS)
        self.n_scores = 1 if len(self.classes) == 2 else len(self.classes)
        self.n_parts = self.n_scores if is_one_vs_rest(model) else 1
        # Two multinomial scores are ±w, so they differ by 2w and are each penalised.
        self.doubled = self.n_scores == 1 and model.multi_class == "multinomial"
        given = offsets(offset, len(self.codes), self.n_scores)
        self.offset = None if given is None else given.reshape(-1, self.n_scores)

        # liblinear's intercept is the coefficient of a constant column, penalised like any other.
        penalised = model.fit_intercept and model.solver == "liblinear"
        self.constant = model.intercept_scaling if penalised else 0
        design = make_design(X, weight, model.fit_intercept and not penalised, model).compacted()
        if penalised:
            design = Design(
                design.storage.with_constant(self.constant), weight, False, design.diagnose
            )
        self.design = design
        scales = factors(model.penalty_factor, self.n_features)
        if penalised and scales is not None:
            scales = np.append(scales, 1.0)
        self.penalty = Penalty(scales, scales)

    def solve(
        self,
        Cs: np.ndarray,
        l1_ratio: float,
        start: tuple[np.ndarray, np.ndarray] | None = None,
        rows: np.ndarray | None = None,
        dtype: Any = float,
        advance: Callable[[], None] | None = None,
        task: Task | None = None,
    ) -> LogisticPath:
        """Fit each C in turn to these `rows`, from coefficients and intercepts if given.

        `advance` is told of each separate fit, and `task` of `n_watched` iterations at most.
        """
        design = self.design if rows is None else self._keeping(rows)
        shares = l1_ratio, (1 - l1_ratio) / (1 + self.doubled)
        strengths = np.minimum(np.divide(shares, Cs[:, None]) / self.weight_unit, 1e250)

        def solve_part(part: int) -> tuple[list[Fit], list[tuple[np.ndarray, np.ndarray]]]:
            risk, guess = self._risk(design, part), None
            if start is not None:
                own = slice(part, part + risk.k)
                guess = self._pack(risk, start[0][own], start[1][own])
            control = self._reporting(risk, task) if task and self.n_watched else self.control
            fits = solve_path(risk, strengths, self.solver, control, self.penalty, guess, advance)
            return fits, [self._unpack(risk, fit.coef, dtype) for fit in fits]

        parts = parallel_map(solve_part, range(self.n_parts), self.n_parts * design.storage.entries)
        coefs = np.empty((len(Cs), self.n_scores, self.n_features), dtype)
        intercepts = np.empty((len(Cs), self.n_scores), dtype)
        for part, (_, solutions) in enumerate(parts):
            own = slice(part, part + self.n_scores // self.n_parts)
            for position, solution in enumerate(solutions):
                coefs[position, own], intercepts[position, own] = solution
        n_iter = np.array([[fit.n_iter for fit in fits] for fits, _ in parts], np.int32).T
        return LogisticPath(coefs, intercepts, n_iter, [fit for fits, _ in parts for fit in fits])

    @property
    def n_watched(self) -> int:
        """Separate fits of each class have no whole model to show until they end."""
        return self.control.max_iter + 1 if self.n_parts == 1 else 0

    def attributes(self, coef: np.ndarray, intercepts: np.ndarray) -> Attributes:
        """All that an estimator needs to predict."""
        fit = {"classes_": self.classes, "coef_": coef, "intercept_": intercepts}
        return fit | {"_has_offset": self.offset is not None}

    def _reporting(self, risk: Risk, task: Task) -> Control:
        def watch(coef: np.ndarray) -> bool:
            return task.end_iteration(self.attributes(*self._unpack(risk, coef, float)))

        task.begin_iteration()
        return self.control._replace(watch=watch)

    def _risk(self, design: Design, part: int) -> Risk:
        if self.n_scores > self.n_parts:
            return Risk(
                design, MultinomialLoss(self.n_scores), self.codes.astype(float), self.offset
            )
        positive = self.codes == (1 if self.n_scores == 1 else part)
        offset = None if self.offset is None else self.offset[:, part] * (1 + self.doubled)
        return Risk(design, LogLoss(), 2.0 * positive - 1, offset)

    def _pack(self, risk: Risk, coef: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        slopes = np.vstack([coef.T, intercepts / self.constant]) if self.constant else coef.T
        return risk.pack(slopes, intercepts) * (1 + self.doubled)

    def _unpack(self, risk: Risk, coef: np.ndarray, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
        slopes, intercepts = risk.unpack(coef / 2 if self.doubled else coef, dtype)
        if self.constant:
            return slopes[:-1].T, slopes[-1] * self.constant
        return slopes.T, intercepts

    def _keeping(self, rows: np.ndarray) -> Design:
        """The other rows get no weight, which spares a copy of X."""
        weight = np.bincount(rows, minlength=len(self.codes)).astype(float)
        if self.design.weight is not None:
            weight *= self.design.weight
        if not weight.any():
            raise ValueError("cv gave a fold whose training rows all have zero weight.")
        return self.design.reweighted(weight)

    def _require_two_classes(self, weight: np.ndarray | None) -> None:
        present = self.classes
        if weight is not None:
            present = present[np.bincount(self.codes, weight, len(present)) > 0]
        if len(present) < 2:
            found = f"only one class, {present.tolist()[0]!r}," if len(present) else "no class"
            raise ValueError(
                f"Logistic regression needs at least 2 classes, but y has {found} "
                "among the rows that carry weight."
            )
