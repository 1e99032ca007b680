"""The path routine of logistic regression and the other GLMs, which single fits share."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sklin._kernels.common.scan import all_finite
from sklin._kernels.linear.losses import LogLoss, MultinomialLoss, SquaredLoss, TweedieLoss
from sklin._solvers.newton import Control, Point, Result, minimise
from sklin._solvers.penalty import Penalty
from sklin._solvers.proximal_newton import ProximalNewton
from sklin._solvers.risk import CALL_COST, Penalised, Risk
from sklin._solvers.sag import solve_dual, solve_sag
from sklin._solvers.smooth_steps import ExactNewton, QuasiNewton, TruncatedNewton
from sklin._solvers.tempering import Tempered

Method = ExactNewton | TruncatedNewton | ProximalNewton

# `tol` is relative to the loss of at most so many rows. The coefficient of a feature that is seen
# in a few dozen would otherwise be lost in the total of millions.
RESOLVED_ROWS = 10_000


class Fit(NamedTuple):
    coef: np.ndarray  # flat: see `Risk.unpack`
    n_iter: int
    converged: bool
    separable: bool  # there is no optimum, since the classes can be told apart without error


def solve_path(
    risk: Risk,
    strengths: np.ndarray,
    solver: str,
    control: Control,
    penalty: Penalty | None = None,
    guess: np.ndarray | None = None,
    advance: Callable[[], None] | None = None,
) -> list[Fit]:
    """Minimise risk + l1 Σ|w| + ½ l2 Σw² for each row (l1, l2) of `strengths` in turn.

    Each starts from the one before, and the first from the flat coefficients `guess`. Only the
    factors of `penalty` count. `solver` is "auto", "lbfgs", "newton-cg", "newton-cholesky", "sag",
    "saga" or "dual"; with an L1 term, the first four all mean proximal Newton. `advance` is called
    after each fit.
    """
    fits = []
    with np.errstate(all="ignore"):  # a trial step may overflow, and is then cut short
        for fit in _follow(risk, strengths, solver, control, penalty or Penalty(), guess):
            fits.append(fit)
            if advance:
                advance()
    return fits


def null_point(risk: Risk, penalty: Penalty) -> Point:
    """The best fit with every penalised coefficient at zero, where a path begins."""
    (fit,) = solve_path(risk, np.array([[1e200, 0]]), "auto", Control(1e-8, 100), penalty)
    return risk.evaluate(fit.coef)


def _follow(
    risk: Risk,
    strengths: np.ndarray,
    solver: str,
    control: Control,
    penalty: Penalty,
    guess: np.ndarray | None,
) -> Iterator[Fit]:
    control = control._replace(tol=control.tol * math.sqrt(min(RESOLVED_ROWS / risk.n, 1)))
    start, method = _feasible_start(risk, guess), None
    classifies, first_value = isinstance(risk.loss, LogLoss | MultinomialLoss), start.value
    spares_some = penalty.l1_factors is not None and not penalty.l1_factors.all()
    for l1, l2 in strengths.tolist():
        objective = Penalised(
            risk,
            l1 if penalty.l1_factors is None else l1 * penalty.l1_factors,
            l2 if penalty.l2_factors is None else l2 * penalty.l2_factors,
        )
        unpenalised = not (objective.has_l1 or objective.has_l2)
        if max(l1, l2) < 1e-100 or spares_some:
            risk.design.refuse_underflow()
        if classifies and unpenalised:
            objective.floor = min(_least_error(risk), max(control.tol, 1e-10) * first_value)
        elif classifies and first_value < 1e-15 * risk.design.total_weight:  # there is one class
            objective.floor = math.inf
        if risk.k > 1 and not objective.has_l1:
            table = start.coef.reshape(-1, risk.k)  # the same scores, less penalised
            start = start._replace(coef=(table - table.mean(1, keepdims=True)).ravel())
        point = objective.penalise(start)
        if solver in ("sag", "saga"):
            result = solve_sag(objective, point, control, solver == "saga")
        elif solver == "dual":
            result = solve_dual(objective, point, control)
        else:
            method = _method(solver, objective, method, len(strengths))
            result = minimise(objective, Tempered(method, objective), point, control)
        may_separate = classifies and (unpenalised or spares_some)
        separable = may_separate and _separates(objective, result)
        yield Fit(result.coef, result.n_iter, result.converged and not separable, separable)
        start = objective.penalise(result.point, -1) if len(strengths) > 1 else start


def _method(solver: str, objective: Penalised, last: Method | None, n_penalties: int) -> Method:
    """The last one goes on if it can, with all that it has learnt of the risk."""
    if last is not None and isinstance(last, ProximalNewton) == objective.has_l1:
        last.retarget(objective)
        return last
    if objective.has_l1:
        return ProximalNewton(objective)
    is_cheap = objective.risk.hessian_cost() < 5 * CALL_COST
    if solver == "newton-cholesky" or (solver == "auto" and is_cheap):
        return ExactNewton(objective)
    if solver == "newton-cg":
        return TruncatedNewton(objective, n_penalties)
    return QuasiNewton(objective, solver == "auto", n_penalties)


def _feasible_start(risk: Risk, guess: np.ndarray | None) -> Point:
    start = risk.start(guess)
    if isinstance(risk.loss, TweedieLoss) and abs(risk.least) < math.inf:
        # Scores of zero are outside the identity link's domain, and under the log link may be on
        # a plateau far from y. Then look for scores that are nearly the best constant.
        level = float(risk.loss.best_constant(risk.y, risk.design.weight))
        if start.value == math.inf or (not risk.intercept and abs(level) > 5):
            flat = Risk(risk.design, SquaredLoss(), np.full(risk.n, level), risk.offset)
            (fit,) = solve_path(flat, np.zeros((1, 2)), "auto", Control(1e-2, 10))
            other = risk.evaluate(fit.coef)
            start = other if other.value < start.value else start
        if start.value == math.inf and not risk.loss.log_link:
            raise ValueError(
                "Found no coefficients that make every row's mean positive, as the identity link "
                "needs. Fit an intercept, or use the log link."
            )
    vanishes = isinstance(risk.loss, SquaredLoss) and risk.magnitude < 1e-290 and risk.y.any()
    if vanishes or not (abs(start.value) < 1e300 and all_finite(start.gradient)):
        raise ValueError("y is too large or too near zero for its loss to be summed. Rescale it.")
    return start


def _least_error(risk: Risk) -> float:
    """A loss below which no row can be misclassified."""
    weight = risk.design.weight
    return math.log(2) * (1 if weight is None else weight[weight > 0].min())


def _separates(objective: Penalised, result: Result) -> bool:
    """Whether all rows are classified rightly, or if not, whether the last step was still moving
    some well towards their class and none away from it (Albert and Anderson, 1984).

    Only coefficients with no penalty can run away, so only their moves count.
    """
    risk, free = objective.risk, (objective.l1 == 0) & (objective.l2 == 0)
    if free.all() and result.point.value <= _least_error(risk) and risk.offset is None:
        return True
    table = (result.direction * free).reshape(-1, risk.k)
    moves = risk.storage.times(table[: risk.p]) + (table[-1] if risk.intercept else 0)
    if risk.k == 1:
        leads = moves * risk.y[:, None]
    else:
        leads = np.take_along_axis(moves, risk.y.astype(np.intp)[:, None], 1) - moves
    leads = leads if risk.design.weight is None else leads[risk.design.weight > 0]
    return bool(leads.max() > 0.1 and leads.min() > -0.01 * leads.max())
