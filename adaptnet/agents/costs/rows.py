"""Agents that hold rows of a table, and draw a mini-batch from their own in every round."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy import uint64

from adaptnet.agents.costs.losses import Sample, empty_sample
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
