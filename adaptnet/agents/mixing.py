"""The weighted sum over a neighbourhood, always taken in the order of the senders' global ids."""

from typing import NamedTuple

import numpy as np

from adaptnet.agents.jit import allow_method, kernel, pasted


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
        matrix, a = self.matrices[channel, round % self.matrices.shape[1]], self.weights
        for k in range(len(out)):
            total, (i, stop) = out[k], (self.starts[matrix, k], self.starts[matrix, k + 1])
            x = sender_row(self, i, own, received)
            a0 = a[i]
            for j in range(len(total)):
                total[j] = a0 * x[j]
            i += 1
            while i + 2 < stop:  # three senders a pass, to load and store the total less often
                x, y = sender_row(self, i, own, received), sender_row(self, i + 1, own, received)
                z, a0, a1, a2 = sender_row(self, i + 2, own, received), a[i], a[i + 1], a[i + 2]
                for j in range(len(total)):
                    total[j] = total[j] + a0 * x[j] + a1 * y[j] + a2 * z[j]
                i += 3
            while i < stop:
                x, a0 = sender_row(self, i, own, received), a[i]
                for j in range(len(total)):
                    total[j] += a0 * x[j]
                i += 1

    @kernel
    def hold(self, strategy: int, round: int, old: np.ndarray, new: np.ndarray) -> None:
        """Over perfect links every agent takes part in every round, so none holds its old state."""


allow_method("combine")
allow_method("hold")


@pasted
def sender_row(mixing: Mixing, entry: int, own: np.ndarray, received: np.ndarray) -> np.ndarray:
    sender = mixing.senders[entry]
    return own[sender] if sender < len(own) else received[sender - len(own)]


def as_rows(x: np.ndarray) -> np.ndarray:
    """View (..., agent, dim, trial) as (..., agent, real numbers), since weights are real."""
    return x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1]).view(float)
