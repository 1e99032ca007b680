"""Tune a lasso and a tree in Pipelines, with scikit-learn's estimators and then with sklin's."""

import time
import warnings

import numpy as np
import sklearn.linear_model
import sklearn.tree
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import sklin.linear_model
import sklin.tree


def compare(title, data, degree, models, grid):
    print(title)
    for library, model in models.items():
        steps = [
            ("products", PolynomialFeatures(degree, include_bias=False)),
            ("scale", StandardScaler()),
            ("model", model),
        ]
        search = GridSearchCV(Pipeline(steps), {f"model__{name}": grid[name] for name in grid})
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            start = time.perf_counter()
            search.fit(*data)
            seconds = time.perf_counter() - start
        unconverged = sum(warning.category is ConvergenceWarning for warning in caught)
        best = ", ".join(f"{name}={search.best_params_[f'model__{name}']:.3g}" for name in grid)
        print(
            f"  {library:13}score {search.best_score_:.3f} at {best:34}"
            f"{seconds:6.2f} s   {unconverged} fits did not converge"
        )


compare(
    "Lasso on the diabetes data, with products of up to three features (R2)",
    load_diabetes(return_X_y=True),
    3,
    {"scikit-learn": sklearn.linear_model.Lasso(), "sklin": sklin.linear_model.Lasso()},
    {"alpha": np.geomspace(0.1, 10, 9)},
)
compare(
    "Tree on the breast cancer data, with products of two features (accuracy)",
    load_breast_cancer(return_X_y=True),
    2,
    {
        "scikit-learn": sklearn.tree.DecisionTreeClassifier(random_state=0),
        "sklin": sklin.tree.DecisionTreeClassifier(random_state=0),
    },
    {"max_depth": [2, 4, 8], "min_samples_leaf": [1, 5, 20]},
)
