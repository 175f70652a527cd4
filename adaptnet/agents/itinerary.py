"""What a strategy asks of its agent in a round, found by rehearsing one step.

Every round makes the same calls in the same order. So the messages can be planned, counted and timed
before the run, whatever the placement.
"""

import copy
from typing import NamedTuple

import numpy as np

from adaptnet.agents.strategy import Strategy
from adaptnet.errors import InputError

SAME_EXCHANGES = "A step must make the same exchanges in every round. Take any local steps within one round."


class Call(NamedTuple):
    weights: str = ""  # the matrix of an exchange; empty for a gradient
    numbers: int = 0  # real numbers in a message
    bytes: int = 0  # what they take on the link
    per_link: bool = False  # whether the step looks at each message


class Rehearsal:
    """An `agent` that notes what it is asked, and answers from each agent's own values and made-up data.

    Each agent has two links: to itself, and to an imaginary neighbour.
    """

    def __init__(self, agents: range = range(1), trials: range = range(1)) -> None:
        self.agents, self.trials, self.round = agents, trials, 0
        self.mu = 0.011 + 0.001 * np.array(agents)[:, None, None]
        self.calls: list[Call] = []

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        if not 0 <= sample < 1024:
            raise ValueError(f"sample = {sample}: a round has the samples 0 to 1023")
        self.calls.append(Call())
        return w + self.normal(w.shape[1])

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        size = x[0, :, 0].nbytes
        self.calls.append(Call(weights, size // 8, size if bytes is None else bytes))
        return 0.9 * x

    def neighbours(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = np.stack([x, self.combine(x)], axis=1).reshape(-1, *x.shape[1:])
        self.calls[-1] = self.calls[-1]._replace(per_link=True)
        return values, np.ones_like(values[:, :1], bool)

    def to_links(self, x: np.ndarray) -> np.ndarray:
        return np.repeat(x, 2, axis=0)

    def sum_links(self, y: np.ndarray) -> np.ndarray:
        return y[::2] + y[1::2]

    def squared_norm(self, x: np.ndarray) -> np.ndarray:
        return np.sum(abs(x) ** 2, axis=1, keepdims=True)

    def uniform(self, count: int) -> np.ndarray:
        agent, index, trial = np.ix_(self.agents, range(count), self.trials)
        return np.sin(1 + 3.1 * agent + 1.7 * index + 5.3 * trial + self.round) ** 2

    def normal(self, count: int) -> np.ndarray:
        return 4 * self.uniform(count) - 2


def itinerary(strategy: Strategy, dim: int, dtype: np.dtype) -> list[Call]:
    strategy, starter = copy.deepcopy(strategy), Rehearsal()
    state = strategy.init(starter, np.zeros((1, dim, 1), dtype))
    if any(call.weights for call in starter.calls):
        raise InputError(f"{strategy.name}.init sends a message. Exchange only in step.")
    agent, again = Rehearsal(), Rehearsal()
    again.round = 1
    with np.errstate(all="ignore"):
        strategy.step(again, **strategy.step(agent, **state))
    if [call for call in agent.calls if call.weights] != [call for call in again.calls if call.weights]:
        raise InputError(f"{strategy.name}: {SAME_EXCHANGES}")
    if len(agent.calls) - agent.calls.count(Call()) > 256:
        raise InputError(f"{strategy.name} makes over 256 exchanges in a round. Make fewer.")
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
