"""What travels between hosts, and what happens to a frame that is early or wrong. There are no sockets here.

A frame is a header, the msgpack array [epoch, round, exchange, sender], and then the sender's rows as raw
little-endian doubles. Nothing is ever unpickled.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import msgpack

from adaptnet.errors import RunError

Tag = tuple[int, int, int]  # the epoch (which attempt at the run), the round, and which exchange of it
Source = tuple[int, int]  # a sender, and how many rows it sends
HEADER_BYTES = 32  # one for its length, then the array, then zeros: the values stay aligned
LARGE = 65_536  # bytes from which saving a copy is worth ZeroMQ's bookkeeping
Frame = bytes | bytearray | memoryview


class Aborted(RunError):
    """This host is healthy, but was told to stop waiting for its peers."""

    def __str__(self) -> str:
        return "Another host failed."


def pack(tag: Tag, sender: int, values: Frame = b"") -> bytearray:
    header = msgpack.Packer(buf_size=HEADER_BYTES).pack((*tag, sender))
    return bytearray().join([len(header).to_bytes(), header.ljust(HEADER_BYTES - 1, b"\0"), values])


def abort_frame(epoch: int) -> bytearray:
    """From the orchestrator: stop waiting, since this epoch has failed elsewhere."""
    return pack((epoch, 0, 0), -1)


@dataclass
class Expected:
    """All the frames that honest peers could send. They are finitely many, so a mailbox cannot be flooded."""

    sources: set[tuple[int, int]]  # a sender, and the bytes of its values
    exchanges: int  # in each round
    horizon: float = math.inf  # the first round that is not yet granted

    def includes(self, round: int, exchange: int, source: tuple[int, int]) -> bool:
        return source in self.sources and round < self.horizon and 0 <= exchange < self.exchanges


class Mailbox:
    """Hands out frames in the order asked for. A peer may run ahead, so early frames wait here.

    Any other frame is dropped. Threads of one process trust each other, and need not say what is `expected`.
    """

    def __init__(self, receive: Callable[[int], Frame], expected: Expected | None = None) -> None:
        self.receive = receive
        self.expected = expected
        self.waiting: defaultdict[Tag, dict[tuple[int, int], Frame]] = defaultdict(dict)

    def collect(self, tag: Tag, sources: list[Source], row_bytes: int, into: memoryview) -> None:
        """Copy the values that these sources sent under this tag, end to end.

        Kernels check no bounds. So a frame is filed under its length too, and a wrong length is never found.
        """
        arrived = self.waiting[tag]
        start = 0
        for sender, rows in sources:
            size = rows * row_bytes
            while (sender, size) not in arrived:
                self._file(self.receive(sender), tag)
            into[start : start + size] = arrived[sender, size]
            start += size
        del self.waiting[tag]

    def _file(self, frame: Frame, now: Tag) -> None:
        try:
            epoch, round, exchange, sender = msgpack.unpackb(frame[1 : 1 + frame[0]], max_array_len=4)
        except (ValueError, TypeError, IndexError):
            return
        if not type(round) is type(exchange) is type(sender) is int or epoch != now[0]:
            return
        values = memoryview(frame)[HEADER_BYTES:]
        sent = (epoch, round, exchange)
        source = (sender, len(values))
        if sent >= now and (self.expected is None or self.expected.includes(round, exchange, source)):
            self.waiting[sent].setdefault(source, values)
