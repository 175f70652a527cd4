"""A user's own cost, in plain NumPy. Whatever it does not state is estimated from many draws of its gradient."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from adaptnet.agents.costs.descent import Minimum, Slope, descend
from adaptnet.agents.costs.modes import Modes, basis_of, modes_from_moments, pooled, spend_on_blocks
from adaptnet.agents.costs.protocol import AgentCosts, Risk, weighted_error
from adaptnet.agents.kernels.draws import IN_STEP, OFFLINE
from adaptnet.agents.kernels.keyed_random import KeyedRandom
from adaptnet.budget import PER_DRAW, spend
from adaptnet.errors import NoTheory

NUMBERS = 500_000  # in one batch of gradients, unless it would hold too few samples
SAMPLES_PER_PARAMETER = 16
MOST_NUMBERS = 10**9  # for one estimate: some ten seconds
FEWEST_CALLS, MOST_CALLS = 60, 400  # of the gradient, in one descent
FEWEST_BATCHES = 40  # for the minimiser, whose error must be far below the network's
NOISE_BATCHES = 4
GROUPS = (1 / 16, 1 / 16, 1 / 8, 1 / 4, 1 / 2)  # of those batches


class Cost:
    """A cost over real vectors, given by its stochastic gradient.

    `minimiser` is the point that errors are measured from. If it is None it is estimated from the gradient,
    as the Hessians and the gradient noise always are.
    """

    dim: int
    minimiser: Any = None
    classifies: bool | None = None  # whether the target of [data] is a class. By default only text is

    def gradient(self, agent: KeyedRandom, w: np.ndarray) -> np.ndarray:
        """On fresh data, at w of shape (agent, dim, trial).

        Draw the data with `agent.normal(count)` and `agent.uniform(count)`, which give (agent, count, trial).
        `agent.id` is each agent's position, shaped (agent, 1, 1). With [data], `agent.data()` gives the mini-batch.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method gradient(self, agent, w).")

    def predict(self, X: np.ndarray, w: np.ndarray) -> np.ndarray | None:
        """For the scores on [data]: one model's output on rows X (row, feature), as (row,) or (row, class).

        By default the model is linear, if w has an entry for each feature, or for each feature and class.
        """
        return None if len(w) % X.shape[1] else X @ w.reshape(X.shape[1], -1)

    def loss(self, X: np.ndarray, y: np.ndarray, w: np.ndarray) -> float | None:
        """The mean on these rows. By default it is the cross-entropy or the squared error of `predict`."""
        return None


