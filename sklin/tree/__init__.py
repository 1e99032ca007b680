"""Decision trees, under the names that `sklearn.tree` gives them and some more."""

from sklin.tree._binary import BaseDecisionTree
from sklin.tree._c45 import C45Classifier
from sklin.tree._cart import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from sklin.tree._cross_validated import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from sklin.tree._graphviz import export_graphviz
from sklin.tree._id3 import ID3Classifier
from sklin.tree._measures import entropy, gain_ratio, gini_index, information_gain
from sklin.tree._plots import plot_pruning_curve, plot_tree
from sklin.tree._pruning import prune
from sklin.tree._structure import Tree
from sklin.tree._text import export_rules, export_text

__all__ = [
    "BaseDecisionTree",
    "C45Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressor",
    "DecisionTreeRegressorCV",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "ID3Classifier",
    "Tree",
    "entropy",
    "export_graphviz",
    "export_rules",
    "export_text",
    "gain_ratio",
    "gini_index",
    "information_gain",
    "plot_pruning_curve",
    "plot_tree",
    "prune",
]
