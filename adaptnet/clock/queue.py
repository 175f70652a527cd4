"""A binary heap that holds each agent's next event. Ties go to the lower rank, and then to the lower position."""

from typing import NamedTuple

import numpy as np

from adaptnet.agents.kernels.jit import inlined, kernel

AGENT_BITS = 32


class Queue(NamedTuple):
    times: np.ndarray  # by place in the heap, like the next
    keys: np.ndarray  # the rank, above the agent
    places: np.ndarray  # (agent,)


def queue_for(agents: int) -> Queue:
    """With every event at time zero."""
    return Queue(np.zeros(agents), np.arange(agents), np.arange(agents))


@inlined
def first_agent(queue: Queue) -> int:
    return queue.keys[0] & (2**AGENT_BITS - 1)


@kernel
def move(queue: Queue, agent: int, time: float, rank: int) -> None:
    times, keys = queue.times, queue.keys
    key = rank << AGENT_BITS | agent
    place = queue.places[agent]
    while place and _precedes(time, key, times[(place - 1) // 2], keys[(place - 1) // 2]):
        parent = (place - 1) // 2
        _put(queue, place, times[parent], keys[parent])
        place = parent
    while 2 * place + 1 < len(times):
        child = 2 * place + 1
        if child + 1 < len(times):
            child += _precedes(times[child + 1], keys[child + 1], times[child], keys[child])
        if not _precedes(times[child], keys[child], time, key):
            break
        _put(queue, place, times[child], keys[child])
        place = child
    _put(queue, place, time, key)


@inlined
def _precedes(time: float, key: int, other_time: float, other_key: int) -> bool:
    return (time < other_time) | ((time == other_time) & (key < other_key))


@inlined
def _put(queue: Queue, place: int, time: float, key: int) -> None:
    queue.times[place] = time
    queue.keys[place] = key
    queue.places[key & (2**AGENT_BITS - 1)] = place
