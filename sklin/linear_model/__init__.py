"""Linear models, with the names and parameters of `sklearn.linear_model`."""

from sklin.linear_model._elastic_net import ElasticNet, Lasso
from sklin.linear_model._glm import GammaRegressor, PoissonRegressor, TweedieRegressor
from sklin.linear_model._huber import HuberRegressor
from sklin.linear_model._least_squares import LinearRegression
from sklin.linear_model._logistic import LogisticRegression
from sklin.linear_model._logistic_cv import LogisticRegressionCV
from sklin.linear_model._mistake_driven import (
    PassiveAggressiveClassifier,
    PassiveAggressiveRegressor,
    Perceptron,
)
from sklin.linear_model._one_class import SGDOneClassSVM
from sklin.linear_model._paths import enet_path, lasso_path
from sklin.linear_model._quantile import QuantileRegressor
from sklin.linear_model._ransac import RANSACRegressor
from sklin.linear_model._sgd import SGDClassifier, SGDRegressor
from sklin.linear_model._theil_sen import TheilSenRegressor

__all__ = [
    "ElasticNet",
    "GammaRegressor",
    "HuberRegressor",
    "Lasso",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "PassiveAggressiveClassifier",
    "PassiveAggressiveRegressor",
    "Perceptron",
    "PoissonRegressor",
    "QuantileRegressor",
    "RANSACRegressor",
    "SGDClassifier",
    "SGDOneClassSVM",
    "SGDRegressor",
    "TheilSenRegressor",
    "TweedieRegressor",
    "enet_path",
    "lasso_path",
]
