"""Kernels on arrays (row, lane). Agent k's rows run from `starts[k]` to `starts[k + 1]`, less `starts[0]`."""

from typing import Any

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.jit import flat, inlined, kernel
from adaptnet.agents.kernels.lanes import lanes, load, over_agents_and_trials, store, zeros_for
from adaptnet.agents.kernels.vectors import squared

STRIP = 256  # lanes that are sorted together, so that they stay in the cache


@inlined
def copy(x: np.ndarray, into: np.ndarray) -> None:
    for j in range(len(x)):
        into[j] = x[j]


@inlined
def copy_row(x: np.ndarray, into: np.ndarray) -> None:
    """As many doubles as `into` holds. `copy` would take a short row one number at a time."""
    length = len(into)
    if length < 4:
        for j in range(min(length, 3)):
            into[j] = x[j]
        return
    for j in range(0, length, 4):
        some = lanes(min(j, length - 4), 4)
        store(into, (some,), load(x, (some,)))


@kernel
def gather(x: np.ndarray, rows: np.ndarray, into: np.ndarray) -> None:
    for i in range(len(rows)):
        copy_row(x[uint64(rows[i])], into[i])


@kernel
def repeat_each(starts: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(starts) - 1):
        for link in range(uint64(starts[k] - starts[0]), uint64(starts[k + 1] - starts[0])):
            copy_row(x[k], out[link])


@kernel
def sum_each(starts: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(starts) - 1):
        total = out[k]
        total[:] = 0
        for link in range(uint64(starts[k] - starts[0]), uint64(starts[k + 1] - starts[0])):
            for j in range(len(total)):
                total[j] += y[link, j]


@kernel
def squared_gaps(x: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    """From x (row, entry, lane), find the rows' `mean`, and put each one's squared distance from it in `out`."""
    rows, _, trials = x.shape
    total = flat(mean)
    total[:] = 0
    for k in range(rows):
        row = flat(x[k])
        for j in range(len(total)):
            total[j] += row[j]
    for j in range(len(total)):
        total[j] /= rows
    _squared_gap(rows, trials, x, mean, out)


@over_agents_and_trials
def _squared_gap(k: Any, t: Any, x: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    total = zeros_for((k, t))
    for m in range(len(mean)):
        total += squared(load(x, (k, m, t)) - load(mean, (m, t)))
    store(out, (k, t), total)


@kernel
def trimmed_mean_of_each(
    starts: np.ndarray, y: np.ndarray, trim: float, bounds: np.ndarray, out: np.ndarray
) -> None:
    """Without the NaNs, and without `trim` at each end: a number of rows or, below one, a share of them.

    At least the middle one or two remain. It sorts `y`, and `bounds` (2, lane) is scratch space.
    """
    first, stop = bounds[0], bounds[1]
    for k in range(len(starts) - 1):
        own = y[starts[k] - starts[0] : starts[k + 1] - starts[0]]
        sort(own)
        stop[:] = 0
        for row in own:
            for j in range(len(stop)):
                stop[j] += row[j] == row[j]
        for j in range(len(stop)):
            cut = trim if trim >= 1 else np.floor(trim * stop[j])
            first[j] = min(cut, np.floor((stop[j] - 1) / 2))
            stop[j] -= first[j]
        total = out[k]
        total[:] = 0
        for rank in range(len(own)):
            for j in range(len(total)):
                value = own[rank, j]
                total[j] += value if (first[j] <= rank) & (rank < stop[j]) else 0.0
        for j in range(len(total)):
            total[j] /= stop[j] - first[j]


@kernel
def sort(x: np.ndarray) -> None:
    """Each lane on its own, with NaN last, by Batcher's merge exchange (Knuth, algorithm 5.2.2M).

    Which rows it compares does not depend on their values, so the lanes run side by side.
    """
    count, width = x.shape
    top = 1
    while 2 * top < count:
        top *= 2
    for first in range(0, width, STRIP):
        strip = slice(first, min(first + STRIP, width))
        p = top
        while p:
            q, r, distance = top, 0, p
            while distance:
                for i in range(count - distance):
                    if i & p == r:
                        _order(x[i, strip], x[i + distance, strip])
                distance, q, r = q - p, q // 2, p
            p //= 2


@inlined
def _order(low: np.ndarray, high: np.ndarray) -> None:
    for j in range(len(low)):
        a, b = low[j], high[j]
        swaps = (a > b) | (a != a)
        low[j] = b if swaps else a
        high[j] = a if swaps else b
