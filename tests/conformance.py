"""scikit-learn's estimator checks, with those that `check_estimator` leaves out for our classes."""

import warnings

from sklearn.base import clone
from sklearn.utils import estimator_checks


def assert_conforms(estimator, exemptions=None):
    """`exemptions` maps the name of a check that may fail to the reason."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        estimator_checks.check_estimator(estimator, expected_failed_checks=exemptions)
        name = type(estimator).__name__
        estimator_checks.check_dataframe_column_names_consistency(name, clone(estimator))
