"""What runs inside a Ray actor: one host, and its connections.

A run calls `join_run`, then `listen` and `start` for each epoch. An actor can serve one run after another.
"""

import os
import pickle
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from adaptnet.agents.host import Host
from adaptnet.agents.transport.exchange import FrameExchange
from adaptnet.agents.transport.frames import HEADER_BYTES, Aborted, Expected, Transport
from adaptnet.agents.transport.shared_memory import Place, SharedMemory, SharedMemoryTransport
from adaptnet.agents.transport.sockets import Disconnected, Keys, Sockets, SocketTransport, address_of
from adaptnet.errors import RunError

HANDSHAKE_BYTES = 1024  # ZeroMQ holds its own greetings to the limit on frames too


@contextmanager
def own_traceback() -> Iterator[None]:
    """Send an error back as text: the driver may not be able to rebuild it, and Ray would dress it up."""
    try:
        yield
    except Aborted, Disconnected:
        raise
    except Exception, SystemExit:
        raise RunError(traceback.format_exc().rstrip()) from None


def stay_on_a_core(number: int, actors: int) -> None:
    """With many actors to a core, a frame is quickest if ZeroMQ's thread hands it over on the same one."""
    with suppress(AttributeError, OSError):  # only Linux has this
        cores = sorted(os.sched_getaffinity(os.getppid()))
        if actors >= 4 * len(cores):
            cores = [cores[number * len(cores) // actors]]
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setaffinity(int(thread.name), cores)


class Address(NamedTuple):
    """Of one host, in one epoch."""

    inbox: str
    rings: dict[int, Place]  # by sender


class HostActor:
    sockets: Sockets | None = None
    transport: SocketTransport | None = None
    memory: SharedMemory | None = None
    host: Any = None

    def join_run(self, folder: str | None, keys: Keys | None) -> str:
        """Join a run, in its private folder or with its keys. Returns the address of the control socket."""
        import ray

        with suppress(AttributeError, OSError):
            # On Linux, a frame that wakes this process then no longer preempts its sender.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        self.leave_run()
        ip = ray.util.get_node_ip_address()  # the node's own record: a worker makes no probe
        self.place = folder or (f"[{ip}]" if ":" in ip else ip)
        self.sockets = Sockets(keys)
        self.control = self.sockets.bind(self.place, HANDSHAKE_BYTES)
        return address_of(self.control)

    def listen(self, epoch: int, hosts: int, incoming: set[tuple[int, int]], near: set[int]) -> Address:
        """Drop the last epoch's connections, and get ready for these frames. `near` peers share memory with it."""
        assert self.sockets
        self._disconnect()
        frame_bytes = {peer: HEADER_BYTES + size for peer, size in sorted(incoming)}  # the largest
        inbox = self.sockets.bind(self.place, max(frame_bytes.values(), default=0) + HANDSHAKE_BYTES)
        self.expected = Expected(incoming, exchanges=0)
        self.transport = SocketTransport(self.sockets, inbox, self.control, epoch, self.expected)
        if near:
            self.memory = SharedMemory(
                hosts, {peer: size for peer, size in frame_bytes.items() if peer in near}
            )
        return Address(address_of(inbox), self.memory.places if self.memory else {})

    def start(self, number: int, hosts: int, pickled: bytes, peers: dict[int, Place | str]) -> None:
        assert self.sockets and self.transport
        with own_traceback():
            # Ray's own copy of an array is read-only, and Numba would compile every kernel again for that.
            block, round, state = pickle.loads(pickled)
            self.transport.connect({peer: at for peer, at in peers.items() if isinstance(at, str)})
            transport: Transport = self.transport
            if self.memory:
                self.memory.connect({peer: at for peer, at in peers.items() if isinstance(at, Place)})
                is_heard_from_afar = any(peer not in self.memory.places for peer, _ in block.incoming)
                has_far_peers = is_heard_from_afar or bool(self.transport.peers)
                transport = SharedMemoryTransport(self.memory, self.transport, has_far_peers)
            self.expected.exchanges = len(block.mixing.matrices)
            exchange = FrameExchange(number, transport, self.transport.epoch) if hosts > 1 else None
            self.host = Host(block, exchange, round, state)
            self.host.advance(0)  # loads the kernels
            if self.sockets.keys:  # the embedded Ray has seen to this already
                from threadpoolctl import threadpool_limits

                threadpool_limits(1)
            else:
                stay_on_a_core(number, hosts)

    def call(self, method: str, *arguments: Any) -> Any:
        with own_traceback():
            if method in ("advance", "advance_measuring", "advance_observing"):
                self.expected.horizon = self.host.round + arguments[0]
            if method == "follow":  # the frames of all its waves may bear one round
                counts = (piece.keep.shape[0] * piece.keep.shape[1] for piece in arguments[0])
                self.expected.exchanges = sum(counts)
            return getattr(self.host, method)(*arguments)

    def leave_run(self) -> None:
        """Let go of the last run."""
        self._disconnect()
        if self.sockets:
            self.sockets.close()
        self.sockets = None

    def _disconnect(self) -> None:
        if self.memory:
            self.memory.close()
        if self.transport:
            self.transport.close()
        self.transport = self.memory = self.host = None

    def check(self) -> None:
        """Raises Disconnected if a peer may be waiting for frames that were lost on their way from here."""
        if self.transport:
            self.transport.check()

    def answer(self) -> None:
        """Returns once all earlier calls have."""
