"""The weighted sum over a neighbourhood, always taken in the order of the senders' global ids.

Agent k adds up the entries `starts[k]` to `starts[k + 1]`. A sender is a row of `own` or, counting on, of `received`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.jit import array_at, inlined, inner, kernel, pasted, reshaped
from adaptnet.agents.kernels.vectors import (
    load,
    prefetch,
    store,
    zeros_1,
    zeros_2,
    zeros_4,
    zeros_8,
    zeros_16,
)

CACHED_NUMBERS = 100_000
CACHED_ROWS = 1024  # a strip of each stays in the cache
LOOK_AHEAD = 128  # entries


class Sums(NamedTuple):
    starts: np.ndarray
    senders: np.ndarray
    weights: np.ndarray
    own: np.ndarray
    received: np.ndarray
    out: np.ndarray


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
    sums = Sums(starts, senders, weights, own, received, out)
    agents, length = out.shape
    if length >= 8 and _all_hear_the_same(starts, senders, agents):
        _sum_in_threes(sums)
    elif length == 1:
        _sum_strip(sums, 0, agents, 0, zeros_1(), 0, zeros_1(), False)
    elif length <= 4:
        _sum_strip(sums, 0, agents, 0, zeros_2(), length - 2, zeros_2(), False)
    elif length < 8:
        _sum_strip(sums, 0, agents, 0, zeros_4(), length - 4, zeros_4(), False)
    elif length <= 12 and own.size > CACHED_NUMBERS:
        _sum_strip(sums, 0, agents, 0, zeros_8(), length - 4, zeros_4(), True)
    elif length <= 12:
        _sum_strip(sums, 0, agents, 0, zeros_8(), length - 4, zeros_4(), False)
    elif length <= 16:
        _sum_strip(sums, 0, agents, 0, zeros_8(), length - 8, zeros_8(), own.size > CACHED_NUMBERS)
    else:
        at_once = agents if len(own) + len(received) <= CACHED_ROWS else 1
        for first in range(0, agents, at_once):
            for j in range(0, length, 32):
                left, right = min(j, length - 16), min(j + 16, length - 16)
                _sum_strip(sums, first, first + at_once, left, zeros_16(), right, zeros_16(), False)


@inlined
def _sum_strip(
    sums: Sums,
    first: int,
    stop: int,
    left: int,
    like_left: Any,
    right: int,
    like_right: Any,
    looks_ahead: bool,
) -> None:
    """Two vectors of each row. Where they overlap, that only repeats some work."""
    starts, senders, weights, own, received, out = sums
    last = uint64(starts[-1] - 1)
    for k in range(first, stop):
        total_left, total_right = like_left, like_right
        for entry in range(uint64(starts[uint64(k)]), uint64(starts[uint64(k + 1)])):
            if looks_ahead:  # a distant sender's short row would otherwise stall the sum
                later = row_of(senders[min(entry + uint64(LOOK_AHEAD), last)], own, received)
                prefetch(later, (0,))
                prefetch(later, (len(later) - 1,))
            x = row_of(senders[entry], own, received)
            total_left += weights[entry] * load(x, (left,), like_left)
            total_right += weights[entry] * load(x, (right,), like_right)
        store(out, (k, left), total_left)
        store(out, (k, right), total_right)


@inlined
def _all_hear_the_same(starts: np.ndarray, senders: np.ndarray, agents: int) -> bool:
    """As on a complete graph. Any other is told apart at once."""
    count = starts[1] - starts[0]
    first = senders[starts[0] : starts[1]]
    for k in range(1, agents):
        if starts[k + 1] - starts[k] != count:
            return False
        others, differences = senders[starts[k] : starts[k + 1]], np.uint32(0)
        for i in range(uint64(count)):
            differences = np.uint32(differences | first[i] ^ others[i])
        if differences:
            return False
    return agents >= 3


@inner
def _sum_in_threes(sums: Sums) -> None:
    """Three agents share each vector that is loaded, as many as fit the registers. The loading is the bound."""
    starts, senders, weights, own, received, out = sums
    agents, length = out.shape
    count = starts[1] - starts[0]
    heard = senders[starts[0] : starts[1]]
    for j in range(0, length, 12):
        left, right = min(j, length - 8), min(j + 8, length - 4)
        for first in range(0, agents, 3):
            k = min(first, agents - 3)
            a = reshaped(weights[starts[k] :], (3, count))
            lefts, rights = (zeros_8(), zeros_8(), zeros_8()), (zeros_4(), zeros_4(), zeros_4())
            for i in range(uint64(count)):
                x = row_of(heard[i], own, received)
                lefts = _add_to_three(lefts, a, i, load(x, (left,), zeros_8()))
                rights = _add_to_three(rights, a, i, load(x, (right,), zeros_4()))
            for n in range(3):
                store(out, (k + n, left), lefts[n])
                store(out, (k + n, right), rights[n])


@inlined
def _add_to_three(totals: Any, a: np.ndarray, i: int, x: Any) -> Any:
    return totals[0] + a[0, i] * x, totals[1] + a[1, i] * x, totals[2] + a[2, i] * x


@inner
def lane_weighted_sums(
    starts: np.ndarray,
    senders: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
    received: np.ndarray,
    out: np.ndarray,
) -> None:
    """With weights (entry, lane), for two lanes or more, and rows that are (dim, lane)."""
    sums = Sums(starts, senders, weights, own, received, out)
    if weights.shape[1] >= 8:
        _sum_across_lanes(sums, zeros_8(), 8)
    else:
        _sum_across_lanes(sums, zeros_2(), 2)


@inlined
def _sum_across_lanes(sums: Sums, like: Any, width: int) -> None:
    """Four vectors of a row at a time, which overlap at its end."""
    starts, senders, weights, own, received, out = sums
    lanes = weights.shape[1]
    for k in range(len(out)):
        for j in range(0, lanes, width):
            lane = min(j, lanes - width)
            last = out.shape[1] - lanes + lane
            for i in range(lane, out.shape[1], 4 * lanes):
                places = i, min(i + lanes, last), min(i + 2 * lanes, last), min(i + 3 * lanes, last)
                totals = like, like, like, like
                for entry in range(uint64(starts[k]), uint64(starts[k + 1])):
                    a = load(weights[entry], (lane,), like)
                    x = row_of(senders[entry], own, received)
                    totals = (
                        totals[0] + a * load(x, (places[0],), like),
                        totals[1] + a * load(x, (places[1],), like),
                        totals[2] + a * load(x, (places[2],), like),
                        totals[3] + a * load(x, (places[3],), like),
                    )
                for n in range(4):
                    store(out, (k, places[n]), totals[n])


@pasted
def row_of(sender: int, own: np.ndarray, received: np.ndarray) -> np.ndarray:
    """By arithmetic, since the processor cannot guess on which side the next sender lies.

    The rows of `received` may be longer than those of `own`, and are then cut.
    """
    rows, length = own.shape
    is_received = -np.intp(sender >= rows)
    stride = length + ((received.shape[1] - length) & is_received)
    gap = np.intp(received.ctypes.data) - np.intp(own.ctypes.data) - 8 * rows * received.shape[1]
    address = np.intp(own.ctypes.data) + 8 * stride * sender + (gap & is_received)
    return array_at(address, (length,), np.float64)
