"""What a strategy asks of its agent in a round, found by tracing its step on made-up numbers.

Every round makes the same calls in the same order. So the messages can be planned, counted and timed
before the run, whatever the placement.
"""

import copy
from typing import NamedTuple

import numpy as np

from adaptnet.agents.strategies.protocol import Strategy
from adaptnet.errors import InputError

LINKS = 2  # of each traced agent, so that a link array cannot be taken for an array of the agents
MOST_EXCHANGES = 256  # each has its own random streams
SAME_EXCHANGES = "A step must make the same exchanges in every round. Take any local steps within one round."


class Call(NamedTuple):
    weights: str = ""  # the matrix of an exchange; empty for a gradient
    numbers: int = 0  # real numbers in a message
    bytes: int = 0  # what they take on the link
    per_link: bool = False  # whether the step looks at each message


class Schedule(NamedTuple):
    calls: list[Call]  # of one round, in order
    link_variables: frozenset[str] = frozenset()  # the entries of its state that have a row for each link

    @property
    def exchanges(self) -> list[Call]:
        return [call for call in self.calls if call.weights]

    @property
    def hears_each_link(self) -> bool:
        return any(call.per_link for call in self.calls)


class Channel(NamedTuple):
    """One exchange of a round, numbered among those of all the strategies."""

    weights: str
    number: int


class TracingAgent:
    """An `agent` that notes what it is asked, and answers from each agent's own values and made-up data.

    Each agent has two links: to itself, and to an imaginary neighbour.
    """

    def __init__(self, agents: range = range(1), trials: range = range(1)) -> None:
        self.agents = agents
        self.trials = trials
        self.round = 0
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
        return np.repeat(x, LINKS, axis=0)

    def sum_links(self, y: np.ndarray) -> np.ndarray:
        return y[::2] + y[1::2]

    def squared_norm(self, x: np.ndarray) -> np.ndarray:
        return np.sum(abs(x) ** 2, axis=1, keepdims=True)

    def uniform(self, count: int) -> np.ndarray:
        agent, index, trial = np.ix_(self.agents, range(count), self.trials)
        return np.sin(1 + 3.1 * agent + 1.7 * index + 5.3 * trial + self.round) ** 2

    def normal(self, count: int) -> np.ndarray:
        return 4 * self.uniform(count) - 2


def schedule_of(strategy: Strategy, dim: int, dtype: np.dtype) -> Schedule:
    """From the first two rounds of one agent."""
    strategy = copy.deepcopy(strategy)
    starting = TracingAgent()
    state = strategy.init(starting, np.zeros((1, dim, 1), dtype))
    if Schedule(starting.calls).exchanges:
        raise InputError(f"{strategy.name}.init sends a message. Exchange only in step.")
    first, second = TracingAgent(), TracingAgent()
    second.round = 1
    with np.errstate(all="ignore"):
        state = strategy.step(first, **state)
        state = strategy.step(second, **state)
    link_variables = frozenset(name for name, value in state.items() if np.shape(value)[:1] == (LINKS,))
    schedule = Schedule(first.calls, link_variables)
    if schedule.exchanges != Schedule(second.calls).exchanges:
        raise InputError(f"{strategy.name}: {SAME_EXCHANGES}")
    if len(schedule.exchanges) > MOST_EXCHANGES:
        raise InputError(f"{strategy.name} makes over {MOST_EXCHANGES} exchanges in a round. Make fewer.")
    return schedule


class Channels:
    """Numbers a step's exchanges as it makes them, and holds it to its schedule."""

    def __init__(self, planned: list[Channel]) -> None:
        self.planned = planned
        self.made = 0

    def next(self, weights: str) -> int:
        if self.made == len(self.planned) or self.planned[self.made].weights != weights:
            raise RuntimeError(SAME_EXCHANGES)
        self.made += 1
        return self.planned[self.made - 1].number

    def end_round(self) -> None:
        if self.made != len(self.planned):
            raise RuntimeError(SAME_EXCHANGES)
        self.made = 0
