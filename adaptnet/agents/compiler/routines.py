"""Kernels in the form of a pass: each takes the address of its list of arguments.

The executor calls them by address, so that each is compiled only once some step needs it.
"""

import numpy as np

from adaptnet.agents.kernels import rows
from adaptnet.agents.kernels.addresses import call_at
from adaptnet.agents.kernels.jit import array_at, pasted, routine

WORD = 8  # bytes in an argument


@routine
def numpy_loop(address: int) -> None:
    function, context, data, _, arrays = array_at(address, (5,), np.int64)
    count = address + 3 * WORD
    buffers = address + 5 * WORD
    call_at(function, (context, buffers, count, buffers + arrays * WORD, data))


@routine
def take(address: int) -> None:
    out, x, index, count, width, taken, lanes = array_at(address, (7,), np.int64)
    result = array_at(out, (count, taken, lanes), np.float64)
    source = array_at(x, (count, width, lanes), np.float64)
    positions = array_at(index, (taken,), np.int64)
    for k in range(count):
        for i in range(taken):
            rows.copy(source[k, positions[i]], result[k, i])


@routine
def sort(address: int) -> None:
    x, count, lanes = array_at(address, (3,), np.int64)
    rows.sort(array_at(x, (count, lanes), np.float64))


@routine
def link_weights(address: int) -> None:
    out, weights, starts = _over_links(address)
    rows.copy(weights[starts[0] : starts[-1], 0], out[:, 0])


@routine
def to_links(address: int) -> None:
    out, x, starts = _over_links(address)
    rows.repeat_each(starts, x, out)


@routine
def sum_links(address: int) -> None:
    out, y, starts = _over_links(address)
    rows.sum_each(starts, y, out)


@routine
def trimmed_mean(address: int) -> None:
    out, y, starts = _over_links(address)
    trim, scratch = array_at(address + 5 * WORD, (2,), np.int64)
    bounds = array_at(scratch, (2, out.shape[1]), np.float64)
    rows.trimmed_mean_of_each(starts, y, array_at(trim, (1,), np.float64)[0], bounds, out)


@pasted
def _over_links(address: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The result, the operand, and where each agent's links start. Only the starts tell how many rows are used."""
    out, x, first, agents, width = array_at(address, (5,), np.int64)
    starts = array_at(first, (agents + 1,), np.int64)
    shape = (max(starts[-1], agents), width)
    return array_at(out, shape, np.float64), array_at(x, shape, np.float64), starts
