"""The stochastic gradient on the rows that agents have just drawn, wherever those came from."""

import math
from typing import Any, NamedTuple

import numpy as np

from adaptnet.agents.kernels.draws import polynomial
from adaptnet.agents.kernels.jit import allow_method, flat, inlined, kernel
from adaptnet.agents.kernels.vectors import aligned

NO_ERRORS = "the logistic cost has none. Use least squares, or prox-l1, momentum or adam"
EXP = tuple(1 / math.factorial(n) for n in range(13, -1, -1))


class Sample(NamedTuple):
    """Rows u with targets d, under the loss |d - u w|^2, or ln(1 + exp(-d u w)) for labels d = ±1."""

    u: np.ndarray  # (batch, agent, dim, trial)
    d: np.ndarray  # (batch, agent, trial)
    ridge: np.ndarray  # (dim,): the loss also holds sum_m ridge_m w_m^2 / 2
    share: np.ndarray  # (agent,): multiplies the rest of it
    is_logistic: bool
    slope: np.ndarray  # (trial,): scratch space

    @kernel
    def gradient(self, w: np.ndarray, out: np.ndarray) -> None:
        """The mean over the batch."""
        batch = len(self.u)
        # The derivative of |e|^2 is 2e for real data, and e by the convention for complex data.
        factor = (1 if self.is_logistic or w.itemsize == 16 else 2) / batch
        for row in range(batch):
            for k in range(len(w)):
                u = self.u[row, k]
                d = self.d[row, k]
                share = factor * self.share[k]
                if w.shape[2] == 1:
                    _add_for_one_trial(self, flat(u), d[0], share, flat(w[k]), row == 0, flat(out[k]))
                else:
                    _add_for_each_trial(self, u, d, share, w[k], row == 0, out[k])


allow_method("draw")  # of each stream


def empty_sample(
    shape: tuple[int, int, int],
    dtype: np.dtype,
    ridge: float | np.ndarray = 0.0,
    is_logistic: bool = False,
    batch: int = 1,
    share: float | np.ndarray = 1.0,
) -> Sample:
    agents, dim, trials = shape
    u = aligned((batch, *shape), dtype)
    d = aligned((batch, agents, trials), dtype)
    return Sample(
        u,
        d,
        np.full(dim, ridge, float),
        np.full(agents, share, float),
        is_logistic,
        aligned((trials,), dtype),
    )


def softplus(x: np.ndarray) -> np.ndarray:
    """ln(1 + e^x)"""
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


def sigmoid(x: np.ndarray) -> np.ndarray:
    """1 / (1 + e^-x)"""
    return np.exp(-softplus(-x))


@inlined
def _slope(is_logistic: bool, margin: Any, d: Any, share: float) -> Any:
    """The loss's derivative with respect to the margin u w."""
    return -share * d.real / (1 + exp(d.real * margin.real)) if is_logistic else share * (margin - d)


# The same sums in the same order, twice: a lone trial keeps them in registers, and many run side by side.


@inlined
def _add_for_one_trial(
    sample: Sample, u: Any, d: Any, share: float, w: Any, is_first: bool, out: Any
) -> None:
    margin = u[0] * w[0]
    for m in range(1, len(w)):
        margin += u[m] * w[m]
    slope = _slope(sample.is_logistic, margin, d, share)
    for m in range(len(w)):
        out[m] = u[m].conjugate() * slope + (sample.ridge[m] * w[m] if is_first else out[m])


@inlined
def _add_for_each_trial(
    sample: Sample, u: Any, d: Any, share: float, w: Any, is_first: bool, out: Any
) -> None:
    slope = sample.slope
    dim, trials = w.shape
    for t in range(trials):
        slope[t] = u[0, t] * w[0, t]
    for m in range(1, dim):
        for t in range(trials):
            slope[t] += u[m, t] * w[m, t]
    # Each case has a loop of its own, with no branch in it, so that it vectorises.
    if sample.is_logistic:
        for t in range(trials):
            slope[t] = _slope(True, slope[t], d[t], share)
    else:
        for t in range(trials):
            slope[t] = _slope(False, slope[t], d[t], share)
    for m in range(dim):
        ridge = sample.ridge[m]
        if is_first and not ridge:
            for t in range(trials):
                out[m, t] = u[m, t].conjugate() * slope[t]
        else:
            for t in range(trials):
                out[m, t] = u[m, t].conjugate() * slope[t] + (ridge * w[m, t] if is_first else out[m, t])


@inlined
def exp(x: float) -> float:
    """e^x = 2^n e^r with r small. The C library's version differs between machines, and does not vectorise."""
    x = min(max(x, -700.0), 700.0)
    n = np.rint(x / math.log(2))
    power = np.int64((np.int64(n) + 1023) << 52).view(np.float64)
    return power * polynomial(EXP, x - n * math.log(2))
