"""The singular value decomposition of a design, in the user's units and accurate in any.

It serves every solver that tries many ridge penalties, and every problem too ill-conditioned for
Cholesky. The rank is decided on scaled columns. A Gram matrix yields the decomposition when its
eigenvalues show that it can; otherwise an orthogonal factorisation does.
"""

import warnings
from functools import cached_property

import numpy as np
import scipy.linalg
from scipy.linalg.lapack import dgejsv

from sklin._design.squares import Squares

EPSILON = float(np.finfo(float).eps)
# A Gram matrix resolves the eigenvalues above this fraction of its largest, to about nine digits.
RESOLVED = 1e-7
# Relative singular values above this are never taken for rounding noise, unless the user asks.
USUAL_CUTOFF = 1e-6
# Columns whose norms lie within this ratio are left unscaled, which saves a second decomposition.
ALIKE = 30
# The values of a wide sparse X that an orthogonal factorisation may hold densely.
DENSE_ALLOWANCE = 2**23


class Spectrum:
    """√W A = U diag(values) Vᵀ, with as many falling `values` as A has rank.

    `projected` is Uᵀ√W b. One of U and V is held, and products with the other go through A.
    `error` estimates the relative error of either.
    """

    def __init__(
        self,
        problem: Squares,
        values: np.ndarray,
        projected: np.ndarray,
        error: float,
        *,
        left: np.ndarray | None = None,
        right: np.ndarray | None = None,
    ) -> None:
        self.problem, self.values, self.projected, self.error = problem, values, projected, error
        self.left, self.right = left, right

    def combine(self, z: np.ndarray) -> np.ndarray:
        """Vz, for a rank × m matrix."""
        if self.right is not None:
            return self.right @ z
        assert self.left is not None
        dual = self.left @ (z / self.values[:, None])
        coef = self.problem.design.rmatvec(self.problem.roots * dual)
        coef[self.problem.square_norms == 0] = 0
        return coef

    def vectors(self) -> np.ndarray:
        """V."""
        if self.right is not None:
            return self.right
        rank = len(self.values)
        return self.combine(np.eye(rank)) if rank else np.zeros((self.problem.design.shape[1], 0))

    def left_rows(self, rows: slice) -> np.ndarray:
        """These rows of U."""
        if self.left is not None:
            return self.left[rows]
        if not len(self.values):
            return np.zeros((rows.stop - rows.start, 0))
        return self.problem.rooted_product(self._whitening, rows)

    def ridge(self, l2: np.ndarray | float) -> np.ndarray:
        """The p × k solution for one penalty, or for one a target. It has the least norm."""
        values = self.values[:, None]
        return self.combine(self.projected / (values + l2 / values))

    @cached_property
    def least_squares(self) -> np.ndarray:
        """For each target, the residual sum of squares without a penalty."""
        total = self.problem.target_squares
        rest = total - np.einsum("rt,rt->t", self.projected, self.projected)
        if (rest > 1e4 * self.error * total).all():
            return rest
        return self.problem.rooted_norms(self.ridge(0), less_targets=True)

    @cached_property
    def _whitening(self) -> np.ndarray:
        return np.ascontiguousarray(self.vectors() / self.values)


def decompose(problem: Squares, cutoff: float = USUAL_CUTOFF, orthogonal: bool = False) -> Spectrum:
    """The spectrum of a problem. `orthogonal` rules out Gram matrices.

    A direction whose relative singular value on scaled columns is below `cutoff` is dropped if
    rounding could explain it. A cutoff above the usual one drops it in any case.
    """
    if problem.is_tall:
        scales = _column_scales(problem.moments.square_norms, cutoff)
        spectrum = None if orthogonal else _from_gram(problem, scales, cutoff)
        return spectrum or _from_rows(problem, *problem.triangle(), scales, cutoff)
    if not (orthogonal or cutoff > USUAL_CUTOFF) or not fits_densely(problem):
        spectrum = _from_row_gram(problem)
        if spectrum is not None:
            return spectrum
    rows, targets = problem.rooted_rows(slice(None)), problem.roots * problem.y
    return _from_rows(problem, rows, targets, _column_scales(problem.square_norms, cutoff), cutoff)


