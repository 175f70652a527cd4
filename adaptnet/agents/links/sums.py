"""The weighted sum over a neighbourhood, always taken in the order of the senders' global ids.

Agent k adds up the entries `starts[k]` to `starts[k + 1]`. A sender is a row of `own` or, counting on, of `received`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.jit import array_at, inlined, inner, kernel, pasted, reshaped
from adaptnet.agents.kernels.lanes import lanes, load, prefetch, store, zeros_for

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
    is_complete = starts[agents] - starts[0] == agents * (len(own) + len(received))
    is_far = own.size > CACHED_NUMBERS
    if is_complete and length >= 8 and agents >= 3:
        _sum_in_threes(sums)
    elif length == 1:
        _sum_strip(sums, 0, agents, lanes(0, 1), lanes(0, 1), False)
    elif length <= 4:
        _sum_strip(sums, 0, agents, lanes(0, 2), lanes(length - 2, 2), False)
    elif length < 8:
        _sum_strip(sums, 0, agents, lanes(0, 4), lanes(length - 4, 4), False)
    elif length <= 12 and is_far:
        _sum_strip(sums, 0, agents, lanes(0, 8), lanes(length - 4, 4), True)
    elif length <= 12:
        _sum_strip(sums, 0, agents, lanes(0, 8), lanes(length - 4, 4), False)
    elif length <= 16:
        _sum_strip(sums, 0, agents, lanes(0, 8), lanes(length - 8, 8), is_far)
    else:
        at_once = agents if len(own) + len(received) <= CACHED_ROWS else 1
        for first in range(0, agents, at_once):
            for j in range(0, length, 32):
                left, right = lanes(min(j, length - 16), 16), lanes(min(j + 16, length - 16), 16)
                _sum_strip(sums, first, first + at_once, left, right, False)


@inlined
def _sum_strip(sums: Sums, first: int, stop: int, left: Any, right: Any, looks_ahead: bool) -> None:
    """Two vectors of each row. Where they overlap, that only repeats some work."""
    starts, senders, weights, own, received, out = sums
    last = uint64(starts[-1] - 1)
    for k in range(first, stop):
        total_left, total_right = zeros_for((left,)), zeros_for((right,))
        for entry in range(uint64(starts[uint64(k)]), uint64(starts[uint64(k + 1)])):
            if looks_ahead:  # a distant sender's short row would otherwise stall the sum
                later = row_of(senders[min(entry + uint64(LOOK_AHEAD), last)], own, received)
                prefetch(later, (0,))
                prefetch(later, (len(later) - 1,))
            x = row_of(senders[entry], own, received)
            total_left += weights[entry] * load(x, (left,))
            total_right += weights[entry] * load(x, (right,))
        store(out, (k, left), total_left)
        store(out, (k, right), total_right)


@inner
def _sum_in_threes(sums: Sums) -> None:
    """Three agents share each vector that is loaded, as many as fit the registers. The loading is the bound."""
    starts, senders, weights, own, received, out = sums
    agents, length = out.shape
    count = starts[1] - starts[0]
    heard = senders[starts[0] : starts[1]]
    for j in range(0, length, 12):
        left, right = lanes(min(j, length - 8), 8), lanes(min(j + 8, length - 4), 4)
        wide, narrow = zeros_for((left,)), zeros_for((right,))
        for first in range(0, agents, 3):
            k = min(first, agents - 3)
            a = reshaped(weights[starts[k] :], (3, count))
            lefts, rights = (wide, wide, wide), (narrow, narrow, narrow)
            for i in range(uint64(count)):
                x = row_of(heard[i], own, received)
                lefts = _add_to_three(lefts, a, i, load(x, (left,)))
                rights = _add_to_three(rights, a, i, load(x, (right,)))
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
        _sum_across_lanes(sums, lanes(0, 8), 8)
    else:
        _sum_across_lanes(sums, lanes(0, 2), 2)


@inlined
def _sum_across_lanes(sums: Sums, first_lanes: Any, width: int) -> None:
    """Four vectors of a row at a time, which overlap at its end."""
    starts, senders, weights, own, received, out = sums
    step, length = weights.shape[1], out.shape[1]
    zero = zeros_for((first_lanes,))
    for k in range(len(out)):
        for j in range(0, step, width):
            some = first_lanes + min(j, step - width)
            for i in range(0, length, 4 * step):
                last = length - step
                places = (
                    some + i,
                    some + min(i + step, last),
                    some + min(i + 2 * step, last),
                    some + min(i + 3 * step, last),
                )
                totals = zero, zero, zero, zero
                for entry in range(uint64(starts[k]), uint64(starts[k + 1])):
                    a = load(weights, (entry, some))
                    x = row_of(senders[entry], own, received)
                    totals = (
                        totals[0] + a * load(x, (places[0],)),
                        totals[1] + a * load(x, (places[1],)),
                        totals[2] + a * load(x, (places[2],)),
                        totals[3] + a * load(x, (places[3],)),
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
