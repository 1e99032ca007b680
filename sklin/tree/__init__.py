"""Decision trees, under the names that `sklearn.tree` gives them and some more."""

from sklin.tree._binary import BaseDecisionTree
from sklin.tree._cart import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from sklin.tree._cross_validated import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from sklin.tree._graphviz import export_graphviz
from sklin.tree._plots import plot_pruning_curve, plot_tree
from sklin.tree._structure import Tree
from sklin.tree._text import export_rules, export_text

__all__ = [
    "BaseDecisionTree",
    "DecisionTreeClassifier",
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressor",
    "DecisionTreeRegressorCV",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "Tree",
    "export_graphviz",
    "export_rules",
    "export_text",
    "plot_pruning_curve",
    "plot_tree",
]
