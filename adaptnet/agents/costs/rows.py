"""Agents that hold rows of a table, and draw a mini-batch from their own in every round."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy import uint64

from adaptnet.agents.costs.batch import Batch
from adaptnet.agents.costs.losses import Sample, empty_sample
from adaptnet.agents.costs.protocol import Risk, weighted_error
from adaptnet.agents.draws import Normals, normals_for
from adaptnet.agents.jit import kernel, reshaped


@dataclass(frozen=True)
class Rows:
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
    dtype = np.dtype(float)

    @property
    def dim(self) -> int:
        return int(self.X.shape[1])

    @property
    def shares_minimiser(self) -> bool:
        return len(self.share) == 1

    @property
    def risk_spacing(self) -> int:
        return 2000 // (self.dim * self.batch) if self.is_logistic else 0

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
        own = np.repeat(np.isin(np.arange(len(counts)), agents), counts)
        return replace(
            self,
            X=self.X[own],
            y=self.y[own],
            starts=np.r_[0, np.cumsum(counts[agents])],
            share=self.share[agents],
        )

    def stream(self, seed: int, agents: np.ndarray, trials: range) -> "RowStream":
        shape = (len(agents), self.dim, len(trials))
        sample = empty_sample(shape, self.dtype, self.ridge, self.is_logistic, self.batch, self.share)
        return RowStream(sample, normals_for(seed, agents, trials, self.batch), self.X, self.y, self.starts)


class RowStream(NamedTuple):
    sample: Sample
    draws: Normals  # only their words are used
    X: np.ndarray
    y: np.ndarray
    starts: np.ndarray

    @kernel
    def draw(self, round: int, stream: int) -> None:
        """Uniformly, with replacement."""
        u, d = self.sample.u, self.sample.d
        batch, agents, dim, trials = u.shape
        words = reshaped(self.draws.words, self.draws.z.shape)
        for first in range(0, agents, self.draws.owners):
            for i in range(self.draws.fill_words(first, stream, round, 0)):
                k = uint64(first + i)
                start, count = uint64(self.starts[k]), uint64(self.starts[first + i + 1] - self.starts[k])
                for b in range(batch):
                    for t in range(trials):
                        row = start + (uint64(words[b, i, t]) * count >> uint64(32))
                        d[b, k, t] = self.y[row]
                        for m in range(dim):
                            u[b, k, m, t] = self.X[row, m]