@dataclass(frozen=True)
class CustomCosts(AgentCosts):
    cost: Cost
    agents: int
    is_compiled = False
    is_solved_alone = False

    @property
    def dim(self) -> int:
        return self.cost.dim

    @property
    def numbers_in_a_draw(self) -> int:
        return self.dim

    @cached_property
    def shares_minimiser(self) -> bool:
        """Whether sampling alone explains how the agents' gradients differ at the minimiser of their sum."""
        everyone = np.ones(self.agents)
        if self.cost.minimiser is not None or not (minimum := self._descend(everyone)):
            return True
        samples = self.sampler(self.samples(everyone))(minimum.w, 0)
        mean = samples.mean(-1)
        variance = samples.var(-1, ddof=1) / samples.shape[-1]
        excess = np.sum((mean - mean.mean(0)) ** 2 - variance)
        return bool(excess <= 8 * np.sqrt(2 * np.sum(variance**2)) + 1e-24)

    def minimiser(self, q: np.ndarray | None) -> np.ndarray | None:
        """A descent on one batch comes close. Further ones correct that batch's gradient by fresh batches."""
        if self.cost.minimiser is not None:
            return np.array(self.cost.minimiser, float, ndmin=2)
        if not (minimum := self._descend(q)):
            return None
        samples = self.samples(q)
        batches = FEWEST_BATCHES
        if q is not None:  # for an error of about a hundredth of the network's own, by eq. 11.118
            needed = 200 * q.sum() / (minimum.curvature * (q**2).sum()) / (self.agents * samples)
            batches = max(batches, int(min(needed, self._affordable_calls(q))))
        gradients = self.sampler(samples)
        w = minimum.w
        used = 0
        # Each solution keeps part of the error of its starting point. So the first only gives the next a start.
        for group, share in enumerate(GROUPS):
            fresh = range(1 + group * batches, 1 + group * batches + round(share * batches))
            mean = np.mean([gradients(w, batch).mean(-1) for batch in fresh], axis=0)
            if minimum := self._descend(q, w, pooled(mean - gradients(w, 0).mean(-1), q)):
                w = w + len(fresh) / (used + len(fresh)) * (minimum.w - w)
                used += len(fresh) if group else 0
        return w

    def excess_risk(self, q: np.ndarray | None, w_star: np.ndarray) -> Risk | float:
        """To second order."""
        if self.hessian_work > MOST_NUMBERS:
            return math.nan
        return partial(weighted_error, w_star, np.ones(1), pooled(self.hessians(w_star), q) / 2)

    @property
    def users_objects(self) -> list[object]:
        return [self.cost]

    def modes(self, agents: int, q: np.ndarray | None, w_star: np.ndarray) -> Modes:
        spend_on_blocks(agents * self.dim**2)
        if not self.has_hessians(w_star):
            spend(PER_DRAW * self.hessian_work)
        H = self.hessians(w_star)
        self._require_quadratic(H, q, w_star)
        gradients = self.sampler(self.samples(None))
        samples = np.concatenate([gradients(w_star, batch) for batch in range(NOISE_BATCHES)], axis=-1)
        mean = samples.mean(-1)
        noise = samples - mean[..., None]
        S = noise @ noise.swapaxes(1, 2) / (samples.shape[-1] - 1)
        # A mean that sampling alone explains is no bias, and over the network it is zero by definition.
        gradient = 0 * mean if self.shares_minimiser else mean - pooled(mean, q)
        return modes_from_moments(basis_of(H), H, S, gradient, w_star, q)

    def _require_quadratic(self, H: np.ndarray, q: np.ndarray | None, w_star: np.ndarray) -> None:
        """Along its flattest direction, a wider difference must find about the same curvature."""
        values, vectors = np.linalg.eigh(pooled(H, q))
        flattest = values[:, 0].argmin()
        direction = vectors[flattest, :, 0]
        wider = pooled(self.curvature_along(3 * direction, w_star) / 3, q)[flattest] @ direction
        if not 0.5 * values[flattest, 0] < wider < 2 * values[flattest, 0]:
            raise NoTheory(
                "The cost is not strongly convex, or not smooth, near its minimiser.",
                "Add a small ridge term to it.",
            )

    def samples(self, q: np.ndarray | None) -> int:
        """How many each agent draws in a batch."""
        sharing = 1 if q is None else self.agents
        return max(
            2, SAMPLES_PER_PARAMETER * self.dim // sharing, NUMBERS // (self.agents * self.numbers_in_a_draw)
        )

    def sampler(self, samples: int) -> Callable[[np.ndarray, int], np.ndarray]:
        """From a point (agent or 1, dim) and a batch's number to that batch's gradients (agent, dim, sample)."""
        shape = (self.agents, self.dim, samples)
        data = self.stream(0, np.arange(self.agents), range(samples))

        def gradients(w: np.ndarray, batch: int) -> np.ndarray:
            data.draw(batch, OFFLINE)
            out = np.empty(shape)
            with np.errstate(all="ignore"):
                data.gradient(np.broadcast_to(w[..., None], shape).copy(), out)
            return out

        return gradients

    @property
    def hessian_work(self) -> int:
        """The numbers that `hessians` draws."""
        return 2 * self.agents * self.dim * self.numbers_in_a_draw * self.samples(None)

    def has_hessians(self, w: np.ndarray) -> bool:
        return w.tobytes() in self._hessians

    def hessians(self, w: np.ndarray) -> np.ndarray:
        """(agent, dim, dim), by central differences."""
        if not self.has_hessians(w):
            H = np.stack([self.curvature_along(axis, w) for axis in np.eye(self.dim)], -1)
            self._hessians[w.tobytes()] = (H + H.swapaxes(1, 2)) / 2
        return self._hessians[w.tobytes()]

    def curvature_along(self, direction: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Each agent's Hessian times this direction."""
        gradients = self.sampler(self.samples(None))
        step = 1e-2 * abs(w).max(initial=1)  # wide enough to average over the kinks of a loss such as Huber's
        return (gradients(w + step * direction, 0) - gradients(w - step * direction, 0)).mean(-1) / (2 * step)

    @cached_property
    def _hessians(self) -> dict[bytes, np.ndarray]:
        return {}

    def _affordable_calls(self, q: np.ndarray | None) -> int:
        return MOST_NUMBERS // (self.agents * self.numbers_in_a_draw * self.samples(q))

    def _descend(
        self, q: np.ndarray | None, start: np.ndarray | None = None, correction: np.ndarray | float = 0.0
    ) -> Minimum | None:
        """On the first batch. None if that costs too much, or finds no point beyond which the cost rises."""
        if (calls := min(self._affordable_calls(q), MOST_CALLS)) < FEWEST_CALLS:
            return None
        gradients = self.sampler(self.samples(q))
        shares = np.ones(self.agents) if q is None else q / q.sum()

        def slope_at(w: np.ndarray) -> Slope:
            samples = gradients(w, 0)
            variance = shares**2 @ samples.var(-1).sum(-1) / samples.shape[-1]
            return Slope(pooled(samples.mean(-1), q) + correction, math.sqrt(variance))

        origin = np.zeros((self.agents if q is None else 1, self.dim))
        with np.errstate(all="ignore"):
            minimum = descend(slope_at, origin if start is None else start, calls)
            if not minimum or not (size := float(np.linalg.norm(minimum.w))):
                return minimum
            outwards = minimum.w / size
            beyond = slope_at(minimum.w + 0.1 * max(1, size) * outwards)
        return minimum if np.vdot(beyond.gradient, outwards) > 0 else None

    def take(self, agents: np.ndarray) -> Self:
        return replace(self)  # without its estimates

    def stream(
        self, seed: int, agents: np.ndarray, trials: range, steps: np.ndarray = IN_STEP
    ) -> CustomStream:
        return CustomStream(self.cost, KeyedRandom(seed, agents, trials, steps))


@dataclass
class CustomStream:
    cost: Cost
    random: KeyedRandom

    @property
    def sample(self) -> Self:
        return self

    def draw(self, round: int, stream: int) -> None:
        self.random.seek(round, stream)

    def gradient(self, w: np.ndarray, out: np.ndarray) -> None:
        self.random.calls = self.random.first_call  # every strategy sees the same data
        gradient = self.cost.gradient(self.random, w)
        if np.shape(gradient) != w.shape:
            raise ValueError(
                f"{type(self.cost).__name__}.gradient gave shape {np.shape(gradient)} for w of {w.shape}"
            )
        np.copyto(out, gradient)
