"""Moves every agent's clock through the rounds. Memory does not grow with their number."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.draws import STRAGGLERS, gossip_pair, words_for
from adaptnet.agents.kernels.jit import inlined, kernel


class MessageTimes(NamedTuple):
    """A strategy's messages, sorted by phase and then by call, and what its agents take to compute."""

    is_gradient: np.ndarray  # (call,)
    starts: np.ndarray  # (phase x call + 1,): where each call's messages begin
    sender: np.ndarray  # (message,), like the next six
    receiver: np.ndarray
    link: np.ndarray  # the same for all messages from one sender to one receiver
    transfer: np.ndarray  # seconds for which it occupies the link
    latency: np.ndarray
    delay: np.ndarray  # in rounds
    pair: np.ndarray  # the link's number in a gossip draw
    pairs: int  # how many take part in it; 0 without gossip
    compute: np.ndarray  # (agent,), like the next two
    straggler_chance: np.ndarray
    straggler_factor: np.ndarray
    events: np.ndarray  # (event, 2): from this round, and up to that one
    cut: np.ndarray  # (event, message)
    absent: np.ndarray  # (event, agent)
    seed: int


class Clocks(NamedTuple):
    now: np.ndarray  # (agent,)
    heard: np.ndarray  # (agent,): when the last message of this exchange arrives
    free: np.ndarray  # (link,): when it has sent all that it was given
    arrivals: np.ndarray  # (recent round, message): for delayed links


def finish_times(table: MessageTimes, trial: int, rounds: np.ndarray) -> np.ndarray:
    """When the last agent finishes each of these rounds, which ascend and are counted from 1."""
    now, heard = np.zeros((2, len(table.compute)))
    arrivals = np.zeros((table.delay.max(initial=0) + 1, len(table.link)))
    times = np.empty(len(rounds))
    _advance(table, Clocks(now, heard, np.zeros(len(table.link)), arrivals), trial, rounds, times)
    return times


@kernel
def _advance(table: MessageTimes, clocks: Clocks, trial: int, rounds: np.ndarray, times: np.ndarray) -> None:
    calls = len(table.is_gradient)
    done = 0
    latest = 0.0
    for mark in range(len(rounds)):
        for round in range(done, rounds[mark]):
            for call in range(calls):
                if table.is_gradient[call]:
                    _compute(table, clocks, trial, round)
                else:
                    _exchange(table, clocks, trial, round, (round * calls + call) % (len(table.starts) - 1))
            for k in range(len(clocks.now)):
                latest = max(latest, clocks.now[k])
            if len(table.events):
                for k in range(len(clocks.now)):
                    if is_marked(table.events, table.absent, k, round):
                        clocks.now[k] = latest  # so that it does not rejoin in the past
        done = rounds[mark]
        times[mark] = latest


@inlined
def _compute(table: MessageTimes, clocks: Clocks, trial: int, round: int) -> None:
    for k in range(len(clocks.now)):
        chance = table.straggler_chance[k]
        straggles = (
            chance > 0 and words_for(table.seed, k, 0, trial, round, STRAGGLERS, 0)[0] < chance * 2**32
        )
        if not is_marked(table.events, table.absent, k, round):
            clocks.now[k] += table.compute[k] * (table.straggler_factor[k] if straggles else 1.0)


@inlined
def _exchange(table: MessageTimes, clocks: Clocks, trial: int, round: int, slot: int) -> None:
    now = clocks.now
    heard = clocks.heard
    depth = len(clocks.arrivals)
    open_pair = gossip_pair(table.seed, trial, round, table.pairs)
    row = round % depth
    has_gaps = table.pairs > 0 or len(table.events) > 0
    for m in range(uint64(table.starts[slot]), uint64(table.starts[slot + 1])):
        if has_gaps and (
            (table.pairs > 0 and table.pair[m] != open_pair) or is_marked(table.events, table.cut, m, round)
        ):
            clocks.arrivals[row, m] = 0
            continue
        link, k = table.link[m], table.receiver[m]
        sent = max(clocks.free[link], now[table.sender[m]]) + table.transfer[m]
        clocks.free[link] = sent
        arrival = sent + table.latency[m]
        if depth > 1:
            clocks.arrivals[row, m] = arrival
            # A negative row counts from the end, and holds zero until the first message is due.
            arrival = clocks.arrivals[row - table.delay[m], m]
        heard[k] = max(heard[k], arrival)
    for k in range(len(now)):
        if not is_marked(table.events, table.absent, k, round):
            now[k] = max(now[k], heard[k])
        heard[k] = 0


@inlined
def is_marked(events: np.ndarray, marks: np.ndarray, index: int, round: int) -> bool:
    marked = False
    for event in range(len(events)):
        marked |= marks[event, index] and events[event, 0] <= round < events[event, 1]
    return marked
