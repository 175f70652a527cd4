"""Combining over perfect links."""

from typing import NamedTuple

import numpy as np

from adaptnet.agents.kernels.jit import allow_method, flat, kernel, pasted
from adaptnet.agents.kernels.rows import copy_row
from adaptnet.agents.links.sums import row_of, weighted_sums


class Mixing(NamedTuple):
    """One host's columns of every combination matrix in the run.

    Under matrix j, the host's agent k adds up the entries `starts[j, k]` to `starts[j, k + 1]`. A sender
    is a row of the host's own values or, counting on from there, of those that it received.
    """

    matrices: np.ndarray  # (channel, phase): each exchange of a round is a channel, and weights may cycle
    starts: np.ndarray
    senders: np.ndarray
    weights: np.ndarray

    @kernel
    def combine(
        self, channel: int, round: int, own: np.ndarray, received: np.ndarray, out: np.ndarray
    ) -> None:
        """out_k = sum_l a_lk x_l, on arrays that hold one agent's real numbers in each row."""
        weighted_sums(starts_of(self, channel, round), self.senders, self.weights, own, received, out)

    @kernel
    def deliver(
        self,
        channel: int,
        round: int,
        own: np.ndarray,
        received: np.ndarray,
        values: np.ndarray,
        arrived: np.ndarray,
    ) -> None:
        """Give each link's message, and in `arrived` (link, trial) a one if it came."""
        starts = starts_of(self, channel, round)
        for link in range(starts[-1] - starts[0]):
            copy_row(row_of(self.senders[starts[0] + link], own, received), values[link])
        flat(arrived)[:] = 1

    @kernel
    def hold(self, strategy: int, round: int, old: np.ndarray, new: np.ndarray, parts: int) -> None:
        """Over perfect links every agent takes part in every round, so none holds its old state."""

    def starts_in(self, channel: int, round: int) -> np.ndarray:
        """`starts_of` for Python, with nothing to compile."""
        return starts_of.py_func(self, channel, round)  # type: ignore[attr-defined]

    def most_entries(self, channel: int) -> int:
        """In any round."""
        return int(np.ptp(self.starts[self.matrices[channel]], axis=1).max())


allow_method("combine")
allow_method("deliver")


@pasted
def starts_of(mixing: Mixing, channel: int, round: int) -> np.ndarray:
    return mixing.starts[mixing.matrices[channel, round % mixing.matrices.shape[1]]]


def as_rows(x: np.ndarray) -> np.ndarray:
    """View (row, ..., trial) as (row, real numbers), since weights are real."""
    return x.reshape(len(x), -1).view(float)
