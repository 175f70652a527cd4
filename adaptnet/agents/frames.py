"""What travels between hosts, and what happens to a frame that arrives early. There are no sockets here.

A frame is one msgpack array: [epoch, round, exchange, sender, values]. The values are the sender's rows as
raw little-endian doubles. Nothing is ever unpickled.
"""

from collections import defaultdict
from collections.abc import Callable

import msgpack

from adaptnet.errors import RunError

Tag = tuple[int, int, int]  # the epoch (which attempt at the run), the round, and which exchange of it
ABORT = -1  # as the sender: stop waiting, the run has failed elsewhere


class Aborted(RunError):
    """This host is healthy, but was told to stop waiting for its peers."""


def pack(tag: Tag, sender: int, values: bytes | memoryview = b"") -> bytes:
    frame: bytes = msgpack.Packer(buf_size=256).pack((*tag, sender, values))
    return frame


class Mailbox:
    """Hands out frames in the order asked for. A peer may run ahead, so early frames wait here."""

    def __init__(self, receive: Callable[[], bytes]) -> None:
        self.receive = receive
        self.waiting: defaultdict[Tag, dict[int, bytes]] = defaultdict(dict)

    def collect(self, tag: Tag, senders: list[int]) -> bytearray:
        """The values that these senders sent under this tag, end to end."""
        arrived = self.waiting[tag]
        for sender in senders:
            while sender not in arrived:
                epoch, round, exchange, origin, values = msgpack.unpackb(self.receive())
                if origin == ABORT and epoch == tag[0]:
                    raise Aborted("Another host failed.")
                if (epoch, round, exchange) >= tag:
                    self.waiting[epoch, round, exchange][origin] = values
        del self.waiting[tag]
        return bytearray().join(map(arrived.__getitem__, senders))
