"""A host learns the values of agents on other hosts only here: one frame to and from each peer."""

import time
from typing import NamedTuple, Protocol

import numpy as np

from adaptnet.agents.transport.frames import Expected, Frame, Mailbox, Source, pack


class Transport(Protocol):
    """Carries frames between hosts, which it knows by number."""

    def send(self, peers: list[int], frame: bytearray) -> None: ...

    def receive(self, sender: int) -> Frame:
        """The next frame from this sender, or from any that shares an inbox with it."""


class Route(NamedTuple):
    """Who needs what under one combination matrix."""

    sends: list[tuple[np.ndarray, list[int]]]  # some of this host's rows, and the peers that need them
    sources: list[Source]  # the peers whose rows, laid end to end, are the received values

    @property
    def rows(self) -> int:
        """How many it receives."""
        return sum(rows for _, rows in self.sources)


class Exchange:
    """Waiting for its sources is all that keeps a host in step with the others."""

    def __init__(
        self, host: int, transport: Transport, epoch: int = 0, expected: Expected | None = None
    ) -> None:
        self.host = host
        self.transport = transport
        self.mailbox = Mailbox(transport.receive, expected)
        self.tag = (epoch, -1, 0)
        self.seconds = 0.0  # spent waiting
        self.bytes = 0  # sent

    def send_and_receive(self, route: Route, round: int, own: np.ndarray, into: memoryview) -> None:
        """Send rows of `own` to the peers that need them, and fill the bytes `into` with the rows that they sent."""
        epoch, last_round, exchange = self.tag
        self.tag = tag = (epoch, round, exchange + 1 if round == last_round else 0)
        sends, sources = route
        for rows, peers in sends:
            values = own if len(rows) == len(own) else own.take(rows, axis=0)
            frame = pack(tag, self.host, values.data)
            self.transport.send(peers, frame)
            self.bytes += len(frame) * len(peers)
        began = time.perf_counter()
        self.mailbox.collect(tag, sources, 8 * own.shape[1], into)
        self.seconds += time.perf_counter() - began
