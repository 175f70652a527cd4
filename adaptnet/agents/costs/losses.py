"""The stochastic gradient on the rows that agents have just drawn, wherever those came from."""

import math
from typing import Any, NamedTuple

import numpy as np

from adaptnet.agents.kernels.draws import polynomial
from adaptnet.agents.kernels.jit import allow_method, flat, inlined, kernel
from adaptnet.agents.kernels.lanes import agents_at_once, load, over_agents_and_trials, store
from adaptnet.agents.kernels.vectors import aligned, conjugate

NO_ERRORS = "the logistic cost has none. Use least squares, or prox-l1, momentum or adam"
EXP = tuple(1 / math.factorial(n) for n in range(13, -1, -1))


class Sample(NamedTuple):
    """Rows u with targets d, under the loss |d - u w|^2, or ln(1 + exp(-d u w)) for labels d = ±1."""

    u: np.ndarray  # (batch, agent, dim, trial)
    d: np.ndarray  # (batch, agent, trial)
    ridge: np.ndarray  # (dim,): the loss also holds sum_m ridge_m w_m^2 / 2
    has_ridge: bool
    share: np.ndarray  # (agent, trial): multiplies the rest of it
    is_logistic: bool
    slope: np.ndarray  # (a few agents, trial): scratch space

    @kernel
    def gradient(self, w: np.ndarray, out: np.ndarray) -> None:
        """The mean over the batch."""
        batch, agents, _, trials = self.u.shape
        # The derivative of |e|^2 is 2e for real data, and e by the convention for complex data.
        factor = (1 if self.is_logistic or w.itemsize == 16 else 2) / batch
        for first in range(0, agents, len(self.slope)):
            count = min(len(self.slope), agents - first)
            for row in range(batch):
                _find_margin(count, trials, self, row, first, w)
                _turn_to_slopes(self, row, first, first + count, factor)
                _add_gradient(count, trials, self, row, first, w, out)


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
        bool(np.any(ridge)),
        np.full((agents, trials), np.reshape(share, (-1, 1)), float),
        is_logistic,
        aligned((agents_at_once(dim, trials), trials), dtype),
    )


def softplus(x: np.ndarray) -> np.ndarray:
    """ln(1 + e^x)"""
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


def sigmoid(x: np.ndarray) -> np.ndarray:
    """1 / (1 + e^-x)"""
    return np.exp(-softplus(-x))


@over_agents_and_trials
def _find_margin(i: Any, t: Any, sample: Sample, row: int, first: int, w: np.ndarray) -> None:
    k = i + first
    margin = load(sample.u, (row, k, 0, t)) * load(w, (k, 0, t))
    for m in range(1, w.shape[1]):
        margin += load(sample.u, (row, k, m, t)) * load(w, (k, m, t))
    store(sample.slope, (i, t), margin)


@inlined
def _turn_to_slopes(sample: Sample, row: int, first: int, stop: int, factor: float) -> None:
    """The loss's derivative with respect to the margin u w."""
    slope, d, share = flat(sample.slope), flat(sample.d[row, first:stop]), flat(sample.share[first:stop])
    if sample.is_logistic:
        for i in range(len(d)):
            slope[i] = -(factor * share[i]) * d[i].real / (1 + exp(d[i].real * slope[i].real))
    else:
        for i in range(len(d)):
            slope[i] = factor * share[i] * (slope[i] - d[i])


@over_agents_and_trials
def _add_gradient(
    i: Any, t: Any, sample: Sample, row: int, first: int, w: np.ndarray, out: np.ndarray
) -> None:
    k = i + first
    slope = load(sample.slope, (i, t))
    for m in range(w.shape[1]):
        term = conjugate(load(sample.u, (row, k, m, t))) * slope
        if row:
            term += load(out, (k, m, t))
        elif sample.has_ridge:
            term += sample.ridge[m] * load(w, (k, m, t))
        store(out, (k, m, t), term)


@inlined
def exp(x: float) -> float:
    """e^x = 2^n e^r with r small. The C library's version differs between machines, and does not vectorise."""
    x = min(max(x, -700.0), 700.0)
    n = np.rint(x / math.log(2))
    power = np.int64((np.int64(n) + 1023) << 52).view(np.float64)
    return power * polynomial(EXP, x - n * math.log(2))
