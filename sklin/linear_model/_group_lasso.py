"""The group lasso, which keeps or drops whole groups of features."""

from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin

from sklin._estimator.parameters import ARRAY, NONE, Parameter, integer
from sklin._solvers.penalty import Penalty
from sklin.linear_model._descent_base import DescentCV, DescentModel, DescentRegressor
from sklin.linear_model._penalties import factors

GROUPS = {
    "groups": Parameter(
        integer("[1, inf)") | ARRAY,
        """A label for each feature, a list of the features in each group by index or name, or a
        size for consecutive groups.""",
    ),
    "group_weights": Parameter(
        ARRAY | NONE,
        """A factor on each group's penalty, used as given: by default the square root of its size.
        Zero leaves a group unpenalised. Labelled groups are in the sorted order of the labels.""",
    ),
}


class Grouped(DescentModel):
    def _penalty(self, n_features: int) -> Penalty:
        groups = self._group_numbers(n_features)
        sizes = np.bincount(groups)
        weights = factors(self.group_weights, len(sizes), "group_weights")
        return Penalty(np.sqrt(sizes) if weights is None else weights, None, groups, self.positive)

    def _group_numbers(self, n_features: int) -> np.ndarray:
        if isinstance(self.groups, int | np.integer):
            if n_features % self.groups:
                raise ValueError(f"{n_features} features do not make groups of {self.groups}.")
            return np.arange(n_features) // self.groups
        if not any(np.ndim(entry) for entry in self.groups):
            if len(self.groups) != n_features:
                raise ValueError(
                    f"groups has {len(self.groups)} labels, but X has {n_features} features."
                )
            return np.unique(np.asarray(self.groups), return_inverse=True)[1]
        places = {name: j for j, name in enumerate(getattr(self, "feature_names_in_", ()))}
        members = [
            [places.get(key, key) for key in np.atleast_1d(group).tolist()] for group in self.groups
        ]
        listed = [j for group in members for j in group]
        if len(listed) != n_features or set(listed) != set(range(n_features)) or not all(members):
            raise ValueError("The lists in groups must name each feature once, and none be empty.")
        return np.repeat(np.arange(len(members)), list(map(len, members)))[np.argsort(listed)]


class GroupLasso(MultiOutputMixin, Grouped, DescentRegressor):
    """Least squares with a penalty on the Euclidean norm of each group's coefficients.

    The fit minimises, for each target separately::

        mean((y - X @ w - b) ** 2) / 2 + alpha * sum(group_weights[g] * norm(w[g]))

    It has the attributes of `Lasso`.

    Parameters
    ----------
    {parameters}
    """

    _parameters = DescentRegressor._parameters | GROUPS

    def __init__(
        self,
        groups: Any = 1,
        alpha: float = 1.0,
        *,
        group_weights: Any = None,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.groups = groups
        self.alpha = alpha
        self.group_weights = group_weights
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection


class GroupLassoCV(Grouped, DescentCV):
    """`GroupLasso` with `alpha` chosen by cross-validation. It has the attributes of `LassoCV`.

    Parameters
    ----------
    {parameters}
    """

    _parameters = DescentCV._parameters | GROUPS

    def __init__(
        self,
        groups: Any = 1,
        *,
        group_weights: Any = None,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        verbose: bool | int = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        rule: str = "min",
    ) -> None:
        self.groups = groups
        self.group_weights = group_weights
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.verbose = verbose
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.rule = rule
