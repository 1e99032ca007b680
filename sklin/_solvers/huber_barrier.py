"""A primal-dual interior-point method for Huber regression, which lets the scale reach zero.

With κ = ε σ and weights that add up to one, the objective over 2ε is

    Σ w max(a r − κ a² / 2 for |a| ≤ 1) + κ / (2 ε²) + λ ‖β‖² / 2.

So it is median regression, as in `interior_point`, where each row's pull a takes κ a off its
residual. κ acts as one more coefficient, whose column is the pulls, and it pairs with the room
that they leave under Σ w a² ≤ 1 / ε².
"""

import numpy as np

from sklin._design.design import Design
from sklin._solvers.interior_point import SIDES, factorise, step_length
from sklin._solvers.inverses import Cholesky
from sklin._threads import checkpoint


def solve_barrier(
    design: Design, y: np.ndarray, epsilon: float, l2: float, tol: float, max_iter: int
) -> tuple[np.ndarray, float, int, bool]:
    """The slopes and intercept, the scale, the steps taken, and whether they converged.

    A typical y is about one. The penalty is l2 ‖β‖² / 2.
    """
    design.square_norms  # noqa: B018  (checks X)
    barrier = _Barrier(design, y, epsilon, l2 / (2 * epsilon * design.total_weight))
    n_iter = 0
    while not (converged := barrier.is_within(max(tol * tol, 1e-12))) and n_iter < max_iter:
        checkpoint()
        barrier.advance()
        n_iter += 1
    return barrier.theta, barrier.kappa / epsilon, n_iter, converged


class _Barrier:
    def __init__(self, design: Design, y: np.ndarray, epsilon: float, ridge: float) -> None:
        self.storage, self.y, (n, p) = design.storage, y, design.shape
        self.weight = design.weighted(np.ones(n)) / design.total_weight
        self.ridge, self.budget = np.append(np.full(p, ridge), 0), 0.5 / epsilon**2
        self.border = np.full((n, 2), float(design.centred))  # the intercept's column, then κ's
        self.theta, self.residual = np.zeros(p + 1), y
        self.slacks, self.parts = np.ones((2, n)), np.maximum(-SIDES * y, 0) + 0.5
        self.kappa, self.room = 0.5 / self.budget, self.budget
        self.unmet = 1.0  # what the steps have left of the equations' first errors

    @property
    def gap(self) -> float:
        return float(((self.slacks * self.parts) @ self.weight).sum() + self.kappa * self.room)

    def is_within(self, tolerance: float) -> bool:
        objective = self.weight @ self.parts.sum(0) + self.kappa * self.budget
        objective += self.ridge @ self.theta**2 / 2
        return self.gap + self.unmet <= max(tolerance * min(objective, 1), 1e-15)

    def advance(self) -> None:
        """One step of Mehrotra's predictor and corrector."""
        weight, slacks, parts = self.weight, self.slacks, self.parts
        kappa, room, storage, border = self.kappa, self.room, self.storage, self.border
        border[:, 1] = pull = (slacks[0] - slacks[1]) / 2
        mismatch = self.residual - kappa * pull - parts[1] + parts[0]
        ratios = parts / slacks
        stiffness = ratios[0] + ratios[1] + kappa
        h = weight / stiffness
        gram = storage.gram(h, border)
        gram.flat[:: len(gram) + 1] += np.append(self.ridge, room / kappa)
        solve = factorise(gram) if self.ridge[0] else Cholesky(gram, len(gram) - 2).solve
        surplus = room - self.budget - weight @ pull**2 / 2

        def direction(aims: np.ndarray, room_aim: float) -> tuple[np.ndarray, ...]:
            drive = mismatch + aims[0] - aims[1]
            force = h * drive + weight * pull
            right = np.append(storage.transposed_times(force[:, None]), force @ border)
            right[:-1] -= self.ridge * self.theta
            right[-1] += surplus + room_aim
            change = solve(right)
            fitted = storage.times(change[:-2, None])[:, 0] + border[:, 0] * change[-2]
            slack_change = SIDES * ((drive - fitted - pull * change[-1]) / stiffness)
            pair = np.array([change[-1], room_aim - room / kappa * change[-1]])
            return change[:-1], fitted, slack_change, aims - ratios * slack_change, pair

        def reach(slack_change: np.ndarray, part_change: np.ndarray, pair: np.ndarray) -> float:
            rows = min((slack_change / slacks).min(), (part_change / parts).min())
            return step_length(min(rows, pair[0] / kappa, pair[1] / room))

        _, _, slack_change, part_change, pair = direction(-parts, -room)
        target = self.gap / 3 * max(1 - reach(slack_change, part_change, pair), 0.03) ** 2
        change, fitted, slack_change, part_change, pair = direction(
            (target - slack_change * part_change) / slacks - parts,
            (target - pair[0] * pair[1]) / kappa - room,
        )
        length = 0.995 * reach(slack_change, part_change, pair)
        slacks += length * slack_change
        parts += length * part_change
        self.theta += length * change
        self.residual = self.residual - length * fitted
        self.kappa, self.room = kappa + length * pair[0], room + length * pair[1]
        # The equations are quadratic in the step, so even a whole one leaves errors in them.
        curvature = abs(pair[0]) * (weight @ np.abs(slack_change[0]))
        curvature += self.kappa * (weight @ slack_change[0] ** 2) / 2
        self.unmet = (1 - length) * self.unmet + length**2 * curvature
