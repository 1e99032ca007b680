"""The plot of coefficients against the penalty."""

from typing import Any, Self

import numpy as np

from sklin._estimator import saving
from sklin._estimator.features import check_fitted
from sklin._estimator.pipelines import last_step, last_step_inputs
from sklin._plotting import draw_legend, pyplot
from sklin.linear_model._tracing import trace


class CoefficientPathDisplay:
    """A line for each feature's coefficient along a path of penalties.

    `from_estimator` and `from_path` make one and draw it.

    Parameters
    ----------
    alphas : array-like of shape (n_alphas,)
        The penalties. Their axis is logarithmic, unless one is zero, as at the end of a LARS path.
    coefs : array-like of shape (n_features, n_alphas)
    feature_names : array-like of shape (n_features,), default=None
    parameter : str, default="alpha"
        The name of the penalty.
    chosen : float, default=None
        A penalty to mark.

    Attributes
    ----------
    lines_ : dict
        The matplotlib line of each named feature, by its index.
    others_ : matplotlib LineCollection
        The lines of the other features.
    ax_, figure_ : matplotlib Axes and Figure
    """

    def __init__(
        self,
        alphas: Any,
        coefs: Any,
        *,
        feature_names: Any = None,
        parameter: str = "alpha",
        chosen: float | None = None,
    ) -> None:
        self.alphas = np.asarray(alphas, float)
        self.coefs = np.asarray(coefs, float)
        self.feature_names = feature_names
        self.parameter = parameter
        self.chosen = chosen

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        offset: Any = None,
        alphas: Any = 100,
        target: int | None = None,
        feature_names: Any = None,
        max_names: int = 10,
        ax: Any = None,
    ) -> Self:
        """Solve an estimator's problem along a path, and mark the penalty of its own fit.

        Parameters
        ----------
        estimator : fitted estimator, or a Pipeline that ends in one
            Of the lasso, LARS, ridge, logistic or GLM family. It is not changed.
        X, y, sample_weight, offset : array-like
            As they were given to `fit`.
        alphas : int or array-like, default=100
            The values of alpha (or C), or how many to spread over the range in which the
            coefficients move. A LARS path has its knots instead.
        target : int, default=None
            Which row of `coef_` to follow, if there are several targets or classes.
        feature_names : array-like of shape (n_features,), default=None
            By default, the names of the columns that reach the estimator.
        max_names, ax
            As for `plot`.
        """
        model = last_step(estimator)
        check_fitted(model)
        X, names = last_step_inputs(estimator, X)
        path = trace(model, X, y, sample_weight, offset, alphas)
        return cls(
            path.alphas,
            _of_target(path.coefs, target),
            feature_names=names if feature_names is None else feature_names,
            parameter=path.parameter,
            chosen=path.chosen,
        ).plot(ax, max_names=max_names)

    @classmethod
    def from_path(
        cls,
        alphas: Any,
        coefs: Any,
        *,
        target: int | None = None,
        feature_names: Any = None,
        max_names: int = 10,
        ax: Any = None,
    ) -> Self:
        """Draw the `alphas` and `coefs` that `lasso_path`, `enet_path` or `lars_path` returns.

        The other parameters are those of `from_estimator`.
        """
        display = cls(alphas, _of_target(np.asarray(coefs), target), feature_names=feature_names)
        return display.plot(ax, max_names=max_names)

    def plot(self, ax: Any = None, *, max_names: int = 10) -> Self:
        """Draw the paths.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        max_names : int, default=10
            How many features get a colour and a name: those whose coefficients are largest on
            average. The others are grey.
        """
        alphas, coefs, names = self.alphas, self.coefs, self._names()
        self.ax_ = ax = ax or pyplot().subplots(layout="constrained")[1]
        self.figure_ = ax.figure
        from matplotlib.collections import LineCollection

        sizes = np.abs(coefs).mean(1)
        moving = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        named, others = moving[:max_names], moving[max_names:]
        points = [np.column_stack([alphas, coefs[j]]) for j in others]
        self.others_ = ax.add_collection(LineCollection(points, color="0.8", linewidth=0.7))
        self.lines_ = {int(j): ax.plot(alphas, coefs[j], label=names[j])[0] for j in named}
        artists, labels = list(self.lines_.values()), [names[j] for j in named]
        if self.chosen is not None and (0 < self.chosen < np.inf or self.chosen in alphas):
            artists.append(ax.axvline(self.chosen, color="black", linestyle=":"))
            labels.append(f"{self.parameter} = {self.chosen:.3g}")
        ax.set(xlabel=self.parameter, ylabel="coefficient")
        ax.set_xscale("log" if alphas.all() else "linear")
        ax.autoscale_view()
        if artists:
            draw_legend(ax, artists, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        return self

    def _names(self) -> list[str]:
        if self.coefs.ndim != 2 or self.coefs.shape[1:] != self.alphas.shape:
            raise ValueError(
                f"coefs must have a row for each feature and a column for each of "
                f"{self.alphas.size} alphas, but has shape {self.coefs.shape}."
            )
        if self.feature_names is None:
            return [f"x{j}" for j in range(len(self.coefs))]
        if len(self.feature_names) != len(self.coefs):
            raise ValueError(f"feature_names must name each of {len(self.coefs)} features.")
        return list(map(str, self.feature_names))


saving.publish(CoefficientPathDisplay)


def _of_target(coefs: np.ndarray, target: int | None) -> np.ndarray:
    coefs = coefs if coefs.ndim == 3 else coefs[None]
    if (target is None and len(coefs) > 1) or (target or 0) not in range(len(coefs)):
        raise ValueError(
            f"There are paths for {len(coefs)} target(s) or classes. Choose one with target=, "
            f"from 0 to {len(coefs) - 1}."
        )
    return coefs[target or 0]
