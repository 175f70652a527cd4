"""The links of a whole network as an `agent`, for the analysis. Every message arrives, and sums keep no order."""

import numpy as np

from adaptnet.agents.strategies.base_agent import BaseAgent
from adaptnet.agents.strategies.protocol import Matrix


class NetworkAgent(BaseAgent):
    """A subclass adds the gradient."""

    def __init__(self, matrices: dict[str, Matrix], mu: np.ndarray) -> None:
        """The matrices are compressed by column."""
        self.matrices = matrices
        self.step_size = mu[:, None, None]

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        return (self.matrices[weights].T @ x.reshape(len(x), -1)).reshape(x.shape)

    def neighbours(
        self, x: np.ndarray, weights: str = "A", bytes: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        senders = self.matrices[weights].indices
        return x[senders], np.ones((len(senders), 1, 1), bool)

    def link_weights(self, weights: str = "A") -> np.ndarray:
        return self.matrices[weights].data[:, None, None]

    def diagonal(self, weights: str) -> np.ndarray:
        """A number for each agent, which the theory keeps among the matrices."""
        return self.matrices[weights].diagonal()[:, None, None]

    def to_links(self, x: np.ndarray, weights: str = "A") -> np.ndarray:
        return np.repeat(x, np.diff(self.matrices[weights].indptr), axis=0)

    def sum_links(self, y: np.ndarray, weights: str = "A") -> np.ndarray:
        return np.add.reduceat(1.0 * y, self.matrices[weights].indptr[:-1])
