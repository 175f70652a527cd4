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
ABORT = -1  # as the sender: stop waiting, the run has failed elsewhere
HEADER_BYTES = 32  # one for its length, then the array, then zeros: the values stay aligned
LARGE = 65_536  # bytes from which saving a copy is worth ZeroMQ's bookkeeping
Frame = bytes | bytearray | memoryview


class Aborted(RunError):
    """This host is healthy, but was told to stop waiting for its peers."""


def pack(tag: Tag, sender: int, values: Frame = b"") -> bytearray:
    header = msgpack.Packer(buf_size=HEADER_BYTES).pack((*tag, sender))
    return bytearray().join([len(header).to_bytes(), header.ljust(HEADER_BYTES - 1, b"\0"), values])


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

    def __init__(self, receive: Callable[[], Frame], expected: Expected | None = None) -> None:
        self.receive = receive
        self.expected = expected
        self.waiting: defaultdict[Tag, dict[tuple[int, int], Frame]] = defaultdict(dict)

    def collect(self, tag: Tag, sources: list[Source], row_bytes: int) -> Frame:
        """The values that these sources sent under this tag, end to end.

        Kernels check no bounds. So a frame is filed under its length too, and a wrong length is never found.
        """
        arrived = self.waiting[tag]
        expected = self.expected
        sized = [(sender, rows * row_bytes) for sender, rows in sources]
        for wanted in sized:
            while wanted not in arrived:
                frame = self.receive()
                try:
                    epoch, round, exchange, sender = msgpack.unpackb(frame[1 : 1 + frame[0]], max_array_len=4)
                except (ValueError, TypeError, IndexError):
                    continue
                if not type(round) is type(exchange) is type(sender) is int or epoch != tag[0]:
                    continue
                if sender == ABORT:
                    raise Aborted("Another host failed.")
                values = frame[HEADER_BYTES:]
                sent = (epoch, round, exchange)
                source = (sender, len(values))
                if sent >= tag and (expected is None or expected.includes(round, exchange, source)):
                    self.waiting[sent].setdefault(source, values)
        del self.waiting[tag]
        # Another core wrote these bytes. Copying fetches them in order, which is quicker than the sums
        # fetching them a row at a time.
        return bytearray().join(map(arrived.__getitem__, sized))