def fits_densely(problem: Squares) -> bool:
    """Whether a wide X may be held as a dense array."""
    n, p = problem.design.shape
    return n * p <= max(DENSE_ALLOWANCE, 4 * problem.design.storage.entries)


def _column_scales(square_norms: np.ndarray, cutoff: float) -> np.ndarray:
    """What to divide each column by: infinity for a constant one, which takes no part."""
    norms = np.sqrt(square_norms)
    largest, varies = norms.max(), norms > 0
    if cutoff <= USUAL_CUTOFF and (norms[varies] * ALIKE >= largest).all():
        norms[:] = largest
    return np.where(varies, norms, np.inf)


def _from_gram(problem: Squares, scales: np.ndarray, cutoff: float) -> Spectrum | None:
    """Succeeds if each eigenvalue is either resolved or, by a pass over X, seen to be zero."""
    moments, live = problem.moments, np.flatnonzero(scales < np.inf)
    gram = moments.gram if len(live) == len(scales) else moments.gram[np.ix_(live, live)]
    squares, vectors = _falling_eigenpairs(gram / scales[live] / scales[live, None])
    largest = squares.max(initial=0)
    rank = int(np.count_nonzero(squares > max(RESOLVED, cutoff**2) * largest))
    values = np.sqrt(squares[:rank])
    condition = values[0] / values[-1] if rank else 1
    if rank < len(live) and cutoff**2 < RESOLVED:
        null = np.zeros((len(scales), len(live) - rank))
        null[live] = vectors[:, rank:] / scales[live, None]
        noise = condition * _arithmetic_noise(problem)
        if squares[rank] > 1e-12 * largest or problem.rooted_norms(null).max() > noise**2 * largest:
            return None
    correlation = moments.correlation[live] / scales[live, None]
    projected = vectors[:, :rank].T @ correlation / values[:, None]
    return _unscale(problem, values, vectors, projected, scales, 32 * EPSILON * condition**2)


def _from_rows(
    problem: Squares, rows: np.ndarray, targets: np.ndarray, scales: np.ndarray, cutoff: float
) -> Spectrum:
    """From any `rows` and `targets` with the same sums of products as √W A and √W b."""
    live = np.flatnonzero(scales < np.inf)
    left, values, vectors = _svd(rows[:, live] / scales[live])
    # A value is rounded in proportion to its own size, not to its distance from the mean.
    offsets = problem.x_mean[live] * np.sqrt(problem.design.total_weight)
    sizes = np.hypot(np.sqrt(problem.square_norms[live]), offsets) / scales[live]
    data_noise = 2 * problem.epsilon * np.linalg.norm(vectors * sizes[:, None], axis=0)
    largest = values.max(initial=0)
    floor = cutoff * largest if cutoff > USUAL_CUTOFF else np.minimum(cutoff * largest, data_noise)
    kept = values > np.maximum(floor, _arithmetic_noise(problem) * largest)
    kept[problem.largest_rank :] = False
    values, vectors = values[kept], vectors[:, np.argsort(~kept, kind="stable")]
    error = 32 * EPSILON * (largest / values[-1] if len(values) else 1)
    return _unscale(problem, values, vectors, left[:, kept].T @ targets, scales, error)


