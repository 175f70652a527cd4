"""A strategy's messages, and how long each takes on its link, its sender's uplink and its receiver's downlink."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.draws import STRAGGLERS, words_for
from adaptnet.agents.kernels.jit import inlined
from adaptnet.experiment.problem import Problem


class Timetable(NamedTuple):
    """Messages are sorted by phase, then by call, then by sender. Times are in seconds, or in whole nanoseconds."""

    is_gradient: np.ndarray  # (call,), like the next
    overhead: np.ndarray  # what an exchange takes beyond its messages
    starts: np.ndarray  # (phase x call, agent + 1): where each sender's messages begin
    sender: np.ndarray  # (message,), like the next seven
    receiver: np.ndarray
    link: np.ndarray  # the same for all messages from one sender to one receiver
    size: np.ndarray
    transfer: np.ndarray  # for how long it occupies the link
    upload: np.ndarray
    download: np.ndarray
    latency: np.ndarray
    compute: np.ndarray  # (agent,), like the next two
    straggler_chance: np.ndarray
    straggling: np.ndarray  # what a gradient then takes
    events: np.ndarray  # (event, 2): from this round, and up to that one
    cut: np.ndarray  # (event, message)
    absent: np.ndarray  # (event, agent)
    seed: int


class Carriers(NamedTuple):
    """When each has carried all that it was given."""

    links: np.ndarray
    uplinks: np.ndarray
    downlinks: np.ndarray
    is_sent: np.ndarray  # (message,): the choice for `transmit`
    through: np.ndarray  # (message,): its answer


def timetable_of(problem: Problem, label: str, in_nanoseconds: bool = False) -> Timetable:
    speeds = problem.speeds
    assert speeds
    links = problem.links_of(label)
    calls = problem.schedules[label].calls
    none = np.empty(0, int)
    batches = []
    for weights in problem.weights[label]:
        for call in calls:
            l, k = weights[call.weights].tocsr().nonzero() if call.weights else (none, none)
            l, k = l[l != k].astype(int), k[l != k].astype(int)
            batches.append((l, k, links.size(l, k, call.numbers, call.bytes)))
    l, k, size = map(np.concatenate, zip((none, none, np.empty(0)), *batches))
    firsts = np.cumsum([0] + [len(senders) for senders, _, _ in batches])
    everyone = np.arange(problem.agents + 1)
    starts = [first + senders.searchsorted(everyone) for first, (senders, _, _) in zip(firsts, batches)]
    overhead = np.zeros(len(calls))
    # A ring all-reduce takes the place of all its messages. The first exchange waits for everyone.
    share = 0 if problem.strategies[label].is_all_reduce else 1
    if not share:
        first = next(i for i, call in enumerate(calls) if call.weights)
        overhead[first] = speeds.all_reduce_seconds(calls[first].bytes)

    def timed(seconds: np.ndarray) -> np.ndarray:
        return np.rint(seconds * 1e9) if in_nanoseconds else seconds

    def for_each_message(seconds: np.ndarray) -> np.ndarray:
        return timed(seconds) if share else np.zeros(len(l))

    events = links.events
    with np.errstate(divide="ignore"):
        transfer = size / speeds.bandwidth.at(l, k)
    return Timetable(
        is_gradient=np.array([not call.weights for call in calls], bool),
        overhead=timed(overhead),
        starts=np.array(starts, int).reshape(-1, len(everyone)),
        # Unsigned, so that kernels need not check for negative indices.
        sender=l.astype(np.uint32),
        receiver=k.astype(np.uint32),
        link=np.unique(l * problem.agents + k, return_inverse=True)[1].astype(np.uint32),
        size=size.astype(float),
        transfer=for_each_message(transfer),
        upload=for_each_message(size / speeds.uplink[l]),
        download=for_each_message(size / speeds.downlink[k]),
        latency=for_each_message(speeds.latency.at(l, k)),
        compute=timed(speeds.compute),
        straggler_chance=speeds.straggler_chance,
        straggling=timed(speeds.compute * speeds.straggler_factor),
        events=np.array([event[:2] for event in events], int).reshape(-1, 2),
        cut=np.array([event.silences(l, k) for event in events], bool).reshape(len(events), len(l)),
        absent=np.array([event.absent for event in events], bool).reshape(-1, problem.agents),
        seed=problem.experiment.seed,
    )


def carriers_for(table: Timetable) -> Carriers:
    messages = len(table.link)
    uplinks, downlinks = np.zeros((2, len(table.compute)))
    return Carriers(np.zeros(messages), uplinks, downlinks, np.ones(messages, bool), np.zeros(messages))


@inlined
def transmit(table: Timetable, carriers: Carriers, slot: int, sender: int, now: float) -> None:
    """One agent's messages of an exchange share its uplink, so they all leave it together."""
    messages = range(uint64(table.starts[slot, sender]), uint64(table.starts[slot, sender + 1]))
    uploaded = max(carriers.uplinks[sender], now)
    for m in messages:
        if carriers.is_sent[m]:
            uploaded += table.upload[m]
    carriers.uplinks[sender] = uploaded
    for m in messages:
        if carriers.is_sent[m]:
            link, k = table.link[m], table.receiver[m]
            carriers.links[link] = carried = max(carriers.links[link], now) + table.transfer[m]
            carriers.through[m] = max(uploaded, carried)
            if table.download[m]:
                carriers.downlinks[k] = max(carriers.downlinks[k], now) + table.download[m]
                carriers.through[m] = max(carriers.through[m], carriers.downlinks[k])


@inlined
def gradient_time(table: Timetable, k: int, trial: int, step: int) -> float:
    chance = table.straggler_chance[k]
    straggles = chance > 0 and words_for(table.seed, k, 0, trial, step, STRAGGLERS, 0)[0] < chance * 2**32
    return table.straggling[k] if straggles else table.compute[k]


@inlined
def is_marked(events: np.ndarray, marks: np.ndarray, index: int, round: int) -> bool:
    marked = False
    for event in range(len(events)):
        marked |= marks[event, index] and events[event, 0] <= round < events[event, 1]
    return marked
