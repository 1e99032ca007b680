"""Linear models, with the names and parameters of `sklearn.linear_model`."""

from sklin.linear_model._elastic_net import ElasticNet, Lasso
from sklin.linear_model._paths import enet_path, lasso_path

__all__ = [
    "ElasticNet",
    "Lasso",
    "enet_path",
    "lasso_path",
]
