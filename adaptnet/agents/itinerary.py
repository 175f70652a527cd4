"""What a strategy asks of its agent in a round, found by rehearsing one step.

Every round makes the same calls in the same order. So the messages can be planned, counted and timed
before the run, whatever the placement.
"""

import copy
from typing import NamedTuple

import numpy as np

from adaptnet.agents.strategy import Strategy

SAME_EXCHANGES = "A step must make the same exchanges in every round. Take any local steps within one round."


class Call(NamedTuple):
    weights: str = ""  # the matrix of an exchange; empty for a gradient
    numbers: int = 0  # real numbers in a message
    bytes: int = 0  # what they take on the link


class Rehearsal:
    """The `agent` of a network of one, which notes what it is asked."""

    def __init__(self) -> None:
        self.mu = np.full((1, 1, 1), 0.01)
        self.calls: list[Call] = []

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        self.calls.append(Call())
        return w + 1

    def combine(self, x: np.ndarray, weights: str = "A") -> np.ndarray:
        self.calls.append(Call(weights, x.nbytes // 8, x.nbytes))
        return x.copy()


def itinerary(strategy: Strategy, dim: int, dtype: np.dtype) -> list[Call]:
    strategy, agent = copy.deepcopy(strategy), Rehearsal()
    state = strategy.init(Rehearsal(), np.zeros((1, dim, 1), dtype))
    strategy.step(agent, **state)
    return agent.calls


class Channels:
    """Numbers a step's exchanges as it makes them, and holds it to its itinerary."""

    def __init__(self, planned: list[tuple[str, int]]) -> None:
        self.planned, self.made = planned, 0

    def next(self, weights: str) -> int:
        if self.made == len(self.planned) or self.planned[self.made][0] != weights:
            raise RuntimeError(SAME_EXCHANGES)
        self.made += 1
        return self.planned[self.made - 1][1]

    def end_round(self) -> None:
        if self.made != len(self.planned):
            raise RuntimeError(SAME_EXCHANGES)
        self.made = 0
