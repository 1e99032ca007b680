"""What the estimators built on the Newton driver share."""

import warnings
from collections.abc import Iterable
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from sklin._estimator.parameters import VERBOSITY, Parameter, draw_seed, integer, real
from sklin._solvers.glm import Fit
from sklin._solvers.newton import Control
from sklin.linear_model._parameters import COMMON

NEWTON = COMMON | {
    "tol": Parameter(
        real("[0, inf)"),
        """The fit stops once a Newton step would lower the objective by less than `tol ** 2` of
        its value, or of 10,000 rows' share of it if there are more. So `tol` is about the relative
        error of the fitted scores, in any units.""",
    ),
    "max_iter": Parameter(
        integer("[0, inf)"), "The most steps, or epochs for a solver that takes a row at a time."
    ),
    "verbose": Parameter(
        VERBOSITY, "Whether to print the objective at each step, or show a bar for epochs."
    ),
}
ROW_SOLVERS = ("sag", "saga", "dual")


def make_control(model: Any, solver: str, prints: bool | int = False) -> Control:
    """The settings in an estimator's parameters. If it `prints`, each step gets a line."""
    seed = draw_seed(model.random_state) if solver in ROW_SOLVERS else 0
    return Control(model.tol, model.max_iter, seed, _print_progress if prints else None)


def warn_unless_converged(fits: Iterable[Fit], solver: str, control: Control) -> None:
    failures = [fit for fit in fits if not fit.converged]
    if not failures:
        return
    if any(fit.separable for fit in failures):
        message = (
            "The classes are separable, in whole or in part, so without a penalty there is no best "
            "fit: some coefficients can grow without end. Set a finite C, and penalise the "
            "features that separate them."
        )
    elif any(fit.n_iter == control.max_iter for fit in failures):
        message = (
            f"The {solver!r} solver did not converge to tol={control.tol:g} in {control.max_iter} "
            "iterations. Raise max_iter or strengthen the penalty"
        ) + ("." if solver == "auto" else ", or use solver='auto'.")
    else:
        message = (
            f"The {solver!r} solver did not converge: no step lowers the objective further. "
            "Columns may be nearly dependent, or the optimum at the edge of the link's domain. "
            "Strengthen the penalty."
        )
    warnings.warn(message, ConvergenceWarning, stacklevel=4)


def _print_progress(iteration: int, value: float, gain: float) -> None:
    print(f"Iteration {iteration}: objective {value:.10g}, about {gain:.2g} above its minimum")
