"""The modes and the gradient noise of agents that sample their own rows."""

from dataclasses import dataclass, replace

import numpy as np

from adaptnet.agents.costs.batch import Batch, dependent_features
from adaptnet.agents.costs.protocol import pooled
from adaptnet.agents.costs.rows import Rows
from adaptnet.analysis.theory.budget import PER_CALL, NoTheory, spend, spend_on
from adaptnet.analysis.theory.modes import (
    Basis,
    Modes,
    basis_of,
    modes_from_moments,
    modes_of,
    spend_on_blocks,
)
from adaptnet.problem import Problem

MOST_NAMED = 3  # rows


@dataclass(frozen=True)
class RowNoise:
    """Under least squares the fourth moments are a finite sum over each agent's rows."""

    cost: Rows
    batches: list[Batch]

    def at(self, w: np.ndarray) -> np.ndarray:
        self._spend()
        points = np.broadcast_to(w[0, ..., 0], (len(self.batches), self.cost.dim))
        noise = [batch.gradient_noise(point) for batch, point in zip(self.batches, points)]
        return np.array(noise)[None] / self.cost.batch

    def growth(self, K: np.ndarray) -> np.ndarray:
        """E[h K h] - E[h] K E[h], for the Hessian h = 2 share x'x of one row."""
        self._spend()
        grown = []
        for batch, share, second in zip(self.batches, self.cost.share, K[0]):
            X, seen = batch.X, batch.X @ second
            R = X.T @ X / len(X)
            fourth = (X.T * np.einsum("ij,ij->i", seen, X)) @ X / len(X)
            grown.append(4 * share**2 * (fourth - R @ second @ R))
        return np.array(grown)[None] / self.cost.batch

    def _spend(self) -> None:
        spend_on(self.cost.X, 4)
        spend(len(self.batches) * (PER_CALL + 4 * self.cost.dim**3))


@modes_of.register
def _rows(cost: Rows, agents: int, q: np.ndarray | None, w_star: np.ndarray) -> Modes:
    spend_on_blocks(agents * cost.dim**2)
    spend_on(cost.X, 4)
    spend(5 * agents * PER_CALL)
    batches = cost.batches(None)
    pairs = list(zip(batches, np.broadcast_to(w_star, (agents, cost.dim))))
    H = np.array([batch.hessian(w) for batch, w in pairs])
    spend_on(pooled(H, q), 5)
    for hessian in pooled(H, q):
        if (involved := dependent_features(hessian)).size:
            raise NoTheory(
                f"The cost is not strongly convex: features {', '.join(map(str, involved[:12] + 1))} (counted "
                "from 1, with the intercept last) depend on each other, or there are too few rows.",
                "Raise cost.rho, or leave one out of data.features.",
            )
    S = np.array([batch.gradient_noise(w) for batch, w in pairs]) / cost.batch
    gradient = np.array([batch.gradient(w) for batch, w in pairs])
    if cost.is_logistic:
        return modes_from_moments(basis_of(H), H, S, gradient, w_star, q)
    # The fourth moments tie the modes together, even where the Hessians commute.
    modes = modes_from_moments(Basis(cost.dim, None, white=False), H, S, gradient, w_star, q)
    return replace(modes, noise=RowNoise(cost, batches))


def overshooting_rows(problem: Problem) -> str:
    """Names the rows on which one step lands further from a fit than it began, if there are any."""
    cost, dataset = problem.cost, problem.dataset
    if not (isinstance(cost, Rows) and dataset) or cost.is_logistic:
        return ""
    steps = np.repeat(problem.mu * cost.share, np.diff(cost.starts)) / cost.batch
    overshoot = 2 * steps * np.einsum("ij,ij->i", cost.X, cost.X) - 1
    if not (count := np.count_nonzero(overshoot > 1)):
        return ""
    named = [
        f"{overshoot[row]:.3g} on row {dataset.row_number(row):,} (by its {dataset.names[abs(cost.X[row]).argmax()]!r})"
        for row in np.argsort(-overshoot)[: min(count, MOST_NAMED)]
    ]
    more = f", and by less on {count - MOST_NAMED:,} more" if count > MOST_NAMED else ""
    return f" One step multiplies the error by {', '.join(named)}{more}. Rows count from 1, below any header."
