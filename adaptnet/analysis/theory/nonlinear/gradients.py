"""The straight line that best fits an updated gradient, over points that scatter as the iterates do.

This is statistical linearisation. Each agent is sampled on its own, so the network plays no part.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from adaptnet.agents.costs.modes import adjoint, spend_on_blocks
from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.kernels.draws import OFFLINE
from adaptnet.agents.strategies.base_agent import BaseAgent
from adaptnet.agents.strategies.protocol import Agent, Array, State, Strategy
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.strategies.updates import Update
from adaptnet.analysis.reference import Reference
from adaptnet.analysis.theory.nonlinear.linear_part import inner_momentum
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
    is_anchored: bool  # whether the mean's sampling error is known, and taken out
    state_scatter: float  # the variance of the updates' state, over its squared mean

    @property
    def H(self) -> np.ndarray:
        return self.halves.mean(0)

    @property
    def noise(self) -> np.ndarray:
        return np.einsum("kii->k", self.S).real


class Means(NamedTuple):
    """Over some samples, of the gradients g and of their offsets x from the point."""

    gx: np.ndarray
    xx: np.ndarray
    g: np.ndarray
    gg: np.ndarray
    at_rest: np.ndarray  # g, where x = 0
    at_rest_squared: np.ndarray
    at_reference: np.ndarray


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
    reference: Reference
    point: np.ndarray  # (agent, dim)
    root: np.ndarray  # (agent, dim, dim): a square root of the covariance of the scatter

    def __post_init__(self) -> None:
        self.recursion = Recursion(Gradient(), self.updates)
        self.rng = np.random.default_rng(0)  # every fit has the same draws, so that they can converge
        self.draws = 0

    def fit(self, most_samples: float = math.inf) -> Fit:
        agents, dim = self.point.shape
        spend_on_blocks(4 * agents * dim**2)
        numbers = max(value.size for value in self._first_state(1).values())  # in a column
        few = int(np.clip(BATCH // numbers, *SETTLING_COLUMNS))
        self.state = self._settled_state(few, numbers)
        momentum = inner_momentum(self.updates)
        gains = [x for name, x in self.state.items() if not any(name == f"{one.name}.v" for one in momentum)]
        state_scatter = max(map(_scatter, gains), default=0.0)
        wanted = min(max(FEWEST_SAMPLES, NUMBERS / numbers), most_samples) / 2  # in each half
        copies = max(1, int(min(BATCH / numbers, wanted)) // few)
        self.state = {name: np.tile(value, copies) for name, value in self.state.items()}
        columns = copies * few
        batches = math.ceil(wanted / columns)
        spend(8 * batches * (PASSES * PER_ENTRY * numbers * columns + PER_CALL))
        agent = OwnData(self.cost, self.mu, columns)
        halves = [_mean_of(self._batch(agent, columns) for _ in range(batches)) for _ in range(2)]
        whole = _mean_of(halves)
        samples = 2 * batches * columns
        explained = whole.gx @ np.linalg.inv(whole.xx) @ adjoint(whole.gx)
        S = whole.gg - explained - whole.g[..., None] * whole.g[:, None].conj()
        error = sampling_error(
            whole.at_reference, np.einsum("kii->ki", S).real / samples, self.reference.weights
        )
        beta = momentum[0].beta if momentum else 0.0  # the line is that of what goes into a momentum
        at_rest = np.maximum(whole.at_rest_squared - np.sum(abs(whole.at_rest) ** 2, axis=1), 0)
        return Fit(
            halves=np.array([half.gx @ np.linalg.inv(half.xx) for half in halves]),
            mean=(1 - beta) * (whole.g if error is None else whole.g - error),
            S=(1 - beta**2) * S,
            at_rest=(1 - beta**2) * at_rest,
            samples=samples,
            is_anchored=error is not None,
            state_scatter=state_scatter,
        )

    def _batch(self, agent: OwnData, columns: int) -> Means:
        """All on the same data, so that the noise drops out of their differences."""
        x = self._draw(agent, columns)
        assert self.reference.point is not None
        at_reference, _ = self._gradient(
            agent, 0 * x + (self.reference.point - self.point)[..., None], self.state
        )
        at_rest, _ = self._gradient(agent, 0 * x, self.state)
        behind, _ = self._gradient(agent, -x, self.state)
        ahead, self.state = self._gradient(agent, x, self.state)
        return Means(
            gx=(ahead - behind) @ adjoint(x) / (2 * columns),
            xx=x @ adjoint(x) / columns,
            g=(ahead + behind).mean(-1) / 2,
            gg=(ahead @ adjoint(ahead) + behind @ adjoint(behind)) / (2 * columns),
            at_rest=at_rest.mean(-1),
            at_rest_squared=np.einsum("kmc,kmc->k", at_rest, at_rest.conj()).real / columns,
            at_reference=at_reference.mean(-1),
        )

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


def _mean_of(parts: Iterable[Means]) -> Means:
    totals: list[Any] = [0] * len(Means._fields)
    count = 0
    for part in parts:
        totals = [total + value for total, value in zip(totals, part)]
        count += 1
    return Means(*(total / count for total in totals))


def sampling_error(mean: np.ndarray, variance: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
    """The mean gradient at the reference, if chance explains it: each agent's, or else the network's.

    It would shift the limit by more than a small step's own noise does.
    """
    candidates = [(mean, variance)]
    if weights is not None:
        shares = weights / weights.sum()
        candidates.append((shares @ mean, shares**2 @ variance))
    for error, its_variance in candidates:
        scores = abs(error) ** 2 / np.maximum(its_variance, 1e-300)
        if scores.mean() <= 1 + 5 * math.sqrt(2 / scores.size):
            return error
    return None
