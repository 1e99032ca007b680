"""The plot of a cross-validated estimator's held-out error against its penalty."""

from typing import Any, Self

import numpy as np

from sklin._estimator import saving
from sklin._estimator.features import check_fitted
from sklin._estimator.pipelines import last_step
from sklin._plotting import draw_validation_curve, pyplot


class CVCurveDisplay:
    """The held-out error of each candidate, with its standard error and the one that was chosen.

    `from_estimator` makes one and draws it.

    Parameters
    ----------
    values : array-like of shape (n_candidates,)
        The penalties that were tried.
    errors : array-like of shape (n_candidates, n_folds)
    chosen : float
        The value that was chosen. The nearest candidate is marked.
    parameter, measure : str
        The names of the values and of the errors.
    higher_is_better : bool, default=False
        Whether `errors` holds scores.

    Attributes
    ----------
    line_, fill_between_, chosen_ : matplotlib artists
        The mean, its band and the chosen point.
    ax_, figure_ : matplotlib Axes and Figure
    """

    def __init__(
        self,
        values: Any,
        errors: Any,
        chosen: float,
        *,
        parameter: str = "alpha",
        measure: str = "mean squared error",
        higher_is_better: bool = False,
    ) -> None:
        self.values = np.asarray(values, float)
        self.errors = np.asarray(errors, float)
        self.chosen = chosen
        self.parameter = parameter
        self.measure = measure
        self.higher_is_better = higher_is_better

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw what a fit recorded. Of several L1 shares, the chosen one is shown.

        Parameters
        ----------
        estimator : a fitted cross-validated linear model, or a Pipeline that ends in one
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        """
        model = last_step(estimator)
        check_fitted(model)
        return cls(**_recorded_curve(model)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        if self.errors.ndim != 2 or self.errors.shape[:1] != self.values.shape:
            raise ValueError("errors must have a row for each of the values, and a column a fold.")
        order = self.values.argsort()
        order = order[np.isfinite(self.values[order])]
        values, errors = self.values[order], self.errors[order]
        errors = errors[:, ~np.isnan(errors).all(0)]  # such a fold had no weight
        n_folds = errors.shape[1]
        with np.errstate(invalid="ignore"):  # an infinite error leaves a gap
            spread = errors.std(1, ddof=min(1, n_folds - 1)) / np.sqrt(n_folds)

        self.ax_ = ax = ax or pyplot().subplots(layout="constrained")[1]
        self.figure_ = ax.figure
        self.line_, self.fill_between_, self.chosen_ = draw_validation_curve(
            ax,
            values,
            errors.mean(1),
            spread,
            int(np.abs(values - min(self.chosen, values[-1])).argmin()),
            f"{self.parameter} = {self.chosen:.3g}",
            self.higher_is_better,
        )
        ax.set(xlabel=self.parameter, ylabel=self.measure)
        if self.parameter == "n_nonzero_coefs":
            ax.locator_params("x", integer=True)
        elif values[0] > 0:
            ax.set_xscale("log")
        elif values[-1] > 0:
            ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(values[values > 0][0])))
            ax.set_xlim(0, 1.2 * values[-1])
        return self


saving.publish(CVCurveDisplay)


def _recorded_curve(model: Any) -> dict[str, Any]:
    """A display's arguments, from attributes that each family lays out in its own way."""
    if hasattr(model, "Cs_"):
        return _logistic_curve(model)
    if hasattr(model, "mse_path_") and hasattr(model, "n_nonzero_coefs_"):
        sizes = 1 + np.arange(len(model.mse_path_))
        curve = {"values": sizes, "errors": model.mse_path_, "chosen": model.n_nonzero_coefs_}
        return curve | {"parameter": "n_nonzero_coefs"}
    if hasattr(model, "cv_alphas_"):
        return {"values": model.cv_alphas_, "errors": model.mse_path_, "chosen": model.alpha_}
    if hasattr(model, "mse_path_"):
        return _grid_curve(model, model.mse_path_)
    if hasattr(model, "deviance_path_"):
        return _grid_curve(model, model.deviance_path_) | {"measure": "mean deviance"}
    if hasattr(model, "store_cv_results"):
        return _leave_one_out_curve(model)
    raise TypeError(f"Expected a cross-validated linear model, but got {type(model).__name__}.")


def _grid_curve(model: Any, errors: np.ndarray) -> dict[str, Any]:
    ratios, grids = np.ravel(model.l1_ratio).tolist(), np.atleast_2d(model.alphas_)
    row = ratios.index(getattr(model, "l1_ratio_", 1))
    errors = errors.reshape(len(ratios), grids.shape[1], -1)[row]
    return {"values": grids[row % len(grids)], "errors": errors, "chosen": model.alpha_}


def _logistic_curve(model: Any) -> dict[str, Any]:
    ratios, scores = model.l1_ratios_, model.scores_
    if isinstance(scores, dict):
        scores = np.atleast_3d(next(iter(scores.values()))).swapaxes(1, 2)
    row = 0 if len(ratios) == 1 else np.abs(ratios - np.ravel(model.l1_ratio_)[0]).argmin()
    scoring = model.scoring or "accuracy"
    return {
        "values": model.Cs_,
        "errors": scores[:, row].T,
        "chosen": np.ravel(model.C_)[0],
        "parameter": "C",
        "measure": scoring if isinstance(scoring, str) else "score",
        "higher_is_better": True,
    }


def _leave_one_out_curve(model: Any) -> dict[str, Any]:
    """Each row is a fold."""
    if not hasattr(model, "cv_results_") or model.scoring is not None or np.ndim(model.alpha_):
        raise ValueError(
            f"{type(model).__name__} keeps held-out errors only with store_cv_results=True, and "
            "without cv, scoring or alpha_per_target."
        )
    alphas, results = np.ravel(model.alphas), model.cv_results_
    errors = results.reshape(len(results), -1, len(alphas)).mean(1).T
    return {"values": alphas, "errors": errors, "chosen": model.alpha_}
