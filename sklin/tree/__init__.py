"""Decision trees, under the names that `sklearn.tree` gives them and some more."""

from sklin.tree._binary import BaseDecisionTree
from sklin.tree._cart import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from sklin.tree._cross_validated import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from sklin.tree._structure import Tree

__all__ = [
    "BaseDecisionTree",
    "DecisionTreeClassifier",
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressor",
    "DecisionTreeRegressorCV",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "Tree",
]
