"""Moves every agent's clock through rounds in which all wait. Memory does not grow with their number."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.draws import gossip_pair
from adaptnet.agents.kernels.jit import inlined, kernel
from adaptnet.clock.messages import Carriers, Timetable, carriers_for, gradient_time, is_marked, transmit
from adaptnet.topology.links import LinkModel


class Clocks(NamedTuple):
    table: Timetable
    carriers: Carriers
    trial: int
    delay: np.ndarray  # (message,): in rounds
    pair: np.ndarray  # (message,): the link's number in a gossip draw
    pairs: int  # how many take part in it; 0 without gossip
    has_downlinks: bool
    order: np.ndarray  # in which the agents send
    now: np.ndarray  # (agent,)
    heard: np.ndarray  # (agent,): when the last message of this exchange arrives
    arrivals: np.ndarray  # (recent round, message): for delayed links


def finish_times(table: Timetable, links: LinkModel, trial: int, rounds: np.ndarray) -> np.ndarray:
    """When the last agent finishes each of these rounds, which ascend and are counted from 1."""
    l, k = table.sender.astype(int), table.receiver.astype(int)
    delay = links.delay.at(l, k).astype(int)
    clocks = Clocks(
        table,
        carriers_for(table),
        trial,
        delay,
        pair=links.gossip.at(l, k).astype(int) - 1,
        pairs=int(links.gossip.values.max(initial=0)),
        has_downlinks=bool(table.download.any()),
        order=np.arange(len(table.compute)),
        now=np.zeros(len(table.compute)),
        heard=np.zeros(len(table.compute)),
        arrivals=np.zeros((delay.max(initial=0) + 1, len(l))),
    )
    times = np.empty(len(rounds))
    _advance(clocks, rounds, times)
    return times


@partial(kernel, allocates=True)
def _in_order_of_time(now: np.ndarray, order: np.ndarray) -> None:
    order[:] = np.argsort(now, kind="mergesort")


@kernel
def _advance(clocks: Clocks, rounds: np.ndarray, times: np.ndarray) -> None:
    table = clocks.table
    calls = len(table.is_gradient)
    done = 0
    latest = 0.0
    for mark in range(len(rounds)):
        for round in range(done, rounds[mark]):
            for call in range(calls):
                if table.is_gradient[call]:
                    _compute(clocks, round)
                else:
                    _exchange(clocks, round, (round * calls + call) % len(table.starts), table.overhead[call])
            for k in range(len(clocks.now)):
                latest = max(latest, clocks.now[k])
            if len(table.events):
                for k in range(len(clocks.now)):
                    if is_marked(table.events, table.absent, k, round):
                        clocks.now[k] = latest  # so that it does not rejoin in the past
        done = rounds[mark]
        times[mark] = latest


@inlined
def _compute(clocks: Clocks, round: int) -> None:
    table = clocks.table
    for k in range(len(clocks.now)):
        if not is_marked(table.events, table.absent, k, round):
            clocks.now[k] += gradient_time(table, k, clocks.trial, round)


@inlined
def _exchange(clocks: Clocks, round: int, slot: int, overhead: float) -> None:
    table, carriers = clocks.table, clocks.carriers
    now, heard = clocks.now, clocks.heard
    messages = range(uint64(table.starts[slot, 0]), uint64(table.starts[slot, -1]))
    if clocks.pairs or len(table.events):
        open_pair = gossip_pair(table.seed, clocks.trial, round, clocks.pairs)
        for m in messages:
            is_idle = clocks.pairs > 0 and clocks.pair[m] != open_pair
            carriers.is_sent[m] = not (is_idle or is_marked(table.events, table.cut, m, round))
    if clocks.has_downlinks:  # they serve the messages in the order of sending
        _in_order_of_time(now, clocks.order)
    for sender in clocks.order:
        transmit(table, carriers, slot, sender, now[sender])
    depth = len(clocks.arrivals)
    row = round % depth
    for m in messages:
        arrival = carriers.through[m] + table.latency[m] if carriers.is_sent[m] else 0.0
        if depth > 1:
            clocks.arrivals[row, m] = arrival
            # A negative row counts from the end, and holds zero until the first message is due.
            arrival = clocks.arrivals[row - clocks.delay[m], m] * carriers.is_sent[m]
        heard[table.receiver[m]] = max(heard[table.receiver[m]], arrival)
    for k in range(len(now)):
        if not is_marked(table.events, table.absent, k, round):
            now[k] = max(now[k], heard[k]) + overhead
        heard[k] = 0
