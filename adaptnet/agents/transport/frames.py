"""What travels between hosts, and what happens to a frame that is early or wrong. There are no sockets here.

A frame is a header, the msgpack array [epoch, round, exchange, sender], and then the sender's rows as raw
little-endian doubles. Nothing is ever unpickled.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import msgpack
import numpy as np

from adaptnet.errors import RunError

Tag = tuple[int, int, int]  # the epoch (which attempt at the run), the round, and which exchange of it
HEADER_BYTES = 32  # one for its length, then the array, then zeros: the values stay aligned
LARGE = 65_536  # bytes from which saving a copy is worth ZeroMQ's bookkeeping
Frame = bytes | bytearray | memoryview


class Transport(Protocol):
    """Carries frames between hosts, which it knows by number."""

    def send(self, peers: np.ndarray, frame: np.ndarray) -> None:
        """The frame is an array of bytes, which nobody changes afterwards."""

    def collect(self, tag: Tag, sources: np.ndarray, into: np.ndarray) -> None:
        """Wait for these senders' frames under this tag. Each source is a sender, and the rows that it fills."""


class Aborted(RunError):
    """This host is healthy, but was told to stop waiting for its peers."""

    def __str__(self) -> str:
        return "Another host failed."


def header(tag: Tag, sender: int) -> bytes:
    packed: bytes = msgpack.Packer(buf_size=HEADER_BYTES).pack((*tag, sender))
    return len(packed).to_bytes() + packed.ljust(HEADER_BYTES - 1, b"\0")


def abort_frame(epoch: int) -> bytes:
    """From the orchestrator: stop waiting, since this epoch has failed elsewhere."""
    return header((epoch, 0, 0), -1)


@dataclass
class Expected:
    """All the frames that honest peers could send. They are finitely many, so a mailbox cannot be flooded."""

    sources: set[tuple[int, int]]  # a sender, and the bytes of its values
    exchanges: int  # in each round
    horizon: float = math.inf  # the first round that is not yet granted

    def includes(self, round: int, exchange: int, source: tuple[int, int]) -> bool:
        return source in self.sources and round < self.horizon and 0 <= exchange < self.exchanges


class Mailbox:
    """Sorts out an inbox that all peers share. A peer may run ahead, so early frames wait here.

    A frame that is not `expected` is dropped.
    """

    def __init__(self, receive: Callable[[], Frame], expected: Expected) -> None:
        self.receive = receive
        self.expected = expected
        self.waiting: defaultdict[Tag, dict[tuple[int, int], Frame]] = defaultdict(dict)

    def collect(self, tag: Tag, sources: np.ndarray, into: np.ndarray) -> None:
        """As for a Transport. A frame is filed under its length too, so one of a wrong length is never found."""
        arrived = self.waiting[tag]
        for sender, first, stop in sources.tolist():
            rows = into[first:stop]
            while (sender, rows.nbytes) not in arrived:
                self._file(self.receive(), tag)
            rows[:] = np.ndarray(rows.shape, buffer=arrived[sender, rows.nbytes])
        del self.waiting[tag]

    def _file(self, frame: Frame, now: Tag) -> None:
        try:
            epoch, round, exchange, sender = msgpack.unpackb(frame[1 : 1 + frame[0]], max_array_len=4)
        except ValueError, TypeError, IndexError:
            return
        if not type(round) is type(exchange) is type(sender) is int or epoch != now[0]:
            return
        values = memoryview(frame)[HEADER_BYTES:]
        sent = (epoch, round, exchange)
        source = (sender, len(values))
        if sent >= now and self.expected.includes(round, exchange, source):
            self.waiting[sent].setdefault(source, values)
