"""The result of `summary`, and how it is shown."""

import html
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from sklin._estimator.saving import publish

_COLUMNS = ("coef", "std_error", "statistic", "p_value", "lower", "upper")


class Summary:
    """A table of coefficients, with the intercept first, and measures of the whole fit.

    Attributes
    ----------
    names : list of str
    coef, std_error, statistic, p_value, lower, upper : ndarray
        An entry for each name. `statistic` is `coef / std_error`, `p_value` is two-sided, and
        `lower` and `upper` are the limits at the level `confidence`.
    distribution : {"t", "z"}
        Whether tests and limits use Student's distribution or the normal.
    covariance : ndarray
        Of `coef`, estimated as `cov_type` says.
    n_samples, df_residual : float
    dispersion : float
        The variance of y over that which the family implies: σ² for least squares.
    deviance, log_likelihood, aic, bic : float
        AIC and BIC count the coefficients, but not the dispersion.
    """

    def __init__(
        self,
        model: str,
        names: list[str],
        coef: np.ndarray,
        covariance: np.ndarray,
        cov_type: str,
        distribution: str,
        confidence: float,
        n_samples: float,
        dispersion: float,
        deviance: float,
        log_likelihood: float,
    ) -> None:
        self.model, self.names, self.coef, self.covariance = model, names, coef, covariance
        self.cov_type, self.distribution, self.confidence = cov_type, distribution, confidence
        self.n_samples, self.df_residual = n_samples, n_samples - len(coef)
        self.dispersion, self.deviance, self.log_likelihood = dispersion, deviance, log_likelihood
        self.aic = 2 * len(coef) - 2 * log_likelihood
        self.bic = float(np.log(n_samples) * len(coef) - 2 * log_likelihood)
        self.std_error = np.sqrt(covariance.diagonal())
        with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has no error
            self.statistic = coef / self.std_error
        below, level = -np.abs(self.statistic), (1 + confidence) / 2
        if distribution == "t":
            tail, reach = stdtr(self.df_residual, below), stdtrit(self.df_residual, level)
        else:
            tail, reach = ndtr(below), ndtri(level)
        self.p_value = 2 * tail
        self.lower, self.upper = coef - reach * self.std_error, coef + reach * self.std_error

    def to_frame(self) -> Any:
        """The six arrays as the columns of a pandas DataFrame, indexed by `names`."""
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in _COLUMNS}, index=self.names)

    def __repr__(self) -> str:
        rows = self._cells()
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in rows
        ]
        return "\n".join([self._title(), *lines, self._footer()])

    def _repr_html_(self) -> str:
        head, *body = ([html.escape(cell) for cell in row] for row in self._cells())
        rows = "".join(
            f"<tr><th>{name}</th><td>{'</td><td>'.join(cells)}</td></tr>" for name, *cells in body
        )
        return (
            f"<table><caption>{html.escape(self._title())}</caption>"
            f"<thead><tr><th>{'</th><th>'.join(head)}</th></tr></thead><tbody>{rows}</tbody>"
            f'<tfoot><tr><td colspan="7">{self._footer()}</td></tr></tfoot></table>'
        )

    def _title(self) -> str:
        return f"{self.model} on {self.n_samples:.10g} rows, {self.cov_type} standard errors"

    def _footer(self) -> str:
        return (
            f"deviance {self.deviance:.7g} on {self.df_residual:.10g} degrees of freedom, "
            f"dispersion {self.dispersion:.5g}, AIC {self.aic:.7g}, BIC {self.bic:.7g}"
        )

    def _cells(self) -> list[list[str]]:
        tail = (1 - self.confidence) / 2
        limits = f"{100 * tail:g}%", f"{100 - 100 * tail:g}%"
        columns = zip(*(getattr(self, name) for name in _COLUMNS))
        return [["", "coef", "std error", self.distribution, "p", *limits]] + [
            [name, *map(format, values, ("#.5g", "#.4g", ".2f", ".2g", "#.5g", "#.5g"))]
            for name, values in zip(self.names, columns)
        ]


publish(Summary)
