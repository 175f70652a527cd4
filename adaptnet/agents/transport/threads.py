"""Threads of one process need no frames: each writes its rows straight into the array that its peer reads."""

import time
from queue import SimpleQueue
from typing import Any

import numpy as np

from adaptnet.agents.kernels.rows import gather
from adaptnet.agents.transport.exchange import Exchange, Route
from adaptnet.agents.transport.frames import Aborted


class Signals:
    """All that the hosts of one process tell each other. None ends a host's wait."""

    def __init__(self, hosts: int) -> None:
        # By sender and receiver: where the receiver wants the rows, and then that they are there.
        pairs = [(sender, receiver) for sender in range(hosts) for receiver in range(hosts)]
        self.wanted: dict[tuple[int, int], SimpleQueue[Any]] = {pair: SimpleQueue() for pair in pairs}
        self.written: dict[tuple[int, int], SimpleQueue[Any]] = {pair: SimpleQueue() for pair in pairs}

    def abort(self) -> None:
        for queue in (*self.wanted.values(), *self.written.values()):
            queue.put(None)


class ThreadExchange(Exchange):
    def __init__(self, host: int, signals: Signals) -> None:
        self.host = host
        self.signals = signals
        self.seconds = 0.0
        self.bytes = 0

    def send_and_receive(self, route: Route, round: int, own: np.ndarray, into: np.ndarray) -> None:
        wanted, written = self.signals.wanted, self.signals.written
        sources = route.sources.tolist()
        for sender, first, stop in sources:
            wanted[sender, self.host].put(into[first:stop])
        for rows, peers in route.sends:
            for peer in peers.tolist():
                place = self._wait_for(wanted[self.host, peer])
                gather(own, rows, place)
                written[self.host, peer].put(True)
                self.bytes += place.nbytes
        for sender, _, _ in sources:
            self._wait_for(written[sender, self.host])

    def _wait_for(self, queue: SimpleQueue[Any]) -> Any:
        began = time.perf_counter()
        if (signal := queue.get()) is None:
            raise Aborted
        self.seconds += time.perf_counter() - began
        return signal