def _from_row_gram(problem: Squares) -> Spectrum | None:
    """As `_from_gram`, for a wide problem. A zero eigenvalue means rows that depend on others."""
    gram, roots = problem.row_gram, problem.roots
    live = np.flatnonzero(roots)
    squares, vectors = _falling_eigenpairs(gram[np.ix_(live, live)])
    left = np.zeros((len(gram), len(live)))
    left[live] = vectors
    rank = min(problem.largest_rank, int(np.count_nonzero(squares > RESOLVED * squares[0])))
    if rank < problem.largest_rank and not _rows_cancel(problem, left[:, rank:]):
        if fits_densely(problem):
            return None
        warnings.warn(
            "This wide sparse X is ill-conditioned, so the fit may be inaccurate. Bring its "
            "columns to a common scale.",
            scipy.linalg.LinAlgWarning,
            stacklevel=2,
        )
        floor = len(live) * EPSILON * squares[0]
        rank = min(problem.largest_rank, int(np.count_nonzero(squares > floor)))
    left, values = np.ascontiguousarray(left[:, :rank]), np.sqrt(squares[:rank])
    error = 32 * EPSILON * (squares[0] / squares[rank - 1] if rank else 1)
    return Spectrum(problem, values, left.T @ (roots * problem.y), error, left=left)


def _rows_cancel(problem: Squares, mixes: np.ndarray) -> bool:
    """Whether these mixes of the rows of √W A vanish in every column, by one random probe."""
    probe = mixes @ np.random.default_rng(0).standard_normal(mixes.shape[1])
    mixed = problem.design.rmatvec(problem.roots[:, 0] * probe / np.linalg.norm(probe))
    norms = np.sqrt(problem.square_norms)
    return bool((np.abs(mixed) <= 1e-11 * norms)[norms > 0].all())


def _unscale(
    problem: Squares,
    values: np.ndarray,
    vectors: np.ndarray,
    projected: np.ndarray,
    scales: np.ndarray,
    error: float,
) -> Spectrum:
    """Turn the decomposition of the scaled columns, null vectors last, into that of A itself."""
    live = np.flatnonzero(scales < np.inf)
    rank, units = len(values), scales[live]
    right = np.zeros((len(scales), rank))
    if not rank or units.min() == units.max():
        right[live] = vectors[:, :rank]
        return Spectrum(problem, values * units[:1], projected, error, right=right)
    root = values[:, None] * vectors[:, :rank].T * units
    basis = None
    if rank < len(live) == vectors.shape[1]:
        basis = _row_space(vectors[:, rank:], units, min(error, 1e-8))
        root = root @ basis
    spread = units.max() / units.min()
    left, values, vectors = _jacobi_svd(root) if spread > 1e3 else _svd(root)
    right[live] = vectors if basis is None else basis @ vectors
    return Spectrum(problem, values, left.T @ projected, error * min(spread, 100), right=right)


def _row_space(null: np.ndarray, units: np.ndarray, noise: float) -> np.ndarray:
    """An orthonormal basis, in the user's units, for all that is orthogonal to the null space.

    Unscaling would magnify the rounding noise on columns that take no part in a dependency. In
    echelon form each null vector is one dependency, so its noise can be told apart and cleared.
    """
    count = null.shape[1]
    order = scipy.linalg.qr(null.T, mode="r", pivoting=True)[1]
    echelon = scipy.linalg.solve(null[order[:count]].T, null[order].T).T
    echelon[np.abs(echelon) < noise] = 0
    return scipy.linalg.qr(echelon / units[order, None])[0][order.argsort(), count:]


def _arithmetic_noise(problem: Squares) -> float:
    return 8 * EPSILON * max(problem.design.shape) ** 0.5


def _falling_eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], np.ascontiguousarray(vectors[:, ::-1])


def _svd(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """U, the values and V. LAPACK is quicker on the transpose of a wide matrix."""
    right, values, left = np.linalg.svd(matrix.T, full_matrices=False)
    return left.T, values, right


def _jacobi_svd(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `_svd`, for a matrix no taller than wide, and as accurate whatever its columns' scales
    (Drmač and Veselić, 2008)."""
    wide = len(matrix) < matrix.shape[1]
    values, u, v, work, _, failed = dgejsv(matrix.T if wide else matrix, joba=2, jobr=0, jobp=0)
    if failed:
        raise np.linalg.LinAlgError("The singular value decomposition of X did not converge.")
    left, right = (v, u) if wide else (u, v)
    return left, values * (work[0] / work[1]), right
