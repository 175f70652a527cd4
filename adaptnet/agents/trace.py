"""Watches some agents through rounds of one trial. It runs the step as written, so it changes no bit."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from adaptnet.agents.impaired import ImpairedMixing
from adaptnet.agents.itinerary import Channels
from adaptnet.agents.seat import Seat

if TYPE_CHECKING:
    from adaptnet.agents.host import Host


class Heard(NamedTuple):
    """One exchange at one agent. Its links are the entries of its column of the weights, in order."""

    sent: np.ndarray  # (dim,)
    values: np.ndarray  # (link, dim)
    was_sent: np.ndarray  # (link,)
    arrived: np.ndarray
    combined: np.ndarray | None


@dataclass
class Notes:
    """One round of one strategy at one agent."""

    round: int  # counted from 0
    strategy: int
    agent: int
    mu: float
    before: np.ndarray
    gradients: list[np.ndarray] = field(default_factory=list)
    exchanges: list[Heard] = field(default_factory=list)
    after: np.ndarray | None = None


class Span(NamedTuple):
    """What the host was doing, in seconds of the wall clock."""

    activity: str  # compute, send or wait
    start: float
    stop: float
    round: int


class Trace(NamedTuple):
    notes: list[Notes]
    spans: list[Span]


def advance_traced(host: "Host", rounds: int, agents: np.ndarray, trial: int) -> Trace:
    trace, seats = Trace([], []), host.seats
    rows = np.flatnonzero(np.isin(host.block.agents, agents) & (trial in host.block.trials))
    watchers = [
        Watcher(host, seat.channels, list(rows), trial - host.block.trials.start, trace.spans)
        for seat in seats
    ]
    host.seats = list(watchers)
    try:
        for _ in range(rounds):
            trace.spans.append(Span("compute", time.time(), 0, host.round))
            for i, watcher in enumerate(watchers):
                trace.notes.extend(watcher.begin(i))
            host.advance_as_written(np.zeros((1, len(host.meter.targets), host.shape[2])))
            for watcher, state in zip(watchers, host.states):
                for k, notes in watcher.notes.items():
                    notes.after = watcher.pick(state["w"], k)
            trace.spans[-1] = trace.spans[-1]._replace(stop=time.time())
    finally:
        host.seats = seats
    return trace


class Watcher(Seat):
    """A seat that takes notes on these rows of the host, in one of its trials."""

    def __init__(
        self, host: "Host", channels: Channels, rows: list[int], trial: int, spans: list[Span]
    ) -> None:
        super().__init__(host, channels)
        self.rows, self.trial, self.spans = rows, trial, spans
        self.notes: dict[int, Notes] = {}

    def pick(self, x: np.ndarray, rows: int | slice) -> np.ndarray:
        return x[rows, :, self.trial].copy()

    def begin(self, strategy: int) -> list[Notes]:
        ids, w, mu = self.host.block.agents, self.host.states[strategy]["w"], self.mu
        self.notes = {
            k: Notes(self.round, strategy, int(ids[k]), mu[k].item(), self.pick(w, k)) for k in self.rows
        }
        return list(self.notes.values())

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        gradient = super().gradient(w, sample)
        for k, notes in self.notes.items():
            notes.gradients.append(self.pick(gradient, k))
        return gradient

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        combined = super().combine(x, weights)
        for k, notes in self.notes.items():
            notes.exchanges[-1] = notes.exchanges[-1]._replace(combined=self.pick(combined, k))
        return combined

    def swap(self, channel: int, message: np.ndarray) -> np.ndarray:
        exchange = self.host.exchange
        waited, began = exchange.seconds if exchange else 0, time.time()
        received, ended = super().swap(channel, message), time.time()
        if exchange:
            sent = max(began, ended - (exchange.seconds - waited))
            self.spans[-1] = self.spans[-1]._replace(stop=began)
            stretches = [("send", began, sent), ("wait", sent, ended), ("compute", ended, 0)]
            self.spans.extend(Span(*stretch, self.round) for stretch in stretches)
        if self.notes:
            self._note_exchange(channel, message, received)
        return received

    def _note_exchange(self, channel: int, message: np.ndarray, received: np.ndarray) -> None:
        links, mixing = self.host.links, self.host.block.mixing
        starts = mixing.starts[mixing.matrices[channel, self.round % mixing.matrices.shape[1]]]
        was_sent = np.ones((starts[-1] - starts[0], self.host.shape[2]), bool)
        if isinstance(links, ImpairedMixing):  # listening counts messages and moves bursts on, so use a copy
            gates = links.gates
            gates = gates._replace(
                is_down=gates.is_down.copy(), sent=0 * gates.sent, delivered=0 * gates.delivered
            )
            values, arrived = self.listen(links._replace(gates=gates), channel, message, received)
            if gates.table.slot[channel] >= 0:
                was_sent = gates.sent[channel, starts[0] : starts[-1]] > 0
        else:
            values, arrived = self.listen(links, channel, message, received)
        for k, notes in self.notes.items():
            own = slice(starts[k] - starts[0], starts[k + 1] - starts[0])
            flags = was_sent[own, self.trial].copy(), self.pick(arrived, own)[:, 0]
            notes.exchanges.append(Heard(self.pick(message, k), self.pick(values, own), *flags, None))
