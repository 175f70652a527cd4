"""Frames over ZeroMQ: one PULL inbox per host, and one PUSH socket per peer.

PUSH is the one pattern that never drops a frame silently. Its queues are unbounded, since on a directed
graph a sender may lead by a whole window; the orchestrator bounds the window instead. A reconnection would
lose frames unnoticed, so a connection that drops stays down, and its sender says so.
"""

import secrets
from typing import NamedTuple

import numpy as np
import zmq

from adaptnet.agents.transport.frames import (
    LARGE,
    Aborted,
    Expected,
    Frame,
    Mailbox,
    Tag,
    Transport,
    abort_frame,
)
from adaptnet.errors import RunError

IDLE_MS = 200  # how long a host waits for a frame before it looks for trouble
CONNECT_MS = 20_000
BACKLOG = 65_535  # all of a host's peers connect at once, and none tries twice. The system may lower this


class Disconnected(RunError):
    """The connection to a peer is down. The argument is the peer's number."""


class Keys(NamedTuple):
    """One run's CURVE key pair. Whoever holds it belongs to the run."""

    public: bytes
    secret: bytes

    def callback(self, domain: str, key: bytes) -> bool:
        """ZAP asks this about every client. Without it, CURVE would admit any."""
        return secrets.compare_digest(key, self.public)


class Sockets:
    """Makes sockets that only this run can use: with its `keys`, or else in a private folder."""

    def __init__(self, keys: Keys | None) -> None:
        self.context = zmq.Context()
        self.keys = keys
        self.context.set(zmq.MAX_SOCKETS, self.context.get(zmq.SOCKET_LIMIT))
        if keys:
            from zmq.auth.thread import ThreadAuthenticator

            self.authenticator = ThreadAuthenticator(self.context)
            self.authenticator.configure_curve_callback(credentials_provider=keys)
            self.authenticator.start()

    def bind(self, place: str, largest: int) -> zmq.Socket:
        """An inbox in this folder, or with keys at this IP address. It hangs up on a frame above `largest`."""
        socket = self._open(zmq.PULL, place, maxmsgsize=largest, rcvtimeo=IDLE_MS, backlog=BACKLOG)
        if self.keys:
            socket.curve_server = True
        socket.bind(f"tcp://{place}:*" if self.keys else f"ipc://{place}/{secrets.token_hex(6)}")
        return socket

    def connect(self, address: str, **options: int) -> zmq.Socket:
        """A socket that can be written to only while its peer is there."""
        socket = self._open(zmq.PUSH, address, immediate=1, sndtimeo=0, **options)
        if self.keys:
            socket.curve_serverkey = self.keys.public
            # The kernel notices a cut cable, and unlike a heartbeat it takes no offence at a pause.
            socket.tcp_keepalive = 1
            socket.tcp_keepalive_idle = 5
            socket.tcp_keepalive_intvl = 1
            socket.tcp_maxrt = 15_000
        socket.connect(address)
        return socket

    def _open(self, kind: int, address: str, **options: int) -> zmq.Socket:
        socket: zmq.Socket = self.context.socket(kind)
        for name, value in dict(linger=0, sndhwm=0, rcvhwm=0, ipv6="[" in address, **options).items():
            setattr(socket, name, value)
        if self.keys:
            socket.curve_publickey, socket.curve_secretkey = self.keys
        return socket

    def close(self) -> None:
        if self.keys:
            self.authenticator.stop()
        self.context.destroy()


def address_of(inbox: zmq.Socket) -> str:
    return inbox.getsockopt_string(zmq.LAST_ENDPOINT)


def is_connected(socket: zmq.Socket, wait_ms: int = 0) -> bool:
    return bool(socket.poll(wait_ms, zmq.POLLOUT))


def waiting_frame(socket: zmq.Socket) -> bytes | None:
    """Polling would not tell: with keys, a peer's first heartbeat makes the socket look readable."""
    try:
        return socket.recv(zmq.NOBLOCK)
    except zmq.Again:
        return None


class SocketTransport(Transport):
    """A host's connections for one epoch. Abort frames come to `control`, which outlives them."""

    def __init__(
        self, sockets: Sockets, inbox: zmq.Socket, control: zmq.Socket, epoch: int, expected: Expected
    ) -> None:
        self.mailbox = Mailbox(self.receive, expected)
        self.sockets = sockets
        self.epoch = epoch
        self.inbox = inbox
        self.control = control
        self.peers: dict[int, zmq.Socket] = {}
        self.expects_large = int(inbox.maxmsgsize) > LARGE

    def connect(self, addresses: dict[int, str]) -> None:
        for peer, address in addresses.items():
            self.peers[peer] = self.sockets.connect(address, reconnect_ivl=-1)
        for socket in self.peers.values():
            # In short steps, so that time spent suspended does not count.
            if not any(is_connected(socket, IDLE_MS) for _ in range(CONNECT_MS // IDLE_MS)):
                break
        self.check()

    def check(self) -> None:
        for peer, socket in self.peers.items():
            if not is_connected(socket):
                raise Disconnected(peer)

    def watch(self) -> None:
        """Raises if there is no point in waiting any longer."""
        self.check()
        while (frame := waiting_frame(self.control)) is not None:
            if frame == abort_frame(self.epoch):
                raise Aborted

    def send(self, peers: np.ndarray, frame: np.ndarray) -> None:
        copy = len(frame) < LARGE
        try:
            for peer in peers.tolist():
                self.peers[peer].send(frame.data, copy=copy)  # type: ignore[call-overload]
        except zmq.Again:
            raise Disconnected(peer) from None

    def collect(self, tag: Tag, sources: np.ndarray, into: np.ndarray) -> None:
        self.mailbox.collect(tag, sources, into)

    def receive(self) -> Frame:
        while True:
            try:
                return self.inbox.recv(copy=False).buffer if self.expects_large else self.inbox.recv()
            except zmq.Again:
                self.watch()

    def close(self) -> None:
        for socket in (self.inbox, *self.peers.values()):
            socket.close()
