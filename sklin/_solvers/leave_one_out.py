"""Ridge regression's exact leave-one-out residuals, for many penalties from one spectrum.

Leaving out row i turns its residual r into r / (1 − h), where h is its leverage. Both r and 1 − h
are summed as their values without a penalty plus what the penalty adds. A row that the unpenalised
fit interpolates has zero for both, so at tiny penalties nothing cancels.
"""

import numpy as np

from sklin._design.design import store
from sklin._solvers.spectrum import Spectrum
from sklin._threads import map_ranges


def leave_one_out(spectrum: Spectrum, l2: np.ndarray) -> np.ndarray:
    """The residual of each row under the fit to all others, as n × k × len(l2)."""
    problem, design = spectrum.problem, spectrum.problem.design
    (n, k), rank, roots = problem.y.shape, len(spectrum.values), problem.roots
    # The share of each direction that each penalty leaves unfitted, and so of the targets.
    unfitted = l2 / (spectrum.values[:, None] ** 2 + l2)
    unfitted_targets = spectrum.projected[:, :, None] * unfitted[:, None]
    for_residuals = np.hstack([spectrum.projected, unfitted_targets.reshape(rank, k * len(l2))])
    for_residuals = np.ascontiguousarray(for_residuals)
    for_leverages = np.hstack([np.ones((rank, 1)), unfitted])
    interpolates = rank == np.count_nonzero(roots) - design.centred
    out = np.empty((n, k, len(l2)))

    def fill(start: int, stop: int) -> None:
        for rows in problem.row_blocks(start, stop, rank + for_residuals.shape[1]):
            u, root = spectrum.left_rows(rows), roots[rows]
            if not rank:
                fitted, leverages = u @ for_residuals, u @ for_leverages
            else:  # so few vectors are quicker without BLAS
                fitted = store(u).times(for_residuals)
                leverages = store(np.square(u)).times(for_leverages)
            residuals = root * problem.y[rows] - fitted[:, :k]
            slack = 1 - leverages[:, 0] - design.centred * root[:, 0] ** 2 / design.total_weight
            exact = (slack <= min(spectrum.error, 1e-8)) | interpolates
            residuals[exact], slack[exact] = 0, 0
            penalised = residuals[:, :, None] + fitted[:, k:].reshape(len(u), k, -1)
            with np.errstate(divide="ignore", invalid="ignore"):  # rows of no weight come later
                out[rows] = penalised / (root * (slack[:, None] + leverages[:, 1:]))[:, None]

    map_ranges(fill, n, design.storage.entries * (1 + rank / 10))
    if len(absent := np.flatnonzero(roots == 0)):
        for index, strength in enumerate(l2):
            out[absent, :, index] = (problem.y - design.matvec(spectrum.ridge(strength)))[absent]
    return out
