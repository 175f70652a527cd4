"""Colours the agents so that those of one colour lie far apart. Importing this module loads Numba."""

from functools import partial

import numpy as np

from adaptnet.agents.kernels.jit import kernel


@partial(kernel, allocates=True)
def far_apart(starts: np.ndarray, neighbours: np.ndarray, count: int) -> np.ndarray:
    """Each agent in turn searches outwards, and takes a colour that it meets last or not at all."""
    agents = len(starts) - 1
    colours = np.full(agents, -1)
    queue = np.empty(agents, np.int64)
    visited_by, met_by = np.full(agents, -1), np.full(count, -1)
    colour = 0
    for k in range(agents):
        queue[0], visited_by[k] = k, k
        head, tail, met = 0, 1, 0
        while head < tail < 4 * count and met < count - 1:
            first, last = starts[queue[head]], starts[queue[head] + 1]
            if last - first > 4 * count:  # of a hub's neighbours a stretch will do, a new one each time
                first += k * count % (last - first - 4 * count)
                last = first + 4 * count
            for l in neighbours[first:last]:
                if visited_by[l] != k:
                    queue[tail], visited_by[l] = l, k
                    tail += 1
                    if colours[l] >= 0 and met_by[colours[l]] != k and met < count - 1:
                        met_by[colours[l]] = k
                        met += 1
            head += 1
        while met_by[colour] == k:
            colour = (colour + 1) % count
        colours[k] = colour
        colour = (colour + 1) % count
    return colours
