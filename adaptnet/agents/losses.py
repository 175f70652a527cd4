"""The stochastic gradient on the rows that agents have just drawn, wherever those came from."""

import math
from typing import NamedTuple

import numpy as np

from adaptnet.agents.draws import polynomial
from adaptnet.agents.jit import inlined, kernel

EXP = tuple(1 / math.factorial(n) for n in range(13, -1, -1))


class Sample(NamedTuple):
    """Rows u with targets d, under the loss |d - u w|^2, or ln(1 + exp(-d u w)) for labels d = ±1."""

    u: np.ndarray  # (batch, agent, dim, trial)
    d: np.ndarray  # (batch, agent, trial)
    ridge: np.ndarray  # (dim,): the loss also holds sum_m ridge_m w_m^2 / 2
    share: np.ndarray  # (agent,): multiplies the rest of it
    is_logistic: bool
    slope: np.ndarray  # (trial,): room to work

    @kernel
    def gradient(self, w: np.ndarray, out: np.ndarray) -> None:
        """The mean over the batch."""
        trials = w.shape[2]
        # Told that there is one trial, the compiler drops the innermost loops.
        _gradient(self, w, out, 1) if trials == 1 else _gradient(self, w, out, trials)


def empty_sample(
    shape: tuple[int, int, int],
    dtype: np.dtype,
    ridge: float | np.ndarray = 0.0,
    is_logistic: bool = False,
    batch: int = 1,
    share: float | np.ndarray = 1.0,
) -> Sample:
    agents, dim, trials = shape
    u, d = np.empty((batch, *shape), dtype), np.empty((batch, agents, trials), dtype)
    return Sample(
        u, d, np.full(dim, ridge, float), np.full(agents, share, float), is_logistic, np.empty(trials, dtype)
    )


@inlined
def _gradient(sample: Sample, w: np.ndarray, out: np.ndarray, trials: int) -> None:
    slope, batch = sample.slope, len(sample.u)
    # The derivative of |e|^2 is 2e for real data, and e by the convention for complex data.
    common = (1 if sample.is_logistic or w.itemsize == 16 else 2) / batch
    for row in range(batch):
        u, d = sample.u[row], sample.d[row]
        for k in range(len(w)):
            factor = common * sample.share[k]
            for t in range(trials):
                slope[t] = 0
            for m in range(w.shape[1]):
                for t in range(trials):
                    slope[t] += u[k, m, t] * w[k, m, t]
            if sample.is_logistic:
                for t in range(trials):
                    label = d[k, t].real
                    slope[t] = -factor * label / (1 + exp(label * slope[t].real))
            else:
                for t in range(trials):
                    slope[t] = factor * (slope[t] - d[k, t])
            for m in range(w.shape[1]):
                ridge = sample.ridge[m]
                if row > 0:
                    for t in range(trials):
                        out[k, m, t] += u[k, m, t].conjugate() * slope[t]
                elif ridge:
                    for t in range(trials):
                        out[k, m, t] = u[k, m, t].conjugate() * slope[t] + ridge * w[k, m, t]
                else:
                    for t in range(trials):
                        out[k, m, t] = u[k, m, t].conjugate() * slope[t]


@inlined
def exp(x: float) -> float:
    """e^x = 2^n e^r with r small. The C library's version differs between machines, and does not vectorise."""
    x = min(max(x, -700.0), 700.0)
    n = np.rint(x / math.log(2))
    power = np.int64((np.int64(n) + 1023) << 52).view(np.float64)
    return power * polynomial(EXP, x - n * math.log(2))
