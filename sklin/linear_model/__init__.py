"""Linear models, with the names and parameters of `sklearn.linear_model`."""

from sklin.linear_model._bayes import ARDRegression, BayesianRidge
from sklin.linear_model._curve_display import CVCurveDisplay
from sklin.linear_model._elastic_net import ElasticNet, ElasticNetCV, Lasso, LassoCV
from sklin.linear_model._glm import GammaRegressor, PoissonRegressor, TweedieRegressor
from sklin.linear_model._glm_cv import GammaRegressorCV, PoissonRegressorCV, TweedieRegressorCV
from sklin.linear_model._group_lasso import GroupLasso, GroupLassoCV
from sklin.linear_model._huber import HuberRegressor
from sklin.linear_model._lars import Lars, LassoLars
from sklin.linear_model._lars_paths import lars_path, lars_path_gram
from sklin.linear_model._lars_selection import LarsCV, LassoLarsCV, LassoLarsIC
from sklin.linear_model._least_squares import LinearRegression
from sklin.linear_model._logistic import LogisticRegression
from sklin.linear_model._logistic_cv import LogisticRegressionCV
from sklin.linear_model._mistake_driven import (
    PassiveAggressiveClassifier,
    PassiveAggressiveRegressor,
    Perceptron,
)
from sklin.linear_model._multi_task import (
    MultiTaskElasticNet,
    MultiTaskElasticNetCV,
    MultiTaskLasso,
    MultiTaskLassoCV,
)
from sklin.linear_model._offsets import OffsetScorer
from sklin.linear_model._one_class import SGDOneClassSVM
from sklin.linear_model._path_display import CoefficientPathDisplay
from sklin.linear_model._paths import enet_path, lasso_path
from sklin.linear_model._pursuit import (
    OrthogonalMatchingPursuit,
    OrthogonalMatchingPursuitCV,
    orthogonal_mp,
    orthogonal_mp_gram,
)
from sklin.linear_model._quantile import QuantileRegressor
from sklin.linear_model._ransac import RANSACRegressor
from sklin.linear_model._ridge import Ridge, RidgeClassifier, ridge_regression
from sklin.linear_model._ridge_cv import RidgeClassifierCV, RidgeCV
from sklin.linear_model._sgd import SGDClassifier, SGDRegressor
from sklin.linear_model._theil_sen import TheilSenRegressor

__all__ = [
    "ARDRegression",
    "BayesianRidge",
    "CVCurveDisplay",
    "CoefficientPathDisplay",
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "GammaRegressorCV",
    "GroupLasso",
    "GroupLassoCV",
    "HuberRegressor",
    "Lars",
    "LarsCV",
    "Lasso",
    "LassoCV",
    "LassoLars",
    "LassoLarsCV",
    "LassoLarsIC",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "OffsetScorer",
    "OrthogonalMatchingPursuit",
    "OrthogonalMatchingPursuitCV",
    "PassiveAggressiveClassifier",
    "PassiveAggressiveRegressor",
    "Perceptron",
    "PoissonRegressor",
    "PoissonRegressorCV",
    "QuantileRegressor",
    "RANSACRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "SGDClassifier",
    "SGDOneClassSVM",
    "SGDRegressor",
    "TheilSenRegressor",
    "TweedieRegressor",
    "TweedieRegressorCV",
    "enet_path",
    "lars_path",
    "lars_path_gram",
    "lasso_path",
    "orthogonal_mp",
    "orthogonal_mp_gram",
    "ridge_regression",
]
