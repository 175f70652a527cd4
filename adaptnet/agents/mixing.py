"""The weighted sum over a neighbourhood, always taken in the order of the senders' global ids."""

from typing import NamedTuple

import numpy as np

from adaptnet.agents.jit import kernel, pasted


class Mixing(NamedTuple):
    """One host's columns of every combination matrix in the run.

    Under matrix j, the host's agent k adds up the entries `starts[j, k]` to `starts[j, k + 1]`. A sender
    is a row of the host's own values or, counting on from there, of those that it received.
    """

    starts: np.ndarray
    senders: np.ndarray
    weights: np.ndarray

    @kernel
    def combine(self, matrix: int, own: np.ndarray, received: np.ndarray, out: np.ndarray) -> None:
        """out_k = sum_l a_lk x_l, on arrays that hold one agent's real numbers in each row."""
        a = self.weights
        for k in range(len(out)):
            total, (i, stop) = out[k], (self.starts[matrix, k], self.starts[matrix, k + 1])
            x = _row(self, i, own, received)
            a0 = a[i]
            for j in range(len(total)):
                total[j] = a0 * x[j]
            i += 1
            while i + 2 < stop:  # three senders a pass, to load and store the total less often
                x, y = _row(self, i, own, received), _row(self, i + 1, own, received)
                z, a0, a1, a2 = _row(self, i + 2, own, received), a[i], a[i + 1], a[i + 2]
                for j in range(len(total)):
                    total[j] = total[j] + a0 * x[j] + a1 * y[j] + a2 * z[j]
                i += 3
            while i < stop:
                x, a0 = _row(self, i, own, received), a[i]
                for j in range(len(total)):
                    total[j] += a0 * x[j]
                i += 1


@pasted
def _row(mixing: Mixing, entry: int, own: np.ndarray, received: np.ndarray) -> np.ndarray:
    sender = mixing.senders[entry]
    return own[sender] if sender < len(own) else received[sender - len(own)]


def as_rows(x: np.ndarray) -> np.ndarray:
    """View (..., agent, dim, trial) as (..., agent, real numbers), since weights are real."""
    return x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1]).view(float)
