"""What runs inside a Ray actor: one host, and its sockets.

A run calls `join_run`, then `listen` and `start` for each epoch. An actor can serve one run after another.
"""

import gc
import os
import pickle
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from adaptnet.agents.transport.frames import HEADER_BYTES, Aborted, Expected
from adaptnet.agents.transport.sockets import Disconnected, Keys, Sockets, SocketTransport, address_of
from adaptnet.errors import RunError

HANDSHAKE_BYTES = 1024  # ZeroMQ holds its own greetings to the limit on frames too


@contextmanager
def own_traceback() -> Iterator[None]:
    """Send an error back as text: the driver may not be able to rebuild it, and Ray would dress it up."""
    try:
        yield
    except (Aborted, Disconnected):
        raise
    except (Exception, SystemExit):
        raise RunError(traceback.format_exc().rstrip()) from None


@contextmanager
def collector_paused() -> Iterator[None]:
    """Importing Numba makes many objects and no garbage. Searching them takes a third of its time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def stay_on_a_core(number: int, actors: int) -> None:
    """With many actors to a core, a frame is quickest if ZeroMQ's thread hands it over on the same one."""
    with suppress(AttributeError, OSError):  # only Linux has this
        cores = sorted(os.sched_getaffinity(os.getppid()))
        if actors >= 4 * len(cores):
            cores = [cores[number * len(cores) // actors]]
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setaffinity(int(thread.name), cores)


class HostActor:
    sockets: Sockets | None = None
    transport: SocketTransport | None = None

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
        self.transport = None
        self.control = self.sockets.bind(self.place, HANDSHAKE_BYTES)
        return address_of(self.control)

    def listen(self, value_bytes: int) -> str:
        """Drop the last epoch's connections, and open an inbox for frames with at most these values."""
        assert self.sockets
        if self.transport:
            self.transport.close()
        self.host: Any = None
        inbox = self.sockets.bind(self.place, value_bytes + HEADER_BYTES + HANDSHAKE_BYTES)
        self.transport = SocketTransport(self.sockets, inbox, self.control)
        return address_of(inbox)

    def start(self, number: int, pickled: bytes, addresses: list[str], epoch: int) -> None:
        assert self.sockets and self.transport
        with own_traceback(), collector_paused():
            from adaptnet.agents.host import Host
            from adaptnet.agents.transport.exchange import Exchange

            # Ray's own copy of an array is read-only, and Numba would compile every kernel again for that.
            block, round, state = pickle.loads(pickled)
            self.transport.connect({peer: addresses[peer] for peer in block.peers})
            entry = len(block.trials) * block.cost.dtype.itemsize
            rows = {source for route in block.routes for source in route.sources}
            sources = {(peer, count * entry * width) for peer, count in rows for width in block.widths}
            self.expected = Expected(
                sources, exchanges=sum(len(program.channels) for program in block.programs)
            )
            exchange = Exchange(number, self.transport, epoch, self.expected) if len(addresses) > 1 else None
            self.host = Host(block, exchange, round, state)
            self.host.advance(0)  # loads the kernels
            if self.sockets.keys:  # the embedded Ray has seen to this already
                from threadpoolctl import threadpool_limits

                threadpool_limits(1)
            else:
                stay_on_a_core(number, len(addresses))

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
        if self.sockets:
            self.sockets.close()
        self.sockets = self.transport = self.host = None

    def check(self) -> None:
        """Raises Disconnected if a peer may be waiting for frames that were lost on their way from here."""
        if self.transport:
            self.transport.check()

    def answer(self) -> None:
        """Returns once all earlier calls have."""
