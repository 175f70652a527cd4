"""What one agent is told, for a user who writes the agent itself."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.kernels.draws import DATA
from adaptnet.errors import InputError, require


@dataclass(repr=False, eq=False)
class AgentSetup:
    """An agent's neighbours, weights and data, and nothing of the others'. Agents go by their positions, from 0."""

    id: int
    senders: list[int]  # the other agents that it hears
    receivers: list[int]  # those that hear it
    weights: dict[int, float]  # for each sender, and for itself
    mu: float
    initial: np.ndarray
    _cost: AgentCosts
    _seed: int
    _trial: int

    def __post_init__(self) -> None:
        self._rewind()
        self.gradient(self.initial, 0)  # loads the kernels, so that no round waits for them

    def gradient(self, w: np.ndarray, round: int) -> np.ndarray:
        """The gradient at w of the loss on this round's data. Rounds count from 0."""
        require(np.shape(w) == self.initial.shape, "w", w, f"Give a vector of {len(self.initial)} numbers.")
        at = np.array(w, self._cost.dtype)[None, :, None]
        gradient = np.empty_like(at)
        self._sample(round).gradient(at, gradient)
        return gradient.ravel()

    def data(self, round: int) -> tuple[np.ndarray, Any]:
        """This round's row u, and its target d."""
        if why := self._cost.cannot_give("rows"):
            raise InputError(f"data gives one row and its target, but {why}. Use gradient.")
        sample = self._sample(round)
        return sample.u[0].ravel().copy(), sample.d[0].item()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return AgentSetup, tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        weights = ", ".join(f"{sender}: {weight:.3g}" for sender, weight in self.weights.items())
        links = f"senders={self.senders}, receivers={self.receivers}"
        return f"AgentSetup(id={self.id}, {links}, weights={{{weights}}}, mu={self.mu:g})"

    def _rewind(self) -> None:
        self._stream = self._cost.stream(self._seed, np.array([self.id]), range(self._trial, self._trial + 1))
        self._drawn = -1

    def _sample(self, round: int) -> Any:
        """Some data depend on the rounds before them, so none is skipped."""
        require(isinstance(round, int | np.integer) and round >= 0, "round", round, "Give 0 or more.")
        if round < self._drawn:
            self._rewind()
        while self._drawn < round:
            self._drawn += 1
            self._stream.draw(self._drawn, DATA)
        return self._stream.sample
