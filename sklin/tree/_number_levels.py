"""Columns of numbers as levels, for ID3: whole numbers as they are, and others in quantile bins.

A column's scale is the rising tops of its levels, and an origin. Whole numbers are their own tops,
and the last bin's is infinity. Codes count from the level at the origin and wrap around. That level
holds zero, if the column does, so the codes of a sparse matrix are as sparse as its values.
"""

from itertools import pairwise
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from sklin._design.bins import quantile_bins
from sklin._estimator.features import Matrix, to_matrix
from sklin._threads import parallel_map
from sklin.tree._columns import Encodings
from sklin.tree._wording import time_words

Scale: TypeAlias = tuple[np.ndarray, int]
Scales: TypeAlias = dict[int, Scale]

FEW_EDGES = 16  # up to here, comparing with each beats a binary search


def fit_scales(X: Matrix, weight: np.ndarray | None, encodings: Encodings, n_bins: int) -> Scales:
    """A scale for each column of a finite X that has no levels yet."""
    if weight is not None and not weight.all():
        X, weight = X[weight.nonzero()[0]], weight[weight > 0]
    X = X.tocsc() if sp.issparse(X) else X
    scales: Scales = {}
    has_zero: dict[int, bool] = {}
    for j in range(X.shape[1]):
        kind, levels = encodings.get(j, ("number", None))
        if levels is None:
            values = _stored(X, j)
            values = np.append(values, 0) if len(values) < X.shape[0] else values.copy()
            if kind == "number" and (values == np.floor(values)).all():
                scales[j] = _scale(np.unique(values).astype(float), not values.all())
            else:
                has_zero[j] = not values.all()
    if has_zero:
        cut = X if len(has_zero) == X.shape[1] else X[:, list(has_zero)]
        bins = quantile_bins(cut, weight, np.zeros(len(has_zero), np.intp), n_bins)
        for j, edges in zip(has_zero, np.split(bins.edges, bins.offsets[1:-1])):
            scales[j] = _scale(np.append(edges, np.inf), has_zero[j])
    return scales


def to_codes(X: Matrix, scales: Scales) -> Matrix:
    """X with codes in the columns that have scales. A whole number that is no level becomes NaN."""
    if not scales:
        return X
    if sp.issparse(X):
        return _sparse_codes(X, scales)
    most_levels = max(len(tops) for tops, _ in scales.values())
    exact_in_singles = most_levels <= 2**24 and (len(scales) == X.shape[1] or X.itemsize == 4)
    coded = np.empty(X.shape, np.float32 if exact_in_singles else float, "F")

    def encode(j: int) -> None:
        coded[:, j] = _codes(np.array(X[:, j], float), scales[j]) if j in scales else X[:, j]

    parallel_map(encode, range(X.shape[1]), 10 * X.size)
    return coded


def level_names(scale: Scale, kind: str) -> np.ndarray:
    """The levels in the order of their codes: whole numbers, or ranges such as "(1.5, 4]"."""
    tops, origin = scale
    names: list[int] | list[str]
    if tops[-1] < np.inf:
        names = [int(top) for top in tops.tolist()]
    else:
        edges = ["-inf", *_edge_words(tops[:-1].tolist(), kind)]
        names = [f"({low}, {high}]" for low, high in pairwise(edges)]
        names.append(f"({edges[-1]}, inf)")
    return np.array(names[origin:] + names[:origin], object)


def _edge_words(edges: list[float], kind: str) -> list[str]:
    """Numbers get six digits, or as many more as tell them apart."""
    if kind != "number":
        return [time_words(kind, edge) for edge in edges]
    for digits in range(6, 18):
        words = [f"{edge:.{digits}g}" for edge in edges]
        if len(set(words)) == len(words):
            break
    return words


def _scale(tops: np.ndarray, has_zero: bool) -> Scale:
    return tops, int(tops.searchsorted(0)) if has_zero else 0


def _stored(X: Matrix, j: int) -> np.ndarray:
    return X.data[X.indptr[j] : X.indptr[j + 1]] if sp.issparse(X) else X[:, j]


def _codes(values: np.ndarray, scale: Scale) -> np.ndarray:
    tops, origin = scale
    ranks: np.ndarray
    if len(tops) <= FEW_EDGES < len(values):
        ranks = np.zeros(len(values), np.uint8)
        for top in tops[:-1]:
            ranks += values > top
    else:
        ranks = tops[:-1].searchsorted(values)
    codes = ((np.arange(len(tops)) - origin) % len(tops)).astype(float).take(ranks)
    if tops[-1] < np.inf:
        codes[tops.take(ranks) != values] = np.nan
    return codes


def _sparse_codes(X: Matrix, scales: Scales) -> Matrix:
    """Only a column that had no zero in the fit can fill up."""
    X = sp.csc_array(X).astype(float)
    full = {}
    for j, scale in scales.items():
        entries = slice(X.indptr[j], X.indptr[j + 1])
        codes = _codes(np.append(X.data[entries], 0), scale)
        X.data[entries] = codes[:-1]
        if codes[-1] != 0:
            full[j] = np.full(X.shape[0], codes[-1])
            full[j][X.indices[entries]], X.data[entries] = codes[:-1], 0
    if full:
        rows, columns = np.meshgrid(np.arange(X.shape[0]), list(full))
        X = X + sp.csc_array(
            (np.ravel(list(full.values())), (rows.ravel(), columns.ravel())), X.shape
        )
    return to_matrix(X)
