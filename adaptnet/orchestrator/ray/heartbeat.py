"""Tells a frozen actor from a slow one, which Ray cannot.

ZeroMQ's own thread answers heartbeats, whatever Python is doing. So only a process that does not run at all,
or cannot be reached, loses its connection and fails to take up a new one.
"""

from contextlib import suppress

import zmq

from adaptnet.agents.transport.frames import abort_frame
from adaptnet.agents.transport.sockets import Sockets, is_connected

HEARTBEAT = dict(heartbeat_ivl=500, heartbeat_timeout=1500)  # milliseconds
GRACE_SECONDS = 3.0  # to take up a new connection


class Heartbeat:
    """The driver's line to one actor's control socket."""

    def __init__(self, sockets: Sockets, address: str) -> None:
        self.socket = sockets.connect(address, **HEARTBEAT)
        self.silence = 0.0

    def has_stopped(self, seconds: float) -> bool:
        """Check, after the driver has been awake for this much longer."""
        self.silence = 0.0 if is_connected(self.socket) else self.silence + seconds
        return self.silence > GRACE_SECONDS

    def abort(self, epoch: int) -> None:
        with suppress(zmq.Again):
            self.socket.send(abort_frame(epoch))

    def close(self) -> None:
        self.socket.close()
