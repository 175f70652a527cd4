"""What runs inside a Ray actor: one host, and its sockets."""

import gc
import os
import pickle
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from adaptnet.agents.sockets import SocketPost
from adaptnet.errors import RunError


@contextmanager
def own_traceback() -> Iterator[None]:
    """Send an error back as text: the driver may not be able to rebuild it, and Ray would dress it up."""
    try:
        yield
    except Exception:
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


class HostActor:
    def listen(self, address: str) -> None:
        with suppress(AttributeError, OSError):
            # On Linux, a frame that wakes this process then no longer preempts its sender.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        self.post = SocketPost(address)

    def start(self, number: int, pickled: bytes, addresses: list[str], epoch: int) -> None:
        # Ray's own copy of an array is read-only, and Numba would compile every kernel again for that.
        with own_traceback(), collector_paused():
            from adaptnet.agents.exchange import Exchange
            from adaptnet.agents.host import Host

            block, round, memory = pickle.loads(pickled)
            self.post.connect({peer: addresses[peer] for peer in block.peers})
            self.host = Host(
                block, Exchange(number, self.post, epoch) if len(addresses) > 1 else None, round, memory
            )
            self.host.advance(0)  # loads the kernels

    def call(self, method: str, *arguments: Any) -> Any:
        with own_traceback():
            return getattr(self.host, method)(*arguments)
