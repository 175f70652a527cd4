"""A host learns the values of agents on other hosts only here. Between processes, they travel in frames."""

import time
from typing import NamedTuple, Protocol

import numpy as np

from adaptnet.agents.kernels.jit import array_at, kernel
from adaptnet.agents.kernels.rows import copy, gather
from adaptnet.agents.transport.frames import HEADER_BYTES, Transport, header


class Route(NamedTuple):
    """Who needs what under one combination matrix."""

    sends: list[tuple[np.ndarray, np.ndarray]]  # some of this host's rows, and the peers that need them
    sources: np.ndarray  # (peer, 3): its number, and where its rows start and stop among those received

    @property
    def rows(self) -> int:
        """How many it receives."""
        return int(self.sources[-1, 2]) if len(self.sources) else 0


class Exchange(Protocol):
    seconds: float  # spent waiting
    bytes: int  # sent

    def send_and_receive(self, route: Route, round: int, own: np.ndarray, into: np.ndarray) -> None:
        """Send rows of `own` to the peers that need them, and fill `into` with the rows that they sent."""


class FrameExchange(Exchange):
    """One frame to and from each peer. Waiting for its sources is all that keeps a host in step with the others."""

    def __init__(self, host: int, transport: Transport, epoch: int = 0) -> None:
        self.host = host
        self.transport = transport
        self.tag = (epoch, -1, 0)
        self.seconds = 0.0
        self.bytes = 0

    def send_and_receive(self, route: Route, round: int, own: np.ndarray, into: np.ndarray) -> None:
        epoch, last_round, exchange = self.tag
        self.tag = tag = (epoch, round, exchange + 1 if round == last_round else 0)
        first = header(tag, self.host)
        for rows, peers in route.sends:
            size = HEADER_BYTES + 8 * len(rows) * own.shape[1]
            frame = np.empty(size, np.uint8)
            _fill(frame, first, own, rows)
            self.transport.send(peers, frame)
            self.bytes += size * len(peers)
        began = time.perf_counter()
        self.transport.collect(tag, route.sources, into)
        self.seconds += time.perf_counter() - began


@kernel
def _fill(frame: np.ndarray, header: bytes, own: np.ndarray, rows: np.ndarray) -> None:
    copy(header, frame)
    gather(own, rows, array_at(frame.ctypes.data + HEADER_BYTES, (len(rows), own.shape[1]), np.float64))
