"""Frames over ZeroMQ: one PULL inbox per host, and one PUSH socket per peer.

PUSH is the one pattern that never drops a frame silently. Its queues are unbounded, since on a directed
graph a sender may lead by a whole window; the orchestrator bounds the window instead.
"""

import zmq


class SocketPost:
    def __init__(self, address: str) -> None:
        self.context = zmq.Context()
        self.inbox = self._socket(zmq.PULL)
        self.inbox.bind(address)
        self.receive = self.inbox.recv
        self.peers: dict[int, zmq.Socket] = {}

    def _socket(self, kind: int) -> zmq.Socket:
        socket: zmq.Socket = self.context.socket(kind)
        socket.linger = socket.sndhwm = socket.rcvhwm = 0
        return socket

    def connect(self, addresses: dict[int, str]) -> None:
        for peer, address in addresses.items():
            self.peers[peer] = self._socket(zmq.PUSH)
            self.peers[peer].connect(address)

    def send(self, peers: list[int], frame: bytes) -> None:
        for peer in peers:
            self.peers[peer].send(frame)

    def close(self) -> None:
        self.context.destroy()
