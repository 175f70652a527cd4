"""The straight line that best fits an updated gradient, over points that scatter as the iterates do.

This is statistical linearisation. Each agent is sampled on its own, so the network plays no part.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from adaptnet.agents.costs.modes import adjoint, spend_on_blocks
from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.kernels.draws import OFFLINE
from adaptnet.agents.strategies.base_agent import BaseAgent
from adaptnet.agents.strategies.protocol import Agent, Array, State, Strategy
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.strategies.updates import Update
from adaptnet.budget import PER_CALL, PER_ENTRY, spend

NUMBERS = 2_000_000  # in all the samples of a fit, unless an agent would have too few
FEWEST_SAMPLES = 1000
BATCH = 100_000  # numbers
SETTLING_COLUMNS = (4, 16)  # in which an update's state settles: the fewest, and the most
PASSES = 8  # of NumPy over the numbers, in a gradient


class Fit(NamedTuple):
    """Near its point p, an agent's gradient is mean + H (w - p) + noise of covariance S."""

    halves: np.ndarray  # (2, agent, dim, dim): H, from each half of the samples
    mean: np.ndarray  # (agent, dim)
    S: np.ndarray
    at_rest: np.ndarray  # (agent,): the trace of S, if w stays at p
    samples: int
    state_scatter: float  # the variance of the updates' state, over its squared mean

    @property
    def H(self) -> np.ndarray:
        return self.halves.mean(0)

    @property
    def noise(self) -> np.ndarray:
        return np.einsum("kii->k", self.S).real


class OwnData(BaseAgent):
    """An `agent` that has data and no links."""

    def __init__(self, cost: AgentCosts, mu: np.ndarray, columns: int) -> None:
        still = replace(cost, motion=None) if cost.motion else cost  # type: ignore[type-var]
        self.stream = still.stream(0, np.arange(len(mu)), range(columns))
        self.step_size = mu[:, None, None]
        self.id = np.arange(len(mu))[:, None, None]

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        out = np.empty_like(w)
        self.stream.sample.gradient(w, out)
        return out

    def data(self, sample: int = 0) -> tuple[np.ndarray, np.ndarray]:
        return self.stream.sample.u[0], self.stream.sample.d[0, :, None]


class Gradient(Strategy):
    """Its "next iterate" is the gradient, after any updates."""

    def step(self, agent: Agent, w: Array) -> State:
        return dict(w=agent.gradient(w))


@dataclass
class Sampler:
    cost: AgentCosts
    mu: np.ndarray
    updates: tuple[Update, ...]
    point: np.ndarray  # (agent, dim)
    root: np.ndarray  # (agent, dim, dim): a square root of the covariance of the scatter

    def __post_init__(self) -> None:
        self.recursion = Recursion(Gradient(), self.updates)
        self.rng = np.random.default_rng(0)  # every fit has the same draws, so that they can converge
        self.draws = 0

    def fit(self) -> Fit:
        agents, dim = self.point.shape
        spend_on_blocks(4 * agents * dim**2)
        numbers = max(value.size for value in self._first_state(1).values())  # in a column
        few = int(np.clip(BATCH // numbers, *SETTLING_COLUMNS))
        state = self._settled_state(few, numbers)
        state_scatter = max(map(_scatter, state.values()), default=0.0)
        copies = max(1, BATCH // (numbers * few))
        columns = copies * few
        batches = 2 * math.ceil(max(FEWEST_SAMPLES, NUMBERS / numbers) / (2 * columns))
        spend(3 * batches * (PASSES * PER_ENTRY * numbers * columns + PER_CALL))
        state = {name: np.tile(value, copies) for name, value in state.items()}
        agent = OwnData(self.cost, self.mu, columns)
        slopes, scatters = np.zeros((2, 2, agents, dim, dim), self.cost.dtype)
        second = np.zeros_like(slopes[0])
        first, first_at_rest = np.zeros((2, agents, dim), self.cost.dtype)
        second_at_rest = np.zeros(agents)
        for batch in range(batches):
            offset = self._draw(agent, columns)
            # On the same data, so that the noise drops out of the difference.
            at_rest, _ = self._gradient(agent, 0 * offset, state)
            behind, _ = self._gradient(agent, -offset, state)
            ahead, state = self._gradient(agent, offset, state)
            slopes[batch % 2] += (ahead - behind) / 2 @ adjoint(offset)
            scatters[batch % 2] += offset @ adjoint(offset)
            first += (ahead + behind).sum(-1) / 2
            second += (ahead @ adjoint(ahead) + behind @ adjoint(behind)) / 2
            first_at_rest += at_rest.sum(-1)
            second_at_rest += np.sum(abs(at_rest) ** 2, axis=(1, 2))
        samples = batches * columns
        mean = first / samples
        halves = slopes @ np.linalg.inv(scatters)
        explained = slopes.sum(0) @ np.linalg.inv(scatters.sum(0)) @ adjoint(slopes.sum(0))
        S = (second - explained) / samples - mean[..., None] * mean[:, None].conj()
        noise_at_rest = second_at_rest / samples - np.sum(abs(first_at_rest / samples) ** 2, axis=1)
        return Fit(halves, mean, S, np.maximum(noise_at_rest, 0), samples, state_scatter)

    def _first_state(self, columns: int) -> State:
        return self.recursion.init(None, self.point[..., None].repeat(columns, -1))

    def _settled_state(self, columns: int, numbers: int) -> State:
        """That of the updates."""
        agent = OwnData(self.cost, self.mu, columns)
        state = self._first_state(columns)
        del state["w"]
        rounds = max((update.settling_rounds() for update in self.updates), default=0)
        spend(rounds * (PASSES * PER_ENTRY * numbers * columns + PER_CALL))
        for _ in range(math.ceil(rounds)):
            _, state = self._gradient(agent, self._draw(agent, columns), state)
        return state

    def _draw(self, agent: OwnData, columns: int) -> np.ndarray:
        """Fresh data. Gives fresh offsets from the point."""
        agent.stream.draw(self.draws, OFFLINE)
        self.draws += 1
        parts = self.cost.dtype.itemsize // 8
        white = self.rng.standard_normal((*self.point.shape, columns * parts)).view(self.cost.dtype)
        return self.root @ white / math.sqrt(parts)

    def _gradient(self, agent: OwnData, offset: np.ndarray, state: State) -> tuple[np.ndarray, State]:
        after = self.recursion.step(agent, w=self.point[..., None] + offset, **state)
        return after.pop("w"), after


def _scatter(value: np.ndarray) -> float:
    return float(value.var(-1, ddof=1).sum() / np.sum(abs(value.mean(-1)) ** 2))
