"""ID3 (Quinlan, 1986)."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sklin._estimator.features import Matrix, check_finite, check_fitted, is_frame
from sklin.tree._columns import Encodings, predict_columns
from sklin.tree._multiway import MultiwayClassifier
from sklin.tree._number_levels import Scales, fit_scales, level_names, to_codes
from sklin.tree._parameters import ID3_PARAMETERS
from sklin.tree._reading import read_column


class ID3Classifier(MultiwayClassifier):
    """A tree that splits by information gain, with a branch for each level of a feature.

    Every column is nominal. Whole numbers are levels as they are; other numbers and times are cut
    into `n_bins` ranges. Missing values are refused: `C45Classifier` takes them. A row with a level
    that the fit did not know follows every branch, by their training weights.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    bin_edges_ : list
        For each feature that was cut the array of its inner edges, and otherwise None. An edge
        belongs to the range below it.
    categories_ : list
        For each feature the array of its levels. Of numbers, that which holds zero comes first.

    The others are those of `C45Classifier`.
    """

    _parameters = ID3_PARAMETERS

    n_bins: int
    _read_as: Encodings  # how X becomes numbers; `_encodings` names the levels that those fall in
    _scales: Scales

    def __init__(
        self,
        *,
        epsilon: float = 1e-6,
        n_bins: int = 5,
        max_depth: int | None = None,
        class_weight: Any = None,
        pruning: str | None = None,
        pruning_params: dict[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    @property
    def bin_edges_(self) -> list[np.ndarray | None]:
        check_fitted(self)
        edges = {j: tops[:-1] for j, (tops, _) in self._scales.items() if tops[-1] == np.inf}
        return [edges.get(j) for j in range(self.n_features_in_)]

    def _read_columns(self, X: Any, named: Any = "auto") -> Matrix:
        return self._complete(X, super()._read_columns(X, _long_integers(X) or "auto"), {})

    def _prepare(self, X: Matrix, weight: np.ndarray | None) -> Matrix:
        self._read_as = self._encodings
        self._scales = fit_scales(X, weight, self._read_as, self.n_bins)
        self._encodings = self._read_as | {
            j: ("nominal", level_names(scale, self._read_as.get(j, ("number",))[0]))
            for j, scale in self._scales.items()
        }
        return to_codes(X, self._scales)

    def _origins(self) -> np.ndarray:
        origins = super()._origins()
        origins[list(self._scales)] = [origin for _, origin in self._scales.values()]
        return origins

    def _predict_features(self, X: Any) -> Matrix:
        """Only the columns that the tree tests become codes."""
        check_fitted(self)
        matrix = self._complete(X, predict_columns(self, X, self._read_as), self._read_as)
        tested = np.bincount(self.tree_.feature.clip(-1) + 1)[1:].nonzero()[0].tolist()
        return to_codes(matrix, {j: self._scales[j] for j in tested if j in self._scales})

    def _complete(self, X: Any, matrix: Matrix, known: Encodings) -> Matrix:
        """Refuse missing and infinite values. Among `known` levels, NaN may be just a new one."""
        if np.isfinite(matrix.data if sp.issparse(matrix) else matrix).all():
            return matrix
        check_finite(matrix, self, allow_nan=True)
        for j in np.isnan(abs(matrix).sum(axis=0)).nonzero()[-1]:
            if known.get(j, (None, None))[1] is not None:
                table = X if is_frame(X) else np.asarray(X, object)
                if read_column(table, j, True).as_levels().values.min() >= 0:
                    continue
            name = getattr(self, "feature_names_in_", range(matrix.shape[1]))[j]
            raise ValueError(
                f"Column {name!r} of X has missing values (NaN), which ID3 has no rule for. "
                "Use C45Classifier, or fill them in."
            )
        return matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags


def _long_integers(X: Any) -> list[int]:
    """The columns whose integers floats would confuse, and which must be read as labels."""
    if is_frame(X):
        integers = [j for j, dtype in enumerate(X.dtypes) if "int64" in str(dtype).lower()]
        columns = {j: read_column(X, j, False).values for j in integers}
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "iu":
        columns = dict(enumerate(X.T))
    else:
        return []
    return [j for j, values in columns.items() if (abs(values) >= 2**53).any()]
