"""Agents that hold rows of a table, and draw a mini-batch from their own in every round."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import uint64

from adaptnet.agents.costs.batch import Batch, dependent_features
from adaptnet.agents.costs.losses import NO_ERRORS, empty_sample
from adaptnet.agents.costs.modes import Basis, Modes, basis_of, modes_from_moments, pooled, spend_on_blocks
from adaptnet.agents.costs.protocol import AgentCosts, Need, Overshoot, Risk, weighted_error
from adaptnet.agents.costs.scores import Scores, scores_of
from adaptnet.agents.kernels.draws import IN_STEP, Normals, normals_for
from adaptnet.agents.kernels.jit import flat, inlined, kernel, reshaped
from adaptnet.agents.kernels.keyed_random import CALL_BLOCKS
from adaptnet.budget import PER_CALL, spend, spend_on
from adaptnet.errors import InputError, NoTheory


@dataclass(frozen=True)
class Rows(AgentCosts):
    """J_k(w) = share_k * (the mean loss over agent k's rows) + sum_m ridge_m w_m^2 / 2.

    The share is the agent's number of rows over the mean number. So every row counts alike in the network's
    cost, however they are split.
    """

    X: np.ndarray  # (row, dim), agent after agent
    y: np.ndarray  # (row,)
    starts: np.ndarray  # (agent + 1,)
    share: np.ndarray  # (agent,)
    ridge: np.ndarray  # (dim,)
    is_logistic: bool
    batch: int
    is_in_order: bool = False
    is_solved_alone = False

    @property
    def dim(self) -> int:
        return int(self.X.shape[1])

    @property
    def shares_minimiser(self) -> bool:
        return len(self.share) == 1

    @property
    def risk_spacing(self) -> int:
        return 2000 // (self.dim * self.batch) if self.is_logistic else 0

    @property
    def rounds_in_a_pass(self) -> int:
        return -(-int(np.diff(self.starts).max()) // self.batch)

    def batches(self, q: np.ndarray | None) -> list[Batch]:
        """The one cost that these weights pick out or, without them, each agent's."""
        counts = np.diff(self.starts)
        per_row = np.repeat(self.share / counts, counts)
        if q is None:
            parts = [np.split(values, self.starts[1:-1]) for values in (self.X, self.y, per_row)]
        else:
            parts = [[self.X], [self.y], [per_row * np.repeat(q / q.sum(), counts)]]
        return [Batch(X, y, weights, self.ridge, self.is_logistic) for X, y, weights in zip(*parts)]

    def minimiser(self, q: np.ndarray | None) -> np.ndarray | None:
        points = []
        for batch in self.batches(q):
            if (point := batch.minimiser()) is None:
                return None
            points.append(point)
        return np.array(points)

    def excess_risk(self, q: np.ndarray | None, w_star: np.ndarray) -> Risk:
        batches = self.batches(q)
        if not self.is_logistic:
            H = np.array([batch.hessian(best) for batch, best in zip(batches, w_star)])
            return partial(weighted_error, w_star, np.ones(1), H / 2)

        def logistic(w: np.ndarray) -> np.ndarray:
            groups = zip(batches, w_star, np.split(w, len(batches)))
            return np.concatenate([batch.logistic_excess(best, own) for batch, best, own in groups])

        return logistic

    def take(self, agents: np.ndarray) -> Self:
        counts = np.diff(self.starts)
        own = np.concatenate([np.arange(self.starts[k], self.starts[k + 1]) for k in agents])
        return replace(
            self,
            X=self.X[own],
            y=self.y[own],
            starts=np.r_[0, np.cumsum(counts[agents])],
            share=self.share[agents],
        )

    def stream(self, seed: int, agents: np.ndarray, trials: range, steps: np.ndarray = IN_STEP) -> RowStream:
        shape = (len(agents), self.dim, len(trials))
        sample = empty_sample(shape, self.dtype, self.ridge, self.is_logistic, self.batch, self.share)
        draws = normals_for(seed, agents, trials, self.batch, steps=steps)
        return RowStream(sample, draws, self.X, self.y, self.starts, self.is_in_order)

    def choice(self, seed: int, agents: np.ndarray, trials: range, steps: np.ndarray) -> RowChoice:
        draws = normals_for(seed, agents, trials, self.batch, steps=steps)
        return RowChoice(np.zeros((self.batch, len(agents), len(trials)), int), draws, self.starts)

    def scores(self, models: np.ndarray, X: np.ndarray, y: np.ndarray) -> Scores:
        return scores_of((models @ X.T)[..., None], y, self.is_logistic)

    def cannot_give(self, need: Need) -> str | None:
        if need == "own pace":
            return 'data.order = "file" moves on with the round. Remove that' if self.is_in_order else None
        if need == "samples":
            return 'data.order = "file" gives one. Remove that' if self.is_in_order else None
        if need == "errors" and self.is_logistic:
            return NO_ERRORS
        if need == "errors" and self.ridge[self.X.any(axis=0)].any():
            return "that would leave out the ridge. Remove cost.rho"
        return f"data.batch = {self.batch}. Set it to 1" if self.batch > 1 else None

    def noise_traces(self, agents: int) -> tuple[np.ndarray, np.ndarray]:
        noise, theta = np.transpose([_traces_alone(k, rows) for k, rows in enumerate(self.batches(None))])
        return noise / self.batch, theta / self.batch

    def modes(self, agents: int, q: np.ndarray | None, w_star: np.ndarray) -> Modes:
        if self.is_in_order:
            raise NoTheory(
                "No theory covers rows that are taken in order.", "Read the curve of the prediction error."
            )
        spend_on_blocks(agents * self.dim**2)
        spend_on(self.X, 4)
        spend(5 * agents * PER_CALL)
        batches = self.batches(None)
        pairs = list(zip(batches, np.broadcast_to(w_star, (agents, self.dim))))
        H = np.array([batch.hessian(w) for batch, w in pairs])
        spend_on(pooled(H, q), 5)
        for hessian in pooled(H, q):
            if (involved := dependent_features(hessian)).size:
                raise NoTheory(
                    f"The cost is not strongly convex: features {', '.join(map(str, involved[:12] + 1))} (counted "
                    "from 1, with the intercept last) depend on each other, or there are too few rows.",
                    "Raise cost.rho, or leave one out of data.features.",
                )
        S = np.array([batch.gradient_noise(w) for batch, w in pairs]) / self.batch
        gradient = np.array([batch.gradient(w) for batch, w in pairs])
        if self.is_logistic:
            return modes_from_moments(basis_of(H), H, S, gradient, w_star, q)
        # The fourth moments tie the modes together, even where the Hessians commute.
        modes = modes_from_moments(Basis(self.dim, None, white=False), H, S, gradient, w_star, q)
        return replace(modes, noise=RowNoise(self, batches))

    def overshoots(self, mu: np.ndarray) -> list[Overshoot]:
        if self.is_logistic:
            return []
        steps = np.repeat(mu * self.share, np.diff(self.starts)) / self.batch
        factors = 2 * steps * np.einsum("ij,ij->i", self.X, self.X) - 1
        rows = np.argsort(-factors)[: np.count_nonzero(factors > 1)]
        return list(map(Overshoot, factors[rows], rows, abs(self.X[rows]).argmax(axis=1)))


@dataclass(frozen=True)
class ModelOnRows(AgentCosts):
    """A cost that takes its mini-batches from Rows, and has a loss of its own. It need have no minimiser."""

    rows: Rows
    is_model = True
    is_compiled = False
    is_solved_alone = False

    @property
    def batch(self) -> int:  # type: ignore[override]
        return self.rows.batch

    @property
    def shares_minimiser(self) -> bool:
        return True

    def minimiser(self, q: np.ndarray | None) -> np.ndarray | None:
        return None

    def take(self, agents: np.ndarray) -> Self:
        return replace(self, rows=self.rows.take(agents))


def _traces_alone(agent: int, rows: Batch) -> tuple[float, float]:
    w = rows.minimiser()
    if w is None or dependent_features(rows.hessian(w)).size:
        raise InputError(
            f"network.rule weighs each agent's noise at its own minimiser, and agent {agent} has no single one: its "
            "rows are too few, or its classes can be separated. Raise cost.rho, or choose another rule."
        )
    S = rows.gradient_noise(w)
    return np.trace(S), np.trace(np.linalg.solve(rows.hessian(w), S))


@dataclass(frozen=True)
class RowNoise:
    """Under least squares the fourth moments are a finite sum over each agent's rows."""

    cost: Rows
    batches: list[Batch]

    def at(self, w: np.ndarray) -> np.ndarray:
        self._spend()
        points = np.broadcast_to(w[0, ..., 0], (len(self.batches), self.cost.dim))
        noise = [batch.gradient_noise(point) for batch, point in zip(self.batches, points)]
        return np.array(noise)[None] / self.cost.batch

    def growth(self, K: np.ndarray) -> np.ndarray:
        """E[h K h] - E[h] K E[h], for the Hessian h = 2 share x'x of one row."""
        self._spend()
        grown = []
        for batch, share, second in zip(self.batches, self.cost.share, K[0]):
            X = batch.X
            seen = batch.X @ second
            R = X.T @ X / len(X)
            fourth = (X.T * np.einsum("ij,ij->i", seen, X)) @ X / len(X)
            grown.append(4 * share**2 * (fourth - R @ second @ R))
        return np.array(grown)[None] / self.cost.batch

    def _spend(self) -> None:
        spend_on(self.cost.X, 4)
        spend(len(self.batches) * (PER_CALL + 4 * self.cost.dim**3))


class RowChoice(NamedTuple):
    """Draws the rows that a RowStream would, and gives only their numbers."""

    rows: np.ndarray  # (batch, agent, trial)
    draws: Normals
    starts: np.ndarray

    @property
    def calls(self) -> int:
        """How many calls of a KeyedRandom its draws take the place of."""
        return -(-len(self.rows) // (4 * CALL_BLOCKS))

    @kernel
    def draw(self, round: int, stream: int) -> None:
        batch, agents, trials = self.rows.shape
        words = reshaped(self.draws.words, self.draws.z.shape)
        for first in range(0, agents, self.draws.owners):
            for i in range(self.draws.fill_words(first, stream, round, 0)):
                for b in range(batch):
                    for t in range(trials):
                        self.rows[b, first + i, t] = _drawn_row(self.starts, first + i, words[b, i, t])


@inlined
def _drawn_row(starts: np.ndarray, k: int, word: int) -> uint64:
    return uint64(starts[k]) + (uint64(word) * uint64(starts[k + 1] - starts[k]) >> uint64(32))


class RowStream(NamedTuple):
    sample: Any  # a Sample, or one like it
    draws: Normals  # only their words are used
    X: np.ndarray
    y: np.ndarray
    starts: np.ndarray
    is_in_order: bool

    @kernel
    def draw(self, round: int, stream: int) -> None:
        """Uniformly with replacement, or else in turn, and from the first again after the last."""
        u, d = self.sample.u, self.sample.d
        batch, agents, dim, trials = u.shape
        words = reshaped(self.draws.words, self.draws.z.shape)
        for first in range(0, agents, self.draws.owners):
            for i in range(self.draws.fill_words(first, stream, round, 0)):
                k = uint64(first + i)
                start = uint64(self.starts[k])
                count = uint64(self.starts[first + i + 1] - self.starts[k])
                for b in range(batch):
                    features, targets = flat(u[b, k]), d[b, k]
                    for t in range(uint64(trials)):
                        if self.is_in_order:
                            row = start + uint64(round * batch + b) % count
                        else:
                            row = _drawn_row(self.starts, first + i, words[b, i, t])
                        targets[t] = self.y[row]
                        x = self.X[row]
                        for m in range(uint64(dim)):
                            features[m * uint64(trials) + t] = x[m]
