"""The weighted sum over a neighbourhood, always taken in the order of the senders' global ids."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.jit import allow_method, flat, inlined, kernel, pasted
from adaptnet.agents.kernels.rows import copy
from adaptnet.agents.kernels.vectors import (
    WIDE,
    add_product,
    half_zeros,
    load,
    prefetch,
    repeat,
    single_zero,
    store,
    wide_zeros,
)

CACHED_NUMBERS = 100_000
LOOK_AHEAD = 128  # entries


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
            copy(row_of(self.senders[starts[0] + link], own, received), values[link])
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
allow_method("hold")


@kernel
def weighted_sums(
    starts: np.ndarray,
    senders: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
    received: np.ndarray,
    out: np.ndarray,
) -> None:
    """With one weight for each entry."""
    if out.shape[1] > 2 * WIDE:
        _sum_along_rows(starts, senders, weights, own, received, out, wide_zeros(), WIDE)
    elif out.shape[1] >= WIDE // 2:
        _sum_along_rows(starts, senders, weights, own, received, out, half_zeros(), WIDE // 2)
    else:
        _sum_along_rows(starts, senders, weights, own, received, out, single_zero(), 1)


@kernel
def lane_weighted_sums(
    starts: np.ndarray,
    senders: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
    received: np.ndarray,
    out: np.ndarray,
) -> None:
    """With weights (entry, lane), for rows that are (dim, lane)."""
    if weights.shape[1] >= WIDE:
        _sum_across_lanes(starts, senders, weights, own, received, out, wide_zeros(), WIDE)
    else:
        _sum_across_lanes(starts, senders, weights, own, received, out, single_zero(), 1)


# Both take four vectors of a row at a time. At its end they overlap, which only repeats some work.


@inlined
def _sum_along_rows(
    starts: Any, senders: Any, weights: Any, own: Any, received: Any, out: Any, zero: Any, width: int
) -> None:
    last = out.shape[1] - width
    is_large = width == WIDE // 2 and own.size > CACHED_NUMBERS
    for k in range(len(out)):
        for j in range(0, out.shape[1], 4 * width):
            places = min(j, last), min(j + width, last), min(j + 2 * width, last), min(j + 3 * width, last)
            totals = zero, zero, zero, zero
            for entry in range(uint64(starts[k]), uint64(starts[k + 1])):
                if is_large:  # a distant sender's short row would otherwise stall the sum
                    later = row_of(
                        senders[min(entry + uint64(LOOK_AHEAD), uint64(starts[-1] - 1))], own, received
                    )
                    prefetch(later, 0, zero)
                    prefetch(later, last + width - 1, zero)
                totals = _add_row(
                    totals, repeat(weights[entry], zero), row_of(senders[entry], own, received), places
                )
            _store_all(out[k], places, totals)


@inlined
def _sum_across_lanes(
    starts: Any, senders: Any, weights: Any, own: Any, received: Any, out: Any, zero: Any, width: int
) -> None:
    lanes = weights.shape[1]
    for k in range(len(out)):
        for j in range(0, lanes, width):
            lane = min(j, lanes - width)
            last = out.shape[1] - lanes + lane
            for i in range(lane, out.shape[1], 4 * lanes):
                places = i, min(i + lanes, last), min(i + 2 * lanes, last), min(i + 3 * lanes, last)
                totals = zero, zero, zero, zero
                for entry in range(uint64(starts[k]), uint64(starts[k + 1])):
                    a = load(weights[entry], lane, zero)
                    totals = _add_row(totals, a, row_of(senders[entry], own, received), places)
                _store_all(out[k], places, totals)


@inlined
def _add_row(totals: Any, a: Any, x: np.ndarray, places: Any) -> Any:
    return (
        add_product(totals[0], a, load(x, places[0], a)),
        add_product(totals[1], a, load(x, places[1], a)),
        add_product(totals[2], a, load(x, places[2], a)),
        add_product(totals[3], a, load(x, places[3], a)),
    )


@inlined
def _store_all(row: np.ndarray, places: Any, totals: Any) -> None:
    for i in range(4):
        store(row, places[i], totals[i])


@pasted
def row_of(sender: int, own: np.ndarray, received: np.ndarray) -> np.ndarray:
    return own[sender] if sender < len(own) else received[uint64(sender - len(own))]


@pasted
def starts_of(mixing: Mixing, channel: int, round: int) -> np.ndarray:
    return mixing.starts[mixing.matrices[channel, round % mixing.matrices.shape[1]]]


def as_rows(x: np.ndarray) -> np.ndarray:
    """View (row, ..., trial) as (row, real numbers), since weights are real."""
    return x.reshape(len(x), -1).view(float)
