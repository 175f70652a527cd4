"""A user's own cost, in plain NumPy."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from adaptnet.agents.dice import Dice


class Cost:
    """A cost over real vectors, given by its stochastic gradient.

    `minimiser` is the point that errors are measured from. If it is None it is estimated from the gradient,
    as the Hessians and the gradient noise always are.
    """

    dim: int
    minimiser: Any = None

    def gradient(self, agent: Dice, w: np.ndarray) -> np.ndarray:
        """On fresh data, at w of shape (agent, dim, trial).

        Draw the data with `agent.normal(count)` and `agent.uniform(count)`, which give (agent, count, trial).
        `agent.id` is each agent's position, shaped (agent, 1, 1).
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method gradient(self, agent, w).")


@dataclass(frozen=True)
class CustomCosts:
    cost: Cost
    dtype = np.dtype(float)

    @property
    def dim(self) -> int:
        return self.cost.dim

    def take(self, agents: np.ndarray) -> Self:
        return self

    def stream(self, seed: int, agents: np.ndarray, trials: range) -> "CustomStream":
        return CustomStream(self.cost, Dice(seed, agents, trials))


@dataclass
class CustomStream:
    cost: Cost
    dice: Dice

    @property
    def sample(self) -> Self:
        return self

    def draw(self, round: int, stream: int) -> None:
        self.dice.seek(round, stream)

    def gradient(self, w: np.ndarray, out: np.ndarray) -> None:
        self.dice.calls = 0  # every strategy sees the same data
        gradient = self.cost.gradient(self.dice, w)
        if np.shape(gradient) != w.shape:
            raise ValueError(
                f"{type(self.cost).__name__}.gradient gave shape {np.shape(gradient)} for w of {w.shape}"
            )
        np.copyto(out, gradient)
