"""Agents that hold rows of a table, and draw a mini-batch from their own in every round."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy import uint64

from adaptnet.agents.draws import Lanes, lanes_for, words
from adaptnet.agents.jit import kernel
from adaptnet.agents.losses import Sample, empty_sample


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
        picks = np.empty(len(agents) * len(trials), np.uint32)
        return RowStream(sample, lanes_for(seed, agents, trials), self.X, self.y, self.starts, picks)


class RowStream(NamedTuple):
    sample: Sample
    lanes: Lanes
    X: np.ndarray
    y: np.ndarray
    starts: np.ndarray
    picks: np.ndarray  # room to work

    @kernel
    def draw(self, round: int, stream: int) -> None:
        """Uniformly, with replacement."""
        u, d, picks = self.sample.u, self.sample.d, self.picks
        batch, agents, dim, trials = u.shape
        for b in range(batch):
            for lane in range(len(picks)):
                picks[lane] = words(self.lanes, lane, stream, round, b)[0]
            for k in range(agents):
                first, count = uint64(self.starts[k]), uint64(self.starts[k + 1] - self.starts[k])
                for t in range(trials):
                    row = first + (uint64(picks[k * trials + t]) * count >> uint64(32))
                    d[b, k, t] = self.y[row]
                    for m in range(dim):
                        u[b, k, m, t] = self.X[row, m]
