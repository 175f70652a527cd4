"""What a run asks of a cost. None of it needs the theory."""

from collections.abc import Callable
from typing import Any, Protocol, Self

import numpy as np

Risk = Callable[[np.ndarray], np.ndarray]  # from iterates (agent, dim, trial) to (agent, trial)


class AgentCosts(Protocol):
    """The costs J_k of some agents, with the data behind them.

    Weights q pick out the cost J = sum_k q_k J_k / sum_k q_k. With None for q, each agent has its own J_k.
    """

    @property
    def dim(self) -> int: ...

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def shares_minimiser(self) -> bool:
        """Whether one point minimises every J_k."""

    @property
    def risk_spacing(self) -> int:
        """How many rounds apart to measure an excess risk that is unusually costly. Otherwise 0."""

    def minimiser(self, q: np.ndarray | None) -> np.ndarray | None:
        """As (agent or 1, dim). Of several, the one that descent from zero finds. None if none is found."""

    def excess_risk(self, q: np.ndarray | None, w_star: np.ndarray) -> Risk | float:
        """J(w) - J(w*), or its ratio to |w - w*|^2 if that is constant. NaN if it is out of reach."""

    def take(self, agents: np.ndarray) -> Self:
        """What these agents, and no others, know."""

    def stream(self, seed: int, agents: np.ndarray, trials: range) -> Any:
        """Their data: `draw(round, stream)` makes a round's, and `sample.gradient(w, out)` uses them."""


def pooled(values: np.ndarray, q: np.ndarray | None) -> np.ndarray:
    """The weighted mean along the agents, which stay as an axis of length one. Without q, the values."""
    return values if q is None else np.einsum("k,k...->...", q / q.sum(), values)[None]


def weighted_error(
    w_star: np.ndarray, scale: np.ndarray, shape: np.ndarray | None, w: np.ndarray
) -> np.ndarray:
    """scale (w - w*)^H shape (w - w*), from (agent, dim, trial) to (agent, trial)."""
    error = w - w_star[..., None]
    shaped = error if shape is None else shape @ error
    return scale[:, None] * np.einsum("kmt,kmt->kt", error.conj(), shaped).real
